#include "harness/engine/suite.h"

#include <algorithm>

namespace mpsgate::engine {
namespace {

std::vector<Suite>& registry() {
  static std::vector<Suite> suites;
  return suites;
}

void add_groups(Suite& suite, const Suite& more) {
  suite.groups = [first = suite.groups, second = more.groups] {
    auto groups = first();
    std::ranges::move(second(), std::back_inserter(groups));
    return groups;
  };
  suite.cases = [first = suite.cases, more](
                    const Plan& plan, const std::string& group) {
    bool added = std::ranges::count(more.groups(), group) > 0;
    return added ? more.cases(plan, group) : first(plan, group);
  };
}

} // namespace

bool register_suite(Suite suite) {
  auto& suites = registry();
  auto namesake = std::ranges::find(suites, suite.name, &Suite::name);
  if (namesake != suites.end()) {
    add_groups(*namesake, suite);
    return true;
  }
  auto place = std::ranges::upper_bound(suites, suite.name, {}, &Suite::name);
  suites.insert(place, std::move(suite));
  return true;
}

const std::vector<Suite>& all_suites() {
  return registry();
}

} // namespace mpsgate::engine
