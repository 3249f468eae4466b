// Misuse of encoders, pipelines and SIMD lanes. Their cases live in the Metal suites.

#include "suites/regressions/regression.h"

namespace mpsgate::suites::regressions {
namespace {

const bool added_metal =
    add("Metal API",
        {
            {.issue = "pytorch#163721",
             .summary = "an extension opens an encoder while that of a torch op is still open",
             .also = {"pytorch#164093", "pytorch#152210"},
             .releases = "2.8.0",
             .shown_by = "extension/softshrink/model/float32",
             .symptom = aborted("already encoding")},
            {.issue = "huggingface/kernels#307",
             .summary = "a kernel that opens its own encoder dies on its second call",
             .shown_by = "extension/relu/second-call/float32",
             .symptom = aborted("already encoding")},
            {.issue = "huggingface/kernels-community#1155",
             .summary = "a kernel dies straight after a torch op that leaves its encoder open",
             .shown_by = "extension/relu/after-torch-op/float32",
             .symptom = aborted("already encoding")},
            {.issue = "pytorch#116938",
             .summary = "a missing kernel crashes while the message about a nil error is built",
             .releases = "before 2.3.0",
             .shown_by = "pipeline/missing-kernel",
             .symptom = {"SIGSEGV"}},
            {.issue = "pytorch#99855",
             .summary = "indexing builds a new pipeline for every call",
             .releases = "before 2.1.0",
             .shown_by = "pipeline/index-float32-by-1xint64/repeats",
             .symptom = {"pipeline builds"}},
            {.issue = "pytorch#150566",
             .summary = "a 64-bit sum by lane shuffles is wrong while some lanes are idle",
             .chips = "M1, M2",
             .shown_by = "simd/shuffle-sum/int64/22",
             .twin_chip = "m1"},
        });

} // namespace
} // namespace mpsgate::suites::regressions
