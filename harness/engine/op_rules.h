#pragma once

#include <map>

#include "oracles/rules.h"

// The table of op rules, and those rules that only the engine asks about.
namespace mpsgate::engine {

// By exact base name. Only the rules and `window_dims` are filled in.
const std::map<std::string, Traits, std::less<>>& op_table();

// Whether the row of this op, or of this overload's op, has the rule.
bool op_has(std::string_view op, const Rule& rule);

// The op's row, if it has one, and what aten's conventions for names tell.
Traits traits_of(const std::string& name);

std::string_view name_of(Topic topic);

// What kind of op it is.
constexpr Rule kPublicName{
    Topic::kFamily, "Python's public API calls it, whatever its name suggests"};

// What is judged of its results.
constexpr Rule kReturnsEveryResult{
    Topic::kResults, "its later results are no workspace"};
constexpr Rule kReturnsWorkspace{
    Topic::kResults, "its later results are a workspace for its backward op"};
constexpr Rule kReturnsWhenAsked{
    Topic::kResults, "some devices give the inverse and counts only if asked"};
constexpr Rule kReturnsIndices{
    Topic::kResults, "it gives each window's index, also with no gradient"};
constexpr Rule kReturnsByDriver{
    Topic::kResults, "what comes beside the solution depends on the device"};
constexpr Rule kReturnsUninitialised{
    Topic::kResults, "its result holds memory that was never written"};
constexpr Rule kReturnsOnHost{
    Topic::kResults, "its docs promise one result on the CPU"};
constexpr Rule kPromisesStrides{
    Topic::kResults, "its arguments give the result's strides"};
constexpr Rule kReplacesStorage{
    Topic::kResults, "it takes `self` off its buffer"};

// Which changes of its arguments make a valid call.
constexpr Rule kReadsLayout{
    Topic::kArguments,
    "it reads its operand's buffer, so layouts are not changed"};
constexpr Rule kTrustsArguments{
    Topic::kArguments, "it does not check that its arguments fit each other"};
constexpr Rule kNeedsDenseOperands{
    Topic::kArguments, "it takes every operand to be dense"};
constexpr Rule kNeedsFiniteBounds{
    Topic::kArguments, "its min and max are bounds, which must be finite"};
constexpr Rule kNeedsLongIndex{
    Topic::kArguments, "only some of the CPU's kernels take an int32 index"};
constexpr Rule kCountsRepeats{
    Topic::kArguments, "its n or k is a number of repeats, and no size"};
constexpr Rule kIndexesWithSelf{
    Topic::kArguments, "the values of `self` set the size of its result"};
constexpr Rule kTakesNumbers{
    Topic::kArguments, "Python passes it a number as a wrapped tensor"};
constexpr Rule kTakesHostIndices{
    Topic::kArguments, "its indices may lie on the CPU"};
constexpr Rule kCrossesDevices{Topic::kArguments, "it copies between devices"};
constexpr Rule kStoresNumber{
    Topic::kArguments,
    "it stores a number, whose range only some kernels check"};

// How much time the mutators may spend on it.
constexpr Rule kOwnKernels{
    Topic::kCost, "a formula in other ops, but each device chooses its own"};
constexpr Rule kFastPaths{Topic::kCost, "it has many kernels, chosen by shape"};
constexpr Rule kExponential{
    Topic::kCost, "its time is exponential in an argument"};
constexpr Rule kQuadratic{
    Topic::kCost, "it takes each element of a row against every other"};
constexpr Rule kSlowPerElement{
    Topic::kCost, "the CPU makes a tensor, or a long loop, for each slice"};
constexpr Rule kSlowPerImage{
    Topic::kCost, "the CPU loops over the images one by one"};
constexpr Rule kSlowKernel{
    Topic::kCost, "the CPU's kernel is as slow as a solver's"};

// Calls that can harm a GPU, which are SKIP there until asked for.
constexpr Rule kHangsOnLongSides{
    Topic::kHazard,
    "MPSGraph's gradient spins on a side over 65,535 (pytorch/pytorch#135442)"};
constexpr Rule kHangsOnNan{
    Topic::kHazard, "its compare-and-swap loop never ends on a NaN"};
constexpr Rule kReadsAligned{
    Topic::kHazard, "CUDA's fused kernels fault on a misaligned row"};

// Calls for which the CPU is no reference, so that none is made. The test for
// each is in mutators/cpu_limits.cpp.
constexpr Rule kRunsOnCpu{
    Topic::kNoReference,
    "with out= and no step, the CPU's kernel runs on any device's memory"};
constexpr Rule kInexactSteps{
    Topic::kNoReference,
    "with an inexact step, precision decides whether the end is reached"};
constexpr Rule kStepCutToZero{
    Topic::kNoReference, "a step that an integer dtype cuts to 0 traps"};
constexpr Rule kKeepsEmptyOut{
    Topic::kNoReference, "it does not resize an empty out="};
constexpr Rule kFoldsBatchDims{
    Topic::kNoReference,
    "it steps through the leading dims of out= as if they were one"};
constexpr Rule kWritesTriangles{
    Topic::kNoReference,
    "it writes out= through a kernel that folds the leading dims"};
constexpr Rule kLowestOverMinusOne{
    Topic::kNoReference, "the lowest integer over -1 traps"};
constexpr Rule kScalesMask{
    Topic::kNoReference, "a scale of 0 makes NaN of the mask's infinities"};
constexpr Rule kUncheckedKeys{
    Topic::kNoReference,
    "nothing checks that there are as many values as keys"};
constexpr Rule kDividesByHeads{
    Topic::kNoReference, "with no heads, it divides by zero"};
constexpr Rule kLongSeries{
    Topic::kNoReference,
    "its series takes as many steps as an argument is large"};
constexpr Rule kUnsignedDegree{
    Topic::kNoReference, "a negative degree becomes a huge unsigned one"};
constexpr Rule kNonfiniteGrid{
    Topic::kNoReference,
    "the backward pass makes an index of a coordinate that is not finite"};
constexpr Rule kLargeHalfImage{
    Topic::kNoReference,
    "it works out a pixel's place in the image's own dtype"};
constexpr Rule kOverrunsInBytes{
    Topic::kNoReference, "its vectorised route for uint8 runs past the end"};
constexpr Rule kOverrunsInBfloat{
    Topic::kNoReference, "its vectorised route for bfloat16 runs past the end"};
constexpr Rule kOverrunsInMkl{
    Topic::kNoReference,
    "MKL writes out of bounds in some long transforms over several dims"};
constexpr Rule kSortsExpanded{
    Topic::kNoReference,
    "it sorts as if a dim of stride 0 had memory behind it"};
constexpr Rule kUncheckedRank{
    Topic::kNoReference, "torch 2.6 does not check the rank of what it pads"};
constexpr Rule kEmptyGradient{
    Topic::kNoReference, "its backward pass mishandles an empty input"};
constexpr Rule kEmptyInput{
    Topic::kNoReference,
    "for an empty input, its result is unwritten or has the wrong sizes"};
constexpr Rule kIndicesInNoBag{
    Topic::kNoReference, "it visits indices that lie in no bag"};
constexpr Rule kScalesByWrongCount{
    Topic::kNoReference,
    "scale_grad_by_freq divides by the count of another index"};
constexpr Rule kWindowSkipsInput{
    Topic::kNoReference,
    "a dilated window can step over a small input, and then has no index"};
constexpr Rule kUnwrittenPivots{
    Topic::kNoReference, "with rcond, it reads pivots that were never written"};
constexpr Rule kIgnoresFactor{
    Topic::kNoReference,
    "where a scale factor keeps a size, only some kernels apply it"};
constexpr Rule kOneColumn{
    Topic::kNoReference,
    "with one column, every row of the result is the first"};
constexpr Rule kSortsNanRows{
    Topic::kNoReference, "its order of rows has no place for NaN"};
constexpr Rule kCrossedBounds{
    Topic::kNoReference,
    "with eps over 0.5 its bounds cross, and two kernels disagree"};
constexpr Rule kExpandedIndex{
    Topic::kNoReference,
    "it takes the rows of `self` to be as long as an expanded index's"};
constexpr Rule kUnequalTarget{
    Topic::kNoReference,
    "its two passes squeeze a target of other sizes differently"};
constexpr Rule kTopNoneOfScalar{
    Topic::kNoReference,
    "with k = 0, a scalar gives an element that was not asked for"};
constexpr Rule kOnePerChannel{
    Topic::kNoReference, "one element per channel has a variance of 0 over 0"};
constexpr Rule kUncheckedStatistics{
    Topic::kNoReference,
    "it checks neither the dims of its parameters nor that statistics are "
    "floats"};

} // namespace mpsgate::engine
