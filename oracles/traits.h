#pragma once

#include <string>

namespace mpsgate::oracles {

// What sort of function is being judged. The defaults suit an unknown one.
struct Traits {
  std::string name; // the aten base name; empty for a user's function
  bool pointwise = false;
  bool random = false; // may draw random numbers
  // Not meant for users: it may trust its arguments to fit each other.
  bool internal = false;
  // Results after the first are a workspace for its own backward op, in a form
  // that each device chooses. The gradients check them.
  bool returns_workspace = false;
  bool returns_uninitialised = false;
  // Reads its operand's buffer, so another layout is another question.
  bool reads_layout = false;
  // Solves or factorises: its error is relative to the whole matrix, and
  // non-finite input has no defined result.
  bool solver = false;
  // A Fourier transform, in which each result takes a part of every input.
  bool transform = false;
  // Works on a float's bits, so float64 is no reference for it.
  bool bitwise = false;
  // The CPU has several kernels for it, and the operands' layout chooses one.
  bool kernel_depends_on_layout = false;
};

// `pointwise` and `random` are torch's tags, which this completes.
Traits traits_of(const std::string& name, bool pointwise, bool random);

} // namespace mpsgate::oracles
