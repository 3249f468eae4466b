// Turns each Regression into a case, a fault and an entry for `repro`.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <map>

#include "harness/core/text.h"
#include "harness/engine/calls/case_id.h"
#include "harness/engine/calls/dtypes.h"
#include "harness/engine/cases/cases.h"
#include "harness/engine/check/check.h"
#include "suites/regressions/regression.h"

namespace mpsgate::suites::regressions {
namespace {

// By mechanism.
std::map<std::string, std::vector<Regression>>& catalogue() {
  static std::map<std::string, std::vector<Regression>> entries;
  return entries;
}

std::string id_of(const Regression& regression) {
  return "regressions/" + regression.issue;
}

std::string control_id_of(const Regression& regression) {
  return id_of(regression) + "/control";
}

// The stated value guards against a CPU that is wrong in the same way.
Outcome check_against(const Call& call, const std::vector<double>& right, const Context& context) {
  if (right.empty()) {
    return check(call, context);
  }
  auto target = target_of(call.op);
  Tensor first_result;
  // After an error, the device is asked other calls, whose results differ.
  bool has_raised = false;
  target.on_device = [&, kernel = target.on_device](Stack& stack) {
    try {
      kernel(stack);
    } catch (const std::exception&) {
      has_raised = true;
      throw;
    }
    if (!has_raised) {
      first_result = stack.at(0).toTensor().cpu();
    }
  };
  auto outcome = check(call, target, context);
  if (first_result.defined()) {
    if (auto stated = expect(first_result, right); stated.verdict != Verdict::kPass) {
      return stated;
    }
  }
  return outcome;
}

Case case_of(std::string id, const std::string& call_id, const std::vector<double>& right) {
  auto call = parse_id(call_id);
  auto dtype = main_dtype(call);
  // Each entry says for itself whether it is large.
  auto hazard = hazard_of(call);
  return {
      .id = std::move(id),
      .op = op_base_name(call.op),
      .dtype = dtype ? std::string(long_name(*dtype)) : "",
      .run = [call, right](const Context& context) { return check_against(call, right, context); },
      .hazard = hazard == Hazard::kLarge ? Hazard::kNone : hazard};
}

std::vector<Case> cases_of(const Plan& /*plan*/, const std::string& mechanism) {
  std::vector<Case> cases;
  for (const auto& regression : catalogue().at(mechanism)) {
    if (!regression.call.empty()) {
      cases.push_back(case_of(id_of(regression), regression.call, regression.right));
    } else if (regression.run) {
      cases.push_back({.id = id_of(regression),
                       .op = regression.fault.empty() ? "" : regression.fault[0].ops.at(0),
                       .run = regression.run});
    } else {
      continue;
    }
    if (regression.hazard != Hazard::kNone) {
      cases.back().hazard = regression.hazard;
    }
    if (!regression.control.empty()) {
      cases.push_back(case_of(control_id_of(regression), regression.control, {}));
    }
  }
  return cases;
}

std::vector<std::string> mechanisms() {
  std::vector<std::string> names;
  for (const auto& [mechanism, regressions] : catalogue()) {
    names.push_back(mechanism);
  }
  return names;
}

// For `list issues --json` and `repro`. A text that does not apply is empty.
nlohmann::json to_json(const std::string& mechanism, const Regression& regression) {
  bool has_own_case = !regression.call.empty() || regression.run;
  return {{"name", regression.issue},
          {"also", regression.also},
          {"mechanism", mechanism},
          {"summary", regression.summary},
          {"releases", regression.releases},
          {"chips", regression.chips},
          {"batch", regression.survey},
          {"large", regression.hazard == Hazard::kLarge},
          {"green_case", has_own_case ? id_of(regression) : regression.shown_by},
          {"fault", regression.fault.empty() ? "" : regression.issue},
          {"twin_case", regression.shown_by.empty() ? "" : regression.shown_by + "/broken-twin"},
          {"twin_chip", regression.twin_chip},
          {"red_release", regression.red_release},
          {"control_case", regression.control.empty() ? "" : control_id_of(regression)},
          {"red_cause", regression.symptom.cause},
          {"red_text", regression.symptom.text},
          {"omitted", regression.omitted}};
}

std::string describe_catalogue() {
  auto entries = nlohmann::json::array();
  for (const auto& [mechanism, regressions] : catalogue()) {
    for (const auto& regression : regressions) {
      entries.push_back(to_json(mechanism, regression));
    }
  }
  return entries.dump();
}

const bool registered = register_suite({
    .name = "regressions",
    .summary = "one case for each public bug in `list issues`",
    .groups = mechanisms,
    .cases = cases_of,
    .describe = describe_catalogue,
});

} // namespace

bool add(std::string_view mechanism, std::vector<Regression> regressions) {
  for (auto& regression : regressions) {
    if (!regression.fault.empty()) {
      register_faults({{regression.issue, regression.summary, regression.fault}});
    }
    catalogue()[std::string(mechanism)].push_back(std::move(regression));
  }
  return true;
}

Outcome expect(const Tensor& actual, const std::vector<double>& right) {
  auto host = actual.detach().cpu();
  auto values =
      (host.is_complex() ? at::view_as_real(host) : host).to(at::kDouble).contiguous().flatten();
  double tolerance = at::isIntegralType(host.scalar_type(), /*includeBool=*/true) ? 0 : 1e-4;
  if (values.numel() == std::ssize(right) &&
      values.allclose(at::tensor(right, at::kDouble), tolerance, 0, /*equal_nan=*/true)) {
    return Outcome::pass();
  }
  return Outcome::fail(
      "values",
      fmt::format("expected [{:.10g}], got [{:.10g}]", fmt::join(right, ", "),
                  fmt::join(std::span(values.data_ptr<double>(), values.numel()), ", ")));
}

} // namespace mpsgate::suites::regressions
