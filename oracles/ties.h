#pragma once

#include "oracles/evidence.h"

namespace mpsgate {

// Where torch leaves the choice among equal elements open, any index that
// points at the right value is right. Where its docs promise the first, as for
// argmax and a stable sort, the index stays exact.
Objection settle_ties(Evidence& evidence);

// An op that selects by rank and returns no index may send an element's
// gradient to any that equals it.
Objection settle_tied_gradients(Evidence& evidence);

} // namespace mpsgate
