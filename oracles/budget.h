#pragma once

#include <ATen/core/Tensor.h>

#include "oracles/evidence.h"

namespace mpsgate::oracles {

// The units in the last place that any one operation may be off by.
double ulps_allowed(at::ScalarType dtype);

// How far each floating-point result may lie from the float64 reference.
// docs/oracles.md gives the terms and their reasons.
class Budget {
 public:
  explicit Budget(const Evidence& evidence);

  // Learns more about the call's conditioning. The budget only grows.
  void add_trials(int count);

  const at::Tensor& reference(std::size_t result) const {
    return reference_[result];
  }

  // Past 2 / eps terms, a sum kept in half precision can be too large for one
  // more term to change it. That is legal, and leaves little to verify, so the
  // budget covers it only from this call on.
  void allow_stalled_sums() {
    allows_stalls_ = true;
  }

  // For each element of one result.
  struct Limits {
    at::Tensor allowed; // the error that it may have
    at::Tensor verified; // the error up to which a pass means something
  };
  Limits limits(std::size_t result) const;

  struct Errors {
    at::Tensor excess; // each element's error over its budget, less 1
    // Within the budget, but past the ceiling: the call is so ill conditioned
    // there that a right device and a wrong one look alike.
    at::Tensor unverified;
  };
  Errors errors(std::size_t result, const at::Tensor& actual) const;

 private:
  // Per element of one result.
  struct Measured {
    at::Tensor slope; // change in the result per relative change in the inputs
    at::Tensor cpu_error; // the CPU's own, on these inputs and nearby ones
    at::Tensor on_jump; // the inputs lie exactly on a discontinuity
    Tensors nearby; // the reference on nearby inputs
  };

  struct Allowance {
    at::Tensor whole;
    // The part that comes of an inexact algorithm, and not of the inputs.
    at::Tensor inherent;
    double floor = 0; // for a result that cancels to zero throughout
  };

  Allowance allowance(std::size_t result) const;
  at::Tensor is_ill_conditioned(std::size_t result, const at::Tensor& ceiling)
      const;
  void measure_slope(std::uint64_t seed);
  void measure_nearby(std::uint64_t seed);
  at::Tensor distance(std::size_t result, const at::Tensor& actual) const;

  const Evidence& evidence_;
  bool has_float64_ = false;
  double epsilon_ = 0; // of the coarsest dtype in the call
  int trials_ = 0;
  bool allows_stalls_ = false;
  Tensors reference_;
  std::vector<Measured> measured_;
};

// No error budget, however it was earned, lets a larger error than this pass.

// As a share of the result, for the coarsest dtype in a call. Each is a little
// under the promise in docs/oracles.md, since a wrong result is rounded too.
double ceiling_share(double epsilon);

// The root mean square of the finite sizes that are not 0, in which an outlier
// counts as no more than a few ordinary elements.
double typical_size(const at::Tensor& sizes);
// The same, but without the elements that an outlier of an input has reached,
// however many they are.
double typical_size(
    const at::Tensor& sizes,
    const std::vector<at::Tensor>& inputs);

// Where the usual GPU algorithm rounds something on the way that no change of
// the inputs can reveal.

// For each element, what such a rounding adds to its error. `size` is the
// magnitude of the result.
at::Tensor error_on_the_way(
    const Evidence& evidence,
    std::size_t result,
    const at::Tensor& size);

// The relative error of Jacobi's method, each sweep of which rotates every row
// against all the others. 0 for an op that would not use it.
double jacobi_share(const Traits& traits, std::int64_t side);

// Sums that a GPU forms by adding each term to the result in memory, in any
// order.

// The most terms that are added to one element of this result one by one in
// memory, where each partial sum has the result's own precision. 0 if none are.
double terms_added_in_place(const Evidence& evidence, std::size_t result);

// Whether such a partial sum can leave float16's range, in some order of terms.
bool partial_sum_may_overflow(const Evidence& evidence, std::size_t result);

// For each result, whether the call only moves or selects data into it. Such a
// result must be exact. Found by experiment: on random float64 inputs, every
// element that comes out is one that went in, or a constant.
std::vector<bool> only_moves_data(const Evidence& evidence);

} // namespace mpsgate::oracles
