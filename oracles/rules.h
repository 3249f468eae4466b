#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// What the oracles may ask about an op. They never look at its name: the
// engine's table, harness/engine/op_table.cpp, says which op has which rule.
namespace mpsgate::oracles {

enum class Topic : std::uint8_t {
  kFamily,
  kExactness,
  kChoice,
  kSupport,
  kBudget,
  kResults,
  kArguments,
  kCost,
  kHazard,
  kNoReference,
};

// A fact about an op that neither its schema nor the CPU can tell.
struct Rule {
  Topic topic;
  std::string_view reason; // no two rules have the same

  bool operator==(const Rule&) const = default;
};

// What kind of function is being judged. The defaults suit an unknown one.
struct Traits {
  std::string name; // the aten base name; empty for a user's function
  bool pointwise = false;
  bool random = false; // may draw random numbers
  // Not meant for users: it may trust its arguments to fit each other.
  bool internal = false;
  bool backward = false; // its results are another op's gradients
  // Results after the first are a workspace for its own backward op, in a form
  // that each device chooses. The gradients check them.
  bool returns_workspace = false;
  std::int64_t window_dims = 0; // how many dims a pool's indices count through
  std::vector<Rule> rules;

  bool has(const Rule& rule) const {
    return std::ranges::find(rules, rule) != rules.end();
  }
};

// What kind of op it is.
constexpr Rule kPointwise{
    Topic::kFamily,
    "works element by element, though torch does not tag it so"};
constexpr Rule kPointwiseByOverload{
    Topic::kFamily, "only some of its overloads are pointwise"};
constexpr Rule kSolver{
    Topic::kFamily,
    "solves or factorises, so its error goes with the whole matrix"};
constexpr Rule kTransform{
    Topic::kFamily,
    "a Fourier transform: each result takes a part of every input"};
constexpr Rule kAttention{
    Topic::kFamily, "attention: the CPU chooses among its kernels by layout"};
constexpr Rule kMultiplies{
    Topic::kFamily,
    "a product of many elements, which may overflow on the way"};
constexpr Rule kCasts{
    Topic::kFamily, "casts its input to the dtype of its result"};
constexpr Rule kSpacesPoints{
    Topic::kFamily,
    "works out evenly spaced points as floats, and then casts them"};
constexpr Rule kRaisesBase{Topic::kFamily, "its points are powers of a base"};

// Whether its floats must be exact. For other ops, an experiment decides.
constexpr Rule kBitwise{
    Topic::kExactness,
    "exact: it works on a float's bits, so float64 is no reference"};
constexpr Rule kSelects{
    Topic::kExactness, "exact: it copies an element or gives a constant"};
constexpr Rule kComputes{
    Topic::kExactness,
    "not exact, though it can look like a copy, as where a size is 1"};

// Where more than one answer is right.
constexpr Rule kSorts{
    Topic::kChoice,
    "unless it is stable, equal elements may come in any order"};
constexpr Rule kReturnsOnlyIndices{
    Topic::kChoice, "its first result holds the indices"};
constexpr Rule kPicksAlongDim{
    Topic::kChoice, "its index may point at any element of the right value"};
constexpr Rule kPicksFrequent{
    Topic::kChoice, "any of the most frequent values is right"};
constexpr Rule kPicksEarlier{
    Topic::kChoice, "its index may not point past its own position"};
constexpr Rule kPicksInWindow{
    Topic::kChoice, "its index may point at any largest element"};
constexpr Rule kListsInAnyOrder{
    Topic::kChoice, "unless it is sorted, the values may come in any order"};
constexpr Rule kSharesGradient{
    Topic::kChoice, "a gradient may go to any of several equal elements"};
constexpr Rule kScatters{
    Topic::kChoice, "any write to a repeated index may win"};
constexpr Rule kCopiesSlices{
    Topic::kChoice, "any slice that is copied to a repeated index may win"};
constexpr Rule kPutsFlat{
    Topic::kChoice, "any write to a repeated flat index may win"};
constexpr Rule kPutsAtIndices{
    Topic::kChoice, "any write to repeated coordinates may win"};
constexpr Rule kUnpools{
    Topic::kChoice, "any write to a repeated place in an image may win"};
constexpr Rule kSvd{
    Topic::kChoice, "singular vectors are free up to their phase"};
constexpr Rule kReturnsV{
    Topic::kChoice, "its last result is V, and not V's adjoint"};
constexpr Rule kEigh{
    Topic::kChoice, "orthonormal eigenvectors are free up to their phase"};
constexpr Rule kEig{
    Topic::kChoice, "unit eigenvectors are free up to their phase"};
constexpr Rule kUnorderedEigenvalues{
    Topic::kChoice, "eigenvalues may come in any order"};
constexpr Rule kQr{Topic::kChoice, "the signs of Q and R are free"};
constexpr Rule kPackedQr{
    Topic::kChoice, "the signs of its reflectors are free"};
constexpr Rule kLu{Topic::kChoice, "the pivots of P, L and U are free"};
constexpr Rule kPackedLu{
    Topic::kChoice, "the pivots of its packed factors are free"};
constexpr Rule kLdl{Topic::kChoice, "the pivots of L and D are free"};
constexpr Rule kReportsFailure{
    Topic::kChoice, "a matrix whose `info` is not 0 has no other results"};
constexpr Rule kMatrixNorm{
    Topic::kChoice, "only some of its orders need singular values"};
constexpr Rule kSpreadsNonfinite{
    Topic::kChoice, "the algorithm decides where an infinity or a NaN ends up"};
constexpr Rule kWeighsPadding{
    Topic::kChoice, "a padding row may be read, and given a weight of 0"};
constexpr Rule kSamplesGrid{
    Topic::kChoice, "rounding decides which pixel a sample falls on"};
constexpr Rule kNormalisesGroups{
    Topic::kChoice,
    "a group of one or two elements leaves only rounding errors"};
constexpr Rule kNormalisesLastDims{
    Topic::kChoice, "over one element, its gradient is only rounding errors"};
constexpr Rule kPlacesWindowsInHalf{
    Topic::kChoice, "the CPU places its windows in the input's precision"};
constexpr Rule kDividesByScale{
    Topic::kChoice,
    "a huge input may overflow, though the result hides its size"};
constexpr Rule kHasPoles{
    Topic::kChoice, "the CPU misses its poles by a rounding error"};

// The values that a random op can give.
constexpr Rule kDrawsReals{Topic::kSupport, "draws lie between its bounds"};
constexpr Rule kDrawsIntegers{
    Topic::kSupport, "draws are whole numbers between its bounds"};
constexpr Rule kDrawsBits{Topic::kSupport, "draws are 0 or 1"};
constexpr Rule kDrawsPermutation{Topic::kSupport, "each number is drawn once"};
constexpr Rule kDrawsCategories{
    Topic::kSupport, "a category of weight 0 is not drawn"};
constexpr Rule kDropsElements{
    Topic::kSupport, "an element is dropped or scaled"};
constexpr Rule kDrawsPositive{Topic::kSupport, "no draw is negative"};
constexpr Rule kDrawsEvents{Topic::kSupport, "draws are whole numbers from 0"};
constexpr Rule kDrawsTrials{Topic::kSupport, "draws are whole numbers from 1"};

// Errors of the usual GPU algorithm that no change of the inputs reveals.
constexpr Rule kAddsInPlace{
    Topic::kBudget, "a GPU adds each term to the result in memory"};
constexpr Rule kGradientAddsInPlace{
    Topic::kBudget, "a GPU adds each term to the gradient in memory"};
constexpr Rule kAdaptiveAverage{
    Topic::kBudget, "several windows cover one element"};
constexpr Rule kTotalsImages{
    Topic::kBudget, "each image adds its own loss to the total"};
constexpr Rule kRoundsBetweenKernels{
    Topic::kBudget,
    "a formula of several kernels, each of which rounds to the input's dtype"};
constexpr Rule kApproximates{
    Topic::kBudget,
    "its approximation cancels in float32, where the CPU uses float64"};
constexpr Rule kCubic{
    Topic::kBudget, "each sample adds to 16 elements of the gradient"};
constexpr Rule kRoundsEachStep{
    Topic::kBudget, "a GPU rounds each partial product to the result's dtype"};
constexpr Rule kJacobi{
    Topic::kBudget, "Jacobi's method rotates each row against all the others"};
constexpr Rule kComplexPower{Topic::kBudget, "a complex power is exp(w log z)"};
constexpr Rule kRunningLogSum{
    Topic::kBudget,
    "a complex result is free by whole turns, and the gradient sums rounded "
    "results"};
constexpr Rule kSinc{
    Topic::kBudget,
    "its gradient is the difference of two terms of size 1 / x"};
constexpr Rule kSaturates{
    Topic::kBudget, "its gradient subtracts a power of the rounded result"};
constexpr Rule kRoundsGroupMeans{
    Topic::kBudget, "the mean of each group is kept in the input's dtype"};
constexpr Rule kInterpolates{
    Topic::kBudget, "a position between pixels is a float32"};

} // namespace mpsgate::oracles
