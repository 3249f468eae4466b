#pragma once

#include <ATen/core/Tensor.h>

// No error budget, however it was earned, lets a larger error than this pass.
namespace mpsgate {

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

} // namespace mpsgate
