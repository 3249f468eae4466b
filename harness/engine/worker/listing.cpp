#include "harness/engine/worker/listing.h"

#include <algorithm>
#include <map>
#include <set>

#include "harness/core/setup.h"
#include "harness/engine/cases/cases.h"

namespace mpsgate::engine {
namespace {

std::optional<Case>
search(const Suite& suite, const Plan& plan, const Source& source) {
  auto groups =
      source.group.empty() ? suite.groups() : std::vector{source.group};
  for (const auto& group : groups) {
    for (auto& candidate : suite.cases(plan, group)) {
      if (candidate.id == source.id) {
        return std::move(candidate);
      }
    }
  }
  return std::nullopt;
}

std::optional<Case>
find_case(const Suite& suite, const Plan& plan, const Source& source) {
  if (suite.rebuild) {
    return suite.rebuild(source.id);
  }
  if (source.suite.empty() && !source.id.starts_with(suite.name + "/")) {
    return std::nullopt;
  }
  auto found = search(suite, plan, source);
  return found ? found : search(suite, {Level::kFull, plan.seed}, source);
}

SuiteCases unfiltered(const Source& source, const Plan& plan) {
  if (source.id.empty()) {
    return {source.suite, suite_named(source.suite).cases(plan, source.group)};
  }
  if (!source.suite.empty()) {
    auto found = find_case(suite_named(source.suite), plan, source);
    return found ? SuiteCases{source.suite, {std::move(*found)}} : SuiteCases{};
  }
  // An id that starts with a suite's name is that suite's alone.
  std::string owner;
  for (const auto& suite : all_suites()) {
    if (owner.empty() && source.id.starts_with(suite.name + "/")) {
      owner = suite.name;
    }
  }
  for (const auto& suite : all_suites()) {
    if (owner.empty() || owner == suite.name) {
      if (auto found = find_case(suite, plan, source)) {
        return {suite.name, {std::move(*found)}};
      }
    }
  }
  return {};
}

bool selects(const std::set<std::string>& filter, const std::string& name) {
  return filter.empty() || filter.contains(name);
}

} // namespace

const Suite& suite_named(const std::string& name) {
  if (is_calls_file(name)) {
    static std::map<std::string, Suite> saved;
    if (!saved.contains(name)) {
      saved.emplace(name, read_saved_calls(name));
    }
    return saved.at(name);
  }
  std::vector<std::string> known;
  for (const auto& suite : all_suites()) {
    if (suite.name == name) {
      return suite;
    }
    known.push_back(suite.name);
  }
  throw unknown_name("suite", name, known);
}

SuiteCases list_cases(const Source& source, const Setup& setup) {
  auto listed = unfiltered(source, setup.plan);
  std::set ops(setup.ops.begin(), setup.ops.end());
  std::set dtypes(setup.dtypes.begin(), setup.dtypes.end());
  std::erase_if(listed.cases, [&](const Case& candidate) {
    return !selects(ops, candidate.op) || !selects(dtypes, candidate.dtype);
  });
  return listed;
}

std::vector<std::string> list_ops(const Suite& suite) {
  std::set<std::string> ops;
  for (const auto& group : suite.groups()) {
    if (suite.groups_are_ops) {
      ops.insert(group);
      continue;
    }
    for (const auto& listed : suite.cases({.level = Level::kFull}, group)) {
      ops.insert(listed.op);
    }
  }
  ops.erase("");
  return {ops.begin(), ops.end()};
}

} // namespace mpsgate::engine
