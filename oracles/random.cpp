#include "oracles/oracles.h"

#include <ATen/ATen.h>

#include "oracles/elements.h"
#include "oracles/open_answers.h"

namespace mpsgate::oracles {
namespace {

// In standard errors. A right sampler passes 10 less than once in 10^8 tests.
constexpr double kMostDeviation = 10;
// If the CPU's draws differ in this many places, equal draws are no accident.
constexpr std::int64_t kCertainlyFresh = 32;

// One row per draw.
at::Tensor table_of(const std::vector<Tensors>& draws, std::size_t result) {
  Tensors rows;
  for (const auto& results : draws) {
    auto wide = widen(results[result]).flatten();
    rows.push_back(wide.is_complex() ? at::view_as_real(wide).flatten() : wide);
  }
  return at::stack(rows);
}

// Each draw gives one value of each statistic. Draws are independent even where
// the elements of one are not, as under channel dropout.
Objection
compare_shares(Finding share, const at::Tensor& cpu, const at::Tensor& device) {
  auto wanted = cpu.to(at::kDouble).mean(1);
  auto got = device.to(at::kDouble).mean(1);
  auto mean = wanted.mean().item<double>();
  auto actual = got.mean().item<double>();
  auto count = static_cast<double>(cpu.size(1));
  double pooled = (mean + actual) / 2;
  double variance = std::max(
      wanted.var().item<double>() + got.var().item<double>(),
      2 * (pooled * (1 - pooled) + 1 / count) / count);
  if (std::abs(actual - mean) <=
      kMostDeviation * std::sqrt(variance / static_cast<double>(cpu.size(0)))) {
    return std::nullopt;
  }
  share.expected = mean;
  share.actual = actual;
  return Outcome::found("distribution", share);
}

// `terms` is the size of what may have cancelled in a draw.
Objection judge_distribution(
    const at::Tensor& cpu,
    const at::Tensor& device,
    at::ScalarType dtype,
    double terms) {
  auto sorted =
      std::get<0>(cpu.slice(0, 0, kManyDraws).flatten().nan_to_num().sort());
  auto count = cpu.size(1);
  for (double quantile : {0.02, 0.16, 0.5, 0.84, 0.98}) {
    auto edge = sorted[static_cast<std::int64_t>(
                           quantile * static_cast<double>(sorted.numel()))]
                    .item<double>();
    // Many draws can sit on one value, and rounding may move that value, so the
    // device fails only if it fails on both sides of the edge and at it.
    double step = at::isIntegralType(dtype, true)
        ? 0
        : 4 * epsilon_of(dtype) * std::max(std::abs(edge), terms);
    Finding share{.symptom = Symptom::kShareUpToEdge, .edge = edge};
    auto above =
        compare_shares(share, cpu <= edge + step, device <= edge + step);
    if (above &&
        compare_shares(
            share, cpu <= edge + 3 * step, device <= edge + 3 * step)) {
      return above;
    }
  }
  // A sampler that repeats itself has the right shares, but not these.
  for (std::int64_t lag :
       {std::int64_t{1}, std::int64_t{2}, std::int64_t{4}, count / 2}) {
    auto rises = [&](const at::Tensor& table) {
      return table.slice(1, lag) > table.slice(1, 0, -lag);
    };
    Finding share{.symptom = Symptom::kShareOfRises, .count = lag};
    if (auto objection = count > 64 && epsilon_of(dtype) < 0x1p-20
            ? compare_shares(share, rises(cpu), rises(device))
            : std::nullopt) {
      return objection;
    }
  }
  return std::nullopt;
}

// Per draw after the first, how many elements differ from the draw before.
at::Tensor changes(const at::Tensor& table) {
  return differs(table.slice(0, 1), table.slice(0, 0, -1)).sum(1);
}

Objection
judge_draws(const Evidence& evidence, const Draws& draws, std::size_t result) {
  auto cpu = table_of(draws.cpu, result);
  auto device = table_of(draws.device, result);
  // A result that chance does not touch is judged as any other, by the draw
  // that is furthest off.
  auto judge_as_steady = [&] {
    auto gaps = (device - cpu[0])
                    .abs()
                    .nan_to_num(INFINITY)
                    .masked_fill(~differs(device, cpu[0]), 0);
    auto worst = gaps.amax(1).argmax().item<std::int64_t>();
    Evidence steady = evidence;
    steady.expected[result] = draws.cpu[0][result];
    steady.actual = steady.expected;
    steady.actual[result] = draws.device[worst][result];
    return judge_values(std::move(steady));
  };
  if (!any_set(changes(cpu)) && !any_set(changes(device))) {
    return judge_as_steady();
  }
  // Whole rows can be dropped together, so every pair must be fresh on the CPU
  // and stale on the device.
  if (changes(cpu).min().item<std::int64_t>() >= kCertainlyFresh &&
      !any_set(changes(device).slice(0, 1))) {
    return Outcome::found("seeding", {Symptom::kSameDraws});
  }
  auto objection = judge_distribution(
      cpu, device, draws.cpu[0][result].scalar_type(),
      result >= evidence.first_gradient ? largest(cpu) : 0);
  // The terms of a gradient may cancel whatever is drawn, but for rounding.
  if (objection && result >= evidence.first_gradient &&
      !any_set(changes(cpu))) {
    return judge_as_steady();
  }
  if (objection && result > 0) {
    evidence.locate(objection->finding.value(), result);
  }
  return objection;
}

} // namespace

std::size_t draws_for(std::int64_t elements) {
  constexpr std::int64_t kSamples = 2400;
  return std::clamp<std::size_t>(
      kSamples / std::max<std::int64_t>(elements, 1), kManyDraws,
      10 * kManyDraws);
}

Objection judge_random(const Evidence& evidence, const Draws& draws) {
  const auto& first = draws.device[0][0];
  if (first.numel() == 0) {
    return std::nullopt;
  }
  bool has_support = has_known_support(evidence);
  for (const auto& results : draws.device) {
    if (auto objection =
            has_support ? judge_support(evidence, results) : std::nullopt) {
      return objection;
    }
  }
  if (!draws.reseeded.empty() && any_set(differs(first, draws.reseeded[0]))) {
    return Outcome::found("seeding", {Symptom::kSeedIgnored});
  }
  if (draws.cpu.empty()) {
    return has_support
        ? std::nullopt
        : Objection(Outcome::skip("one draw from such inputs shows nothing"));
  }
  for (std::size_t result = 0; result < evidence.expected.size(); ++result) {
    auto comparable = [&](const Tensors& draw) {
      return result < draw.size() && draw[result].defined() &&
          draw[result].numel() > 0 &&
          draw[result].sizes() == evidence.expected[result].sizes();
    };
    if (auto objection = evidence.expected[result].defined() &&
                std::ranges::all_of(draws.cpu, comparable) &&
                std::ranges::all_of(draws.device, comparable)
            ? judge_draws(evidence, draws, result)
            : std::nullopt) {
      return objection;
    }
  }
  return std::nullopt;
}

} // namespace mpsgate::oracles
