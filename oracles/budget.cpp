#include "oracles/budget.h"

#include <ATen/ATen.h>

#include <cmath>
#include <limits>
#include <numbers>

#include "oracles/elements.h"
#include "oracles/open_answers.h"

namespace mpsgate::oracles {
namespace {

constexpr double kAccumulatorEpsilon = 0x1p-23; // sums are kept in float32
constexpr double kTinyStep = 0x1p-30; // far below any dtype's epsilon
constexpr double kNearbyUlps = 3;
constexpr std::uint64_t kNearTrials = 4;
constexpr double kFarthest = 0x1p-10;
constexpr double kCpuErrorFactor = 4;
// Metal bounds a function of one argument in ULP, however steep it is.
constexpr double kSteepestUnary = 64;

at::Tensor gap(const at::Tensor& left, const at::Tensor& right) {
  return (widen(left) - widen(right)).abs().nan_to_num_(0, 0);
}

double root_mean_square(const at::Tensor& magnitudes) {
  return magnitudes.square().mean().sqrt().nan_to_num(0, 0).item<double>();
}

// The most terms that one element of the result can have been summed from.
double reduction_length(const Evidence& evidence, const at::Tensor& result) {
  double length = 1;
  double most = 1;
  double second = 1;
  auto note = [&](const at::Tensor& tensor) {
    auto count = static_cast<double>(tensor.numel());
    second = std::max(second, std::min(most, count));
    most = std::max(most, count);
  };
  for (const auto& input : evidence.inputs) {
    note(input);
    for (auto size : input.sizes()) {
      // A scan or a norm sums along a dim that its result keeps.
      length = evidence.traits.pointwise
          ? length
          : std::max(length, static_cast<double>(size));
    }
  }
  if (evidence.first_gradient < evidence.expected.size() &&
      evidence.expected[0].defined()) {
    note(evidence.expected[0]);
  }
  auto count = static_cast<double>(result.numel());
  length = std::max(length, most / count);
  // An m x k by k x n product sums k terms.
  return evidence.traits.pointwise
      ? length
      : std::max(length, std::sqrt(most * second / count));
}

// Rounding errors add up like a random walk, unless the terms are so alike that
// they all round the same way.
double error_growth(const Evidence& evidence, const at::Tensor& result) {
  double length = reduction_length(evidence, result);
  if (length > 64 && evidence.argument("reduce").isString() &&
      evidence.argument("value").isScalar()) {
    return length / 4;
  }
  for (const auto& input : evidence.inputs) {
    if (length > 64 && is_inexact(input) && input.numel() > 64) {
      auto sizes = widen(input).abs().flatten().slice(0, 0, 256);
      auto distinct = std::get<0>(at::_unique(sizes)).numel();
      if (distinct * 5 <= sizes.numel() * 3 ||
          sizes.std().item<double>() * 16 < sizes.mean().item<double>()) {
        return std::max(length / 4, std::sqrt(length));
      }
    }
  }
  return std::sqrt(length) - 1;
}

// What flushing a subnormal can cost. A gradient then multiplies what was
// flushed. In half that would cover everyday results, so it gets no more.
double flush_error(const Evidence& evidence, std::size_t result) {
  auto dtype = evidence.expected[result].scalar_type();
  bool amplified = result >= evidence.first_gradient &&
      c10::toRealValueType(dtype) != at::kHalf;
  return tiny_of(dtype) * (amplified ? 256 : 1);
}

} // namespace

double ulps_allowed(at::ScalarType dtype) {
  // Metal's loosest bounds are 16 for float (pow) and 1 for half, and a half
  // result may be rounded once more.
  return epsilon_of(dtype) > kAccumulatorEpsilon ? 2 : 16;
}

Budget::Budget(const Evidence& evidence) : evidence_(evidence) {
  auto wide = evidence.rerun({});
  has_float64_ = wide.has_value();
  for (std::size_t i = 0; i < evidence.expected.size(); ++i) {
    const auto& expected = evidence.expected[i];
    reference_.emplace_back();
    measured_.emplace_back();
    if (expected.defined() && is_inexact(expected)) {
      reference_[i] = widen(wide ? (*wide)[i] : expected);
      auto none = at::zeros(expected.sizes(), at::kDouble);
      measured_[i] = {none, gap(expected, reference_[i]), none != 0};
      epsilon_ = std::max(epsilon_, epsilon_of(expected.scalar_type()));
    }
  }
  // A pointwise op widens its operands first, and that is exact.
  if (evidence.traits.pointwise &&
      evidence.first_gradient == evidence.expected.size() &&
      !evidence.traits.internal) {
    return;
  }
  for (const auto& input : evidence.inputs) {
    epsilon_ = std::max(
        epsilon_, is_inexact(input) ? epsilon_of(input.scalar_type()) : 0);
  }
}

void Budget::add_trials(int count) {
  for (int i = 0; i < count; ++i) {
    measure_slope(++trials_);
    measure_nearby(trials_);
  }
}

void Budget::measure_slope(std::uint64_t seed) {
  double step = has_float64_ ? kTinyStep : epsilon_;
  auto run = [&](double signed_step) {
    Noise noise(seed);
    return evidence_.rerun(
        {has_float64_, [&](const at::Tensor& input) {
           auto moved = widen(input) * (noise.like(input) * signed_step + 1);
           return has_float64_ ? moved : moved.to(input.scalar_type());
         }});
  };
  auto up = run(step);
  auto down = run(-step);
  for (std::size_t i = 0; up && down && i < measured_.size(); ++i) {
    if (!reference_[i].defined()) {
      continue;
    }
    // A discontinuity lies on one side only, so the lesser change is the slope.
    auto above = gap((*up)[i], reference_[i]);
    auto below = gap((*down)[i], reference_[i]);
    auto lesser = at::minimum(above, below);
    measured_[i].slope = at::maximum(measured_[i].slope, lesser / step);
    measured_[i].on_jump = measured_[i].on_jump |
        (at::maximum(above, below) >
         (lesser + reference_[i].abs() * step) * 16);
  }
}

void Budget::measure_nearby(std::uint64_t seed) {
  // The CPU's rounding errors can be alike over many neighbouring inputs, so
  // the later trials look for them further off.
  double reach = kNearbyUlps * epsilon_;
  bool far = seed > kNearTrials && seed % 2 == 0 && reach < kFarthest;
  reach = far ? kFarthest : reach;
  // Every other pair of trials mirrors the pair before it, so that both sides
  // of a discontinuity are reached whatever the noise is.
  bool mirrors = (seed - 1) % 4 >= 2;
  reach = mirrors ? -reach : reach;
  auto run = [&](bool in_float64) {
    Noise noise(~(mirrors ? seed - 2 : seed));
    return evidence_.rerun(
        {in_float64, [&](const at::Tensor& input) {
           auto factor = noise.like(input) * reach + 1;
           return (widen(input) * factor).to(input.scalar_type());
         }});
  };
  auto wide = run(has_float64_);
  auto narrow = run(false);
  for (std::size_t i = 0; wide && narrow && i < measured_.size(); ++i) {
    if (reference_[i].defined()) {
      measured_[i].cpu_error =
          at::maximum(measured_[i].cpu_error, gap((*narrow)[i], (*wide)[i]));
      if (!far) {
        measured_[i].nearby.push_back(widen((*wide)[i]));
      }
    }
  }
}

Budget::Allowance Budget::allowance(std::size_t result) const {
  const Measured& found = measured_[result];
  const Traits& traits = evidence_.traits;
  auto dtype = evidence_.expected[result].scalar_type();
  auto size = reference_[result].abs().nan_to_num(0, 0);
  double rounding = std::max(
      ulps_allowed(dtype) * epsilon_of(dtype),
      epsilon_ > epsilon_of(dtype) ? 2 * epsilon_ : 0);
  double summing =
      error_growth(evidence_, size) * std::min(epsilon_, kAccumulatorEpsilon);
  auto inherent = error_on_the_way(evidence_, result, size);
  auto on_the_way = inherent;
  if (double terms = epsilon_of(dtype) > kAccumulatorEpsilon
          ? terms_added_in_place(evidence_, result)
          : 0;
      terms > 0) {
    // An interpolation splits each term into up to 16.
    double growth = std::min(
        error_growth(evidence_, size),
        std::max(std::sqrt(16 * terms), terms / 4));
    if (terms * epsilon_of(dtype) < 2) {
      summing = growth * epsilon_of(dtype);
    } else if (allows_stalls_) {
      summing = 1;
    }
    inherent = inherent + (size + found.slope + tiny_of(dtype)) * summing;
  }
  auto slope = found.slope;
  if (traits.pointwise && evidence_.inputs.size() == 1) {
    slope = at::minimum(slope, size.clamp_min(1) * kSteepestUnary);
  }
  auto allowed = size * (rounding + summing) +
      slope * (rounding / 2 + 2 * summing) + found.cpu_error * kCpuErrorFactor +
      flush_error(evidence_, result) + on_the_way;
  if (!traits.pointwise) {
    // Transforms and solvers spread their error over all elements.
    double share = rounding + (traits.has(kSolver) ? 8 : 0.5) * summing;
    // Terms that cancel to zero leave rounding errors of their own size.
    double terms = 0;
    for (const auto& input : evidence_.inputs) {
      terms = std::max(terms, std::min(largest(input), 16.0));
    }
    bool is_tiny = largest(size) < terms * kTinyStep && !multiplies(evidence_);
    double floor = is_tiny ? rounding * terms : 0;
    // Where the CPU gets a tiny result right, it is no rounding error, and a
    // device that loses it has verified nothing.
    bool is_real = is_tiny && any_set(found.cpu_error * 16 < size);
    return {
        allowed + floor +
            share * (root_mean_square(size) + root_mean_square(slope)) +
            root_mean_square(found.cpu_error) * kCpuErrorFactor,
        is_real ? inherent + floor : inherent, is_real ? 0 : floor};
  }
  // Where the CPU's own formula cancels, as 1 + erf(x) does, the error is
  // relative to the input and not to the result.
  auto cancels = found.cpu_error > size * (2 * epsilon_of(dtype));
  for (const auto& input : evidence_.inputs) {
    if (input.sizes() == size.sizes()) {
      allowed += cancels * widen(input).abs().nan_to_num(0, 0).clamp(1, 16) *
          (4 * kAccumulatorEpsilon);
    }
  }
  // Where that costs the CPU digits, one rounding of a term of size 1 is no
  // fault of the device. Where the CPU keeps them, as in softplus, it is.
  auto loses_digits = found.cpu_error > size * (100 * epsilon_of(dtype));
  return {allowed, inherent + loses_digits * (kAccumulatorEpsilon / 2)};
}

// Where rounding alone, in a right device, could reach the ceiling.
at::Tensor Budget::is_ill_conditioned(
    std::size_t result,
    const at::Tensor& ceiling) const {
  const Measured& found = measured_[result];
  // Among many elements, some will have the worst of luck.
  double rounding = epsilon_ * (ceiling.numel() > 64 ? 1.05 : 0.65) *
      (evidence_.traits.has(kRoundsBetweenKernels) ? 2 : 1);
  double serial_sum =
      std::sqrt(reduction_length(evidence_, ceiling)) * kAccumulatorEpsilon / 2;
  return (found.slope * (rounding + serial_sum) > ceiling) |
      (found.cpu_error * 3 > ceiling);
}

// From the reference, or from the far side of a discontinuity that rounding
// could have crossed.
at::Tensor Budget::distance(std::size_t result, const at::Tensor& actual)
    const {
  const Measured& found = measured_[result];
  const auto& reference = reference_[result];
  auto from = [&](const at::Tensor& value) {
    return (actual - value).abs().nan_to_num_(INFINITY, INFINITY);
  };
  auto nearest = from(reference);
  // A complex logarithm is known only up to whole turns.
  if (actual.is_complex() && evidence_.traits.has(kRunningLogSum) &&
      result < evidence_.first_gradient) {
    auto turns =
        (at::imag(actual - reference) / (2 * std::numbers::pi)).round();
    nearest =
        from(reference + turns * c10::complex<double>(0, 2 * std::numbers::pi));
  }
  auto low = reference;
  auto high = reference;
  auto smooth = (found.slope + reference.abs()) * (4 * kNearbyUlps * epsilon_);
  // One trial can find too small a slope by chance, and so see a jump in it.
  for (const auto& nearby :
       std::cmp_less(trials_, kNearTrials) ? Tensors() : found.nearby) {
    auto jumped = gap(nearby, reference) > smooth;
    // The steps of a staircase, as trunc(a / b) is, can be smaller than that.
    if (evidence_.arguments.size() - evidence_.arguments.count("out") > 1) {
      jumped |= (found.slope == 0) & (gap(nearby, reference) > 0);
    }
    // A pointwise op sees its input exactly, so round(0.5) has one answer.
    jumped = evidence_.traits.pointwise ? jumped & ~found.on_jump : jumped;
    auto other = at::where(jumped, nearby, reference);
    nearest = at::minimum(nearest, from(other));
    if (!actual.is_complex()) {
      low = at::minimum(low, other);
      high = at::maximum(high, other);
    }
  }
  if (actual.is_complex()) {
    return nearest;
  }
  // A sum over several discontinuities can end anywhere between the extremes.
  // A staircase can end on any step between them, which the trials may skip.
  auto between = (actual >= low) & (actual <= high);
  if (evidence_.traits.pointwise) {
    between &= (found.slope == 0) & (actual == actual.round()) &
        (reference == reference.round());
  }
  return nearest.masked_fill(between, 0);
}

Budget::Limits Budget::limits(std::size_t result) const {
  const Traits& traits = evidence_.traits;
  auto [whole, inherent, floor] = allowance(result);
  auto size = reference_[result].abs().nan_to_num(0, 0);
  // An element that overflows says nothing of the others' errors.
  auto finite = size * widen(evidence_.expected[result]).isfinite();
  // The error of a solver or a transform goes with its largest elements.
  double typical = traits.has(kSolver) || traits.has(kTransform)
      ? root_mean_square(size)
      : typical_size(finite, evidence_.inputs);
  // A subnormal may be flushed. In half, everyday results lie just above those,
  // so they do not get that room. A gradient's terms may need it, as after a
  // division by the number of elements.
  auto dtype = evidence_.expected[result].scalar_type();
  double tiny = flush_error(evidence_, result);
  auto flushed = at::full_like(size, tiny);
  if (dtype == at::kHalf) {
    flushed.masked_fill_(size > 2 * tiny, tiny * epsilon_of(dtype));
    bool gradient = result >= evidence_.first_gradient || traits.backward;
    inherent = gradient ? inherent + tiny : inherent;
  }
  auto ceiling_over = [&, floor = floor](double least, double epsilon) {
    return size.clamp_min(least) * ceiling_share(epsilon) + floor + flushed;
  };
  auto ceiling = ceiling_over(traits.pointwise ? 0 : typical, epsilon_);
  auto open = is_ill_conditioned(result, ceiling) | (inherent * 2 > ceiling);
  // Where most elements are open, the CPU was only lucky in some of the rest.
  if (!traits.pointwise &&
      open.sum().item<std::int64_t>() * 4 > open.numel() * 3) {
    open.fill_(true);
  }
  // A narrower operand may be worked on in its own dtype. That is legal, but
  // verifies no wider result. A gradient has been through the narrower dtype.
  return {
      at::where(open, whole, at::minimum(whole, ceiling)),
      ceiling_over(
          typical,
          result < evidence_.first_gradient ? epsilon_of(dtype) : epsilon_)};
}

Budget::Errors Budget::errors(std::size_t result, const at::Tensor& actual)
    const {
  auto [allowed, verified] = limits(result);
  auto wide = widen(actual);
  auto error = distance(result, wide);
  if (!actual.is_complex()) {
    // An infinity is right where the budget reaches past the dtype's range.
    auto farthest = reference_[result] + allowed * wide.sign();
    error.masked_fill_(
        wide.isinf() & (widen(farthest.to(actual.scalar_type())) == wide), 0);
  }
  return {
      (error / allowed - 1).nan_to_num_(INFINITY, INFINITY), error > verified};
}

} // namespace mpsgate::oracles
