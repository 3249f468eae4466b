// The op suite: seed calls times mutators.

#include <unordered_set>

#include "harness/engine/calls/case_id.h"
#include "harness/engine/cases/cases.h"
#include "harness/engine/mutators/mutate.h"
#include "harness/engine/mutators/mutators.h"
#include "harness/engine/seeds/seeds.h"
#include "harness/engine/suite.h"
#include "suites/ops/ops.h"

namespace mpsgate::suites {
namespace {

std::vector<Case> cases_of(const Plan& plan, const std::string& op) {
  auto cases =
      op == kPackedProduct ? packed_weight_cases() : std::vector<Case>();
  std::unordered_set<std::string> ids;
  auto add = [&](std::vector<Call> calls, const Target& target) {
    for (Call& call : calls) {
      // Two mutations can arrive at the same call.
      if (Case made = case_of(std::move(call), target);
          ids.insert(made.id).second) {
        cases.push_back(std::move(made));
      }
    }
  };
  for (auto& [overload, seeds] : seeds_of(op)) {
    const Target& target = target_of(overload);
    add(plan.level == Level::kSmoke ? std::move(seeds)
                                    : mutate(seeds, target, plan),
        target);
    add(transfers_through(overload, plan), target);
  }
  return cases;
}

std::optional<Case> rebuild(std::string_view id) {
  if (id.starts_with("ops/")) {
    auto cases = packed_weight_cases();
    auto found = std::ranges::find(cases, id, &Case::id);
    return found != cases.end() ? std::optional(*found) : std::nullopt;
  }
  // Other suites' ids start with a name and a slash.
  if (id.find('(') >= id.find('/')) {
    return std::nullopt;
  }
  Call call = parse_id(id);
  const Target& target = target_of(call.op);
  return case_of(std::move(call), target);
}

const bool kRegistered = register_suite({
    .name = "ops",
    .summary =
        "every op against the CPU, on recorded calls and their mutations",
    .groups = seeded_ops,
    .cases = cases_of,
    .groups_are_ops = true,
    .rebuild = rebuild,
    .describe = op_coverage,
});

} // namespace
} // namespace mpsgate::suites
