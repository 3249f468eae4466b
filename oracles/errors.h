#pragma once

#include <exception>

#include "reports/result.h"

namespace mpsgate {

// The device threw on a call that the CPU computes. That is SKIP where it says
// that it lacks the op or the dtype, and FAIL otherwise.
Outcome judge_device_error(const std::exception& error);

// The CPU refused the call with `refusal`, and the device computed it. That is
// SKIP where the CPU only lacks a kernel, and FAIL where the call is invalid.
Outcome judge_missing_error(const std::exception& refusal);

// Whether the error says that a kernel or a dtype is missing.
bool reports_a_lack(const std::exception& error);

// The same, where there is no kernel at all, so no argument was looked at.
bool lacks_the_op(const std::exception& error);

// The failure, where nothing excuses the error.
Outcome device_raised(const std::exception& error);

// An assertion, a fault or a failed build. Whatever else its message says, that
// is no lack.
bool is_a_malfunction(const std::exception& error);

// A SKIP for a dtype or a form that rests on the error's words alone.
bool is_a_stated_lack(const Outcome& outcome);

Outcome lack_of_dtype(const std::exception& error);

} // namespace mpsgate
