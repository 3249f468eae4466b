#include "harness/engine/seeds/seeds.h"

#include <set>

#include "harness/core/text.h"
#include "harness/engine/calls/case_id.h"
#include "harness/engine/mutators/mutate.h"
#include "harness/engine/mutators/mutation.h"

namespace mpsgate::engine {
namespace {

using Seeds = std::map<std::string, std::vector<Call>>;

std::string_view overload_in(std::string_view id) {
  return id.substr(0, id.find('('));
}

const std::vector<std::string>& overloads_of(const std::string& op) {
  static const std::vector<std::string> none;
  auto found = aten_overloads().find(op);
  return found == aten_overloads().end() ? none : found->second;
}

// An in-place or out= form is reached through its functional op. An op that
// does not check its arguments cannot be given guessed ones.
bool wants_derived_seed(const Target& target, const std::string& op) {
  bool is_form =
      std::ranges::any_of(overloads_of(op), [&](const std::string& sibling) {
        const Target& other = target_of(sibling);
        return other.in_place == &target || other.out == &target;
      });
  return !is_form && checks_its_arguments(target.traits) &&
      !has_any_of(op, {"mps", "sparse"}) &&
      std::ranges::none_of(target.schema.arguments(), &c10::Argument::is_out);
}

void add_derived(const std::string& op, Seeds& seeds) {
  std::optional<std::vector<Call>> siblings;
  for (const auto& overload : overloads_of(op)) {
    const Target& target = target_of(overload);
    if (seeds.contains(overload) || !wants_derived_seed(target, op)) {
      continue;
    }
    if (!siblings) {
      siblings.emplace();
      for (const auto& [name, calls] : seeds) {
        std::ranges::move(
            choose_bases(calls, target_of(name), 2),
            std::back_inserter(*siblings));
      }
    }
    if (auto call = derive_seed(target, *siblings)) {
      seeds[overload] = {std::move(*call)};
    }
  }
}

// torch wants these on the CPU, whatever the device.
void keep_on_host(Seeds& seeds) {
  for (auto& [overload, calls] : seeds) {
    for (Call& call : calls) {
      for (Argument& argument : call.arguments) {
        auto* operand = std::get_if<Operand>(&argument.value);
        if (operand != nullptr &&
            is_one_of(argument.name, {"high", "tensor_indices_or_sections"})) {
          operand->place = Place::kHost;
        }
      }
    }
  }
}

} // namespace

std::vector<std::string> seeded_ops() {
  std::set<std::string> ops(seed_index().ops.begin(), seed_index().ops.end());
  for (const auto& id : written_seeds()) {
    ops.insert(op_base_name(overload_in(id)));
  }
  for (const auto& overload : seed_index().mps_overloads) {
    ops.insert(op_base_name(overload));
  }
  std::erase_if(
      ops, [](const std::string& op) { return overloads_of(op).empty(); });
  return {ops.begin(), ops.end()};
}

Seeds seeds_of(const std::string& op) {
  Seeds seeds;
  for (Call& call : read_seeds(op)) {
    seeds[call.op].push_back(std::move(call));
  }
  for (const auto& id : written_seeds()) {
    // Older releases lack some of these overloads.
    if (std::ranges::count(overloads_of(op), overload_in(id)) > 0) {
      Call call = parse_id(id);
      seeds[call.op].push_back(std::move(call));
    }
  }
  add_derived(op, seeds);
  keep_on_host(seeds);
  return seeds;
}

} // namespace mpsgate::engine
