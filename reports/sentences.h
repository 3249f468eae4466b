#pragma once

#include "harness/core/result.h"

namespace mpsgate::reports {

// Puts the sentence for the outcome's finding at the start of its detail, and
// keeps the finding. Does nothing if there is none, or if that has been done.
// Call it before an outcome is shown, stored or matched with known failures.
void put_into_words(Outcome& outcome);

} // namespace mpsgate::reports
