#pragma once

#include <gmock/gmock.h>

#include <numeric>
#include <string>
#include <vector>

#include "fixtures/simulator/shader/dispatch.h"
#include "fixtures/simulator/shader/errors.h"
#include "fixtures/simulator/shader/library.h"

// Runs shaders directly, with no torch or Metal API between.

namespace mpsgate::simulator::shader_runs {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Ints = std::vector<int>;

inline Ints counting(std::size_t size) {
  Ints values(size);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

template <class T>
std::span<std::byte> bytes_of(std::vector<T>& values) {
  return std::as_writable_bytes(std::span(values));
}

inline abi::Module& library_of(const std::string& source) {
  return load_library("using namespace metal;\n" + source);
}

// One threadgroup.
inline Dispatch dispatch_of(
    const std::string& source,
    unsigned threads = 1,
    const char* name = "k") {
  abi::Module& module = library_of(source);
  const abi::Kernel* kernel = find_kernel(module, name);
  if (kernel == nullptr) {
    throw std::invalid_argument(std::string("no kernel named ") + name);
  }
  return {&module, kernel, {threads, 1, 1}, {threads, 1, 1}};
}

inline std::string kernel_of(const std::string& body) {
  return "kernel void k(device int* d, uint i [[thread_position_in_grid]]) {" +
      body + "}";
}

// Returns the first buffer.
inline Ints run_over(Dispatch dispatch, Ints data) {
  dispatch.buffers[0].whole = bytes_of(data);
  run_dispatch(dispatch);
  return data;
}

// One thread, over a buffer that holds 0, 1, 2 and so on.
inline Ints results_of(const std::string& body, std::size_t size) {
  return run_over(dispatch_of(kernel_of(body)), counting(size));
}

} // namespace mpsgate::simulator::shader_runs
