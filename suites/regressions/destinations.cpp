// Kernels that write to the wrong place.

#include "suites/regressions/regression.h"

namespace mpsgate::suites::regressions {
namespace {

bool fills_with_zero(const Invocation& call) {
  auto value = call.argument("value");
  return call.op() == "zero" || (value.isScalar() && value.toScalar().equal(0));
}

// The kernel stores complex numbers into a buffer of reals.
void interleave_zeros(Invocation& call) {
  auto result = call.result();
  auto pairs = at::stack({result.flatten(), at::zeros_like(result).flatten()}, 1);
  call.overwrite(pairs.flatten().slice(0, 0, result.numel()).view(result.sizes()));
}

Outcome clone_then_write(const Context& context) {
  auto source = at::ones({3}).to(context.device);
  source.clone().add_(1);
  return expect(source, {1, 1, 1});
}

const bool added_destinations = add(
    "destinations",
    {
        {.issue = "pytorch#100764",
         .summary = "neg stores its result transposed into a transposed out tensor",
         .also = {"pytorch#97085"},
         .releases = "2.0",
         .call = "neg.out(self=f32[2,2]{1,2,3,4},out=f32[2,2]:transposed0)",
         .right = {-1, -2, -3, -4},
         .control = "neg.out(self=f32[2,2]:transposed0,out=f32[2,2])",
         .symptom = got("[-1, -3, -2, -4]"),
         .fault = {{{"neg"},
                    destination(is_strided) && !where("self", is_strided),
                    writes_contiguously()}}},
        {.issue = "pytorch#176159",
         .summary = "index_add_ leaves a transposed tensor unchanged",
         .releases = "macOS 14",
         .call =
             "index_add_(self=f32[2,2,1]{0}:transposed0,dim=0,index=i64[2]{0,1},source=f32[2,2,1]{1,2,3,4}:transposed0)",
         .right = {1, 2, 3, 4},
         .control = "index_add_(self=f32[2,2,1],dim=0,index=i64[2]{0,1},source=f32[2,2,1])",
         .symptom = got("[0, 0, 0, 0]"),
         .fault = {{{"index_add"}, destination(is_strided), does_nothing()}}},
        {.issue = "pytorch#187255",
         .summary = "mm and addmm refuse a strided out tensor",
         .releases = "macOS 14 and 15",
         .call = "mm.out(self=f32[2,2]{1,2,3,4},mat2=f32[2,2]{1,0,0,1},out=f32[2,2]:stepped1)",
         .right = {1, 2, 3, 4},
         .control = "mm.out(self=f32[2,2]:stepped1,mat2=f32[2,2],out=f32[2,2])",
         .symptom = raised("strided output"),
         .fault = {{{"mm", "addmm"},
                    destination(is_strided),
                    raises("cannot encode a strided output")}}},
        {.issue = "pytorch#114692",
         .summary = "zeroing a view with an offset runs past its end",
         .also = {"pytorch#114838"},
         .run =
             [](const Context& context) {
               auto base = at::ones({3}).to(context.device);
               base[1].zero_();
               return expect(base, {1, 0, 1});
             },
         .control = "zero_(self=f32[3]:sliced0)",
         .symptom = got("[1, 0, 0]"),
         .fault = {{{"zero", "fill"},
                    destination(has_offset) && !destination(is_strided) && !destination(is_empty) &&
                        fills_with_zero,
                    [](Invocation& call) { rest_of_storage(call.result()).zero_(); }}}},
        {.issue = "pytorch#125135",
         .summary = "the magnitudes of a complex vector come interleaved with zeros",
         .also = {"pytorch#126643"},
         .releases = "2.3.0",
         .call = "abs(self=c64[4]{1,10,100,1000})",
         .right = {1, 10, 100, 1000},
         .control = "abs(self=c64[1])",
         .symptom = got("[1, 0, 10, 0]"),
         .fault = {{{"abs"}, dtype_in({at::kComplexFloat}), interleave_zeros}}},
        {.issue = "thisisthepy/torchnative#97",
         .summary = "a clone shares its source's buffer, so a write changes both",
         .also = {"thisisthepy/torchnative#98"},
         .run = clone_then_write,
         .control = "add_.Scalar(self=f32[3],other=1)",
         .symptom = got("[2, 2, 2]"),
         .fault = {clone_shares()}},
        {.issue = "pytorch#115152",
         .summary = "scatter_ leaves a permuted tensor unchanged",
         .releases = "2.2 nightly",
         .survey = 2,
         .call =
             "scatter_.src(self=f32[2,2]{0}:transposed0,dim=1,index=i64[2,1]{1,0},src=f32[2,1]{1,2})",
         .right = {0, 1, 2, 0},
         .control = "scatter_.src(self=f32[2,2],dim=1,index=i64[2,1]{1,0},src=f32[2,1])",
         .symptom = got("[0, 0, 0, 0]"),
         .fault = {{{"scatter"}, destination(is_strided), does_nothing()}}},
        {.issue = "pytorch#163327",
         .summary = "scatter_add_ does nothing to a slice with an offset",
         .survey = 2,
         .call = "scatter_add_(self=f32[4]{0}:offset4,dim=0,index=i64[2]{3,2},src=f32[2]{1})",
         .right = {0, 0, 1, 1},
         .control = "scatter_add_(self=f32[4],dim=0,index=i64[2]{3,2},src=f32[2])",
         .symptom = got("[0, 0, 0, 0]"),
         .fault = {{{"scatter_add"}, destination(has_offset), does_nothing()}}},
        {.issue = "pytorch#166237",
         .summary = "index_copy with randomly drawn indices differs from the CPU's in one element",
         .releases = "2.10 dev",
         .survey = 4,
         .omitted =
             "such indices repeat, and torch leaves open which of the writes to one element wins"},
        {.issue = "pytorch#77988",
         .summary = "add_ seems to give another result than on the CPU",
         .survey = 4,
         .omitted =
             "the script's CPU run changes the NumPy array that its device run then starts from"},
        {.issue = "pytorch#94390",
         .summary = "assigning zero to a view asserts when the view's offset exceeds its length",
         .releases = "2.0 nightly",
         .survey = 5,
         .call = "fill_.Scalar(self=f32[1]:offset2,value=0)",
         .right = {0},
         .control = "fill_.Scalar(self=f32[1]:offset1,value=0)",
         .symptom = raised("offset exceeds"),
         .fault = {{{"zero", "fill"},
                    destination(starts_past_its_length) && !destination(is_strided) &&
                        fills_with_zero,
                    raises("INTERNAL ASSERT FAILED: the offset exceeds the length")}}},
    });

} // namespace
} // namespace mpsgate::suites::regressions
