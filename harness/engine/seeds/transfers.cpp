#include "harness/engine/seeds/seeds.h"

#include "harness/engine/calls/dtypes.h"
#include "harness/engine/mutators/mutate.h"
#include "harness/engine/mutators/mutators.h"

namespace mpsgate::engine {
namespace {

using Sizes = std::vector<std::int64_t>;

std::vector<at::ScalarType> dtypes_at(Place place) {
  std::vector<at::ScalarType> dtypes(kMpsDtypes.begin(), kMpsDtypes.end());
  if (place == Place::kHost) {
    dtypes.insert(dtypes.end(), {at::kDouble, at::kComplexDouble});
  }
  return dtypes;
}

// Values that the cast defines: a float must fit the integer type.
Values values_for(at::ScalarType from, at::ScalarType to, std::size_t kind) {
  if (is_inexact(from) && !is_inexact(to)) {
    return {
        kind == 0 ? Pattern::kUniform : Pattern::kZeros,
        to == at::kByte ? 0.0 : -100.0, 100};
  }
  constexpr std::array kPatterns{
      Pattern::kUniform, Pattern::kWide, Pattern::kNan};
  return {kPatterns.at(kind)};
}

// Most sources have the destination's sizes. The rest are broadcast.
constexpr std::size_t kBroadcasts = 12;

Sizes source_sizes(Sizes sizes, std::size_t kind) {
  if (kind == 0 || sizes.empty()) {
    return {};
  }
  if (kind <= 2) {
    (kind == 1 ? sizes.front() : sizes.back()) = 1;
  }
  return sizes;
}

Call transfer(
    const std::string& overload,
    Operand source,
    Operand destination,
    bool non_blocking) {
  Call call{overload};
  if (overload == "copy_") {
    call.arguments = {{"self", destination}, {"src", source}};
  } else {
    call.arguments = {
        {"self", source},
        {"dtype", c10::IValue(destination.dtype)},
        {"device",
         c10::IValue(
             c10::Device(
                 destination.place == Place::kHost ? c10::kCPU : c10::kMeta))}};
  }
  // A read-back that does not block is not complete until the user waits.
  if (non_blocking && destination.place == Place::kDevice) {
    call.arguments.push_back({"non_blocking", c10::IValue(true)});
    call.history = source.place == Place::kHost ? History::kSourceFreed
                                                : History::kChained;
  }
  make_layouts_legal(call, target_of(overload));
  return call;
}

// A cast's graph is cached by its dtypes, and a lazy bit changes that graph
// too.
void add_lazy_bit_pairs(
    const std::string& overload,
    Place from,
    Place to,
    std::vector<Call>& calls) {
  constexpr std::array kDtypes{at::kFloat, at::kComplexFloat, at::kComplexHalf};
  for (auto dtype : kDtypes) {
    for (auto result : kDtypes) {
      for (const Layout& lazy : {Layout{.conj = true}, Layout{.neg = true}}) {
        Operand destination{result, {7}, {}, {}, to};
        Call& call = calls.emplace_back(transfer(
            overload, {dtype, {7}, lazy, {}, from}, destination, false));
        call.earlier = std::make_shared<const Call>(
            transfer(overload, {dtype, {7}, {}, {}, from}, destination, false));
      }
    }
  }
}

} // namespace

std::vector<Call> transfers_through(
    const std::string& overload,
    const Plan& plan) {
  std::vector<Call> calls;
  if (plan.level == Level::kSmoke ||
      (overload != "copy_" && overload != "_to_copy")) {
    return calls;
  }
  Rng rng(plan.seed, overload);
  const std::vector<Sizes> shapes{
      {},     {1},      {0},       {7},          {(1 << 16) + 1}, {3, 5},
      {1, 6}, {33, 65}, {2, 3, 5}, {2, 3, 4, 5}, {2, 3, 2, 4, 5}};
  for (auto [from, to] :
       {std::pair{Place::kHost, Place::kDevice},
        {Place::kDevice, Place::kHost},
        {Place::kDevice, Place::kDevice}}) {
    add_lazy_bit_pairs(overload, from, to, calls);
    for (const Sizes& sizes : shapes) {
      auto layouts = layouts_for(std::ssize(sizes), Breadth::kEveryDim);
      layouts.emplace_back();
      auto sources = dtypes_at(from);
      auto targets = dtypes_at(to);
      bool casts_too =
          plan.level == Level::kFull || c10::multiply_integers(sizes) < 4096;
      // A copy without a cast takes another route, so it gets rows of its own.
      for (bool casts : {false, true}) {
        if (casts && !casts_too) {
          continue;
        }
        std::vector<std::size_t> counts{
            sources.size(),
            casts ? targets.size() : 1,
            layouts.size(),
            overload == "copy_" ? layouts.size() : 1,
            3,
            2,
            overload == "copy_" ? kBroadcasts : 1};
        for (auto row : pairwise_rows(counts, rng)) {
          for (std::size_t i = 0; i < row.size(); ++i) {
            row[i] = row[i] == 0 ? rng.below(counts[i]) : row[i] - 1;
          }
          auto dtype = sources[row[0]];
          auto result = casts || c10::toRealValueType(dtype) == at::kDouble
              ? targets[row[1]]
              : dtype;
          Operand source{
              dtype, overload == "copy_" ? source_sizes(sizes, row[6]) : sizes,
              layouts[row[2]], values_for(dtype, result, row[4]), from};
          Operand destination{result, sizes, layouts[row[3]], {}, to};
          calls.push_back(transfer(overload, source, destination, row[5] == 1));
        }
      }
    }
  }
  return calls;
}

} // namespace mpsgate::engine
