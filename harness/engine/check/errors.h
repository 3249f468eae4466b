#pragma once

#include <exception>

#include "harness/core/result.h"

// What a device's or the CPU's error says. Whether a device really lacks
// something is settled by trying plainer calls, in lacks.h.
namespace mpsgate::engine {

// Without the backtrace, which is slow to make.
std::string message_of(const std::exception& error);

// For a device's error with no call to try again. That is SKIP where it names
// an op or a dtype that has no kernel, and FAIL otherwise.
Outcome judge_device_error(const std::exception& error);

// The CPU refused the call with `refusal`, and the device computed it. That is
// SKIP where the CPU only lacks a kernel, and FAIL where the call is invalid.
Outcome judge_missing_error(const std::exception& refusal);

// Whether the error says outright that something is not offered.
bool reports_a_lack(const std::exception& error);

// Whether it says that the op has no kernel at all, for any arguments.
bool lacks_the_op(const std::exception& error);

// Whether it says "unsupported". That proves no lack, since errors of compilers
// and of Python say so too.
bool hints_at_a_lack(const std::exception& error);

bool refuses_float64(const std::exception& error);

// An assertion, a fault or a failed build. Whatever else its message says, that
// is no lack.
bool is_a_malfunction(const std::exception& error);

// The simulator saw a kernel leave its buffer.
bool is_a_stray_access(const std::exception& error);

// The simulator says that it cannot run the call.
bool is_not_modelled(const std::exception& error);

// The failure, where nothing excuses the error.
Outcome device_raised(const std::exception& error);

// The SKIP for a lack, named as the error names it.
Outcome stated_lack(const std::exception& error);

Outcome lack_of_dtype(const std::exception& error);

} // namespace mpsgate::engine
