#pragma once

#include "oracles/evidence.h"

namespace mpsgate {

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
  struct Findings {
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
  std::vector<Findings> findings_;
};

} // namespace mpsgate
