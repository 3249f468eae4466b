#include "suites/shared/metal_suite.h"

#include <fmt/format.h>

#include "fixtures/counters.h"

namespace mpsgate::suites {
namespace {

constexpr std::string_view kTwinSuffix = "/broken-twin";

Case to_case(std::string id, const MetalCase& source, Twin twin) {
  auto run = [source, twin](const Context& context) {
    if (source.needs_metal && !metal::available(context.device)) {
      return Outcome::skip("the device has no Metal");
    }
    take_device_notes(context.device);
    Outcome outcome = source.run(context, twin);
    if (outcome.verdict == Verdict::kFail) {
      for (const std::string& note : take_device_notes(context.device)) {
        outcome.detail += "; " + note;
      }
    }
    return outcome;
  };
  return {std::move(id), source.op, std::string(source.dtype), std::move(run)};
}

Case rebuild(
    std::string_view id,
    const std::string& prefix,
    const MetalGroups& groups) {
  const bool broken = id.ends_with(kTwinSuffix);
  const std::string_view base =
      id.substr(0, id.size() - (broken ? kTwinSuffix.size() : 0));
  for (const auto& [group, list] : groups) {
    for (const MetalCase& source : list(Level::kFull)) {
      if (prefix + source.id != base) {
        continue;
      }
      if (broken && !source.has_twin) {
        throw std::invalid_argument(fmt::format("{} has no broken twin", base));
      }
      return to_case(
          std::string(id), source, broken ? Twin::kBroken : Twin::kCorrect);
    }
  }
  throw std::invalid_argument(fmt::format("there is no case {}", id));
}

} // namespace

bool register_metal_suite(
    const std::string& name,
    std::string summary,
    const MetalGroups& groups) {
  const std::string prefix = name + '/';
  Suite suite{.name = name, .summary = std::move(summary)};
  suite.groups = [groups] {
    std::vector<std::string> names;
    for (const auto& [group, list] : groups) {
      names.push_back(group);
    }
    return names;
  };
  suite.cases = [=](const Plan& plan, const std::string& group) {
    std::vector<Case> cases;
    for (const MetalCase& source : groups.at(group)(plan.level)) {
      cases.push_back(to_case(prefix + source.id, source, Twin::kCorrect));
    }
    return cases;
  };
  suite.rebuild = [=](std::string_view id) -> std::optional<Case> {
    if (!id.starts_with(prefix)) {
      return std::nullopt;
    }
    return rebuild(id, prefix, groups);
  };
  return register_suite(std::move(suite));
}

Outcome expect_error(
    std::string_view wanted,
    const std::function<void()>& action) {
  try {
    action();
  } catch (const c10::Error& error) {
    if (error.msg().find(wanted) != std::string::npos) {
      return Outcome::pass();
    }
    return Outcome::fail(
        "wrong error",
        fmt::format(
            "the error does not mention '{}': {}", wanted, error.msg()));
  }
  return Outcome::fail(
      "missing error", fmt::format("expected an error about '{}'", wanted));
}

} // namespace mpsgate::suites
