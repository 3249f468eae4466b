#include "harness/engine/device/device.h"

#include <ATen/ATen.h>

#include <array>
#include <atomic>

namespace mpsgate::engine {
namespace {

using Kernel = at::Tensor (*)(const at::Tensor&);

// One right answer is enough: a broken op is for the suites to fail, and a
// young backend has few ops.
constexpr std::array<Kernel, 4> kKernels{
    [](const at::Tensor& x) { return x.mul(x); },
    [](const at::Tensor& x) { return x.add(x); },
    [](const at::Tensor& x) { return x.neg(); },
    [](const at::Tensor& x) { return x.relu(); },
};

at::Tensor read_back(const at::Tensor& tensor) {
  return at::empty(tensor.sizes(), at::kFloat).copy_(tensor);
}

void run_a_kernel(const at::Tensor& host, const at::Tensor& copy) {
  std::string problem;
  for (Kernel kernel : kKernels) {
    try {
      if (read_back(kernel(copy)).equal(kernel(host))) {
        return;
      }
      problem = "the probe's kernels give wrong values";
    } catch (const c10::NotImplementedError&) {
      continue;
    } catch (const c10::Error& error) {
      problem = error.what_without_backtrace();
    }
  }
  if (!problem.empty() && !copy.is_privateuseone()) {
    throw DeviceUnavailable(problem);
  }
}

} // namespace

c10::Device probe(c10::Device device) {
  auto host = at::arange(-8, 8, at::kFloat).reshape({4, 4});
  auto copy = at::empty(host.sizes(), host.options().device(device));
  copy.copy_(host);
  if (!read_back(copy).equal(host)) {
    throw DeviceUnavailable("values change on the way to the device and back");
  }
  run_a_kernel(host, copy);
  if (device.is_mps()) {
    // MPSGraph can be broken where Metal kernels work.
    read_back(copy.mm(copy));
  }
  return copy.device();
}

bool still_computes(c10::Device device) {
  static std::atomic<int> round = 0;
  try {
    auto host = at::full({16}, ++round % 1024, at::kFloat);
    auto copy = at::empty(host.sizes(), host.options().device(device));
    // The second copy is the GPU's own work, even where memory is shared.
    auto moved = at::empty(host.sizes(), copy.options());
    moved.copy_(copy.copy_(host));
    return device_works(device) && read_back(moved).equal(host);
  } catch (const c10::NotImplementedError&) {
    return device_works(device);
  } catch (const std::exception&) {
    return false;
  }
}

} // namespace mpsgate::engine
