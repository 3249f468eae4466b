#pragma once

#include <array>
#include <string_view>

// The words of a case id, in the order of each enum. The default has none.
namespace mpsgate::engine::id_words {

inline constexpr std::array<std::string_view, 10> kArrangements{
    "",       "transposed", "reversed", "channels_last", "stepped",
    "sliced", "expanded",   "strides",  "channel_slice", "window"};
inline constexpr std::array<std::string_view, 12> kPatterns{
    "",    "",      "distinct", "sorted", "ties",   "nan",
    "inf", "zeros", "extremes", "wide",   "halves", "definite"};
inline constexpr std::array<std::string_view, 3> kPlaces{"", "host", "number"};
inline constexpr std::array<std::string_view, 6> kVariants{
    "", "inplace", "clone", "out", "resized", "grad"};
inline constexpr std::array<std::string_view, 7> kHistories{
    "", "repeated", "chained", "dirty", "threads", "leak", "freed"};

// The arrangements whose word is followed by a dim.
constexpr bool takes_dim(std::string_view word) {
  return word == "transposed" || word == "stepped" || word == "sliced" ||
      word == "expanded";
}

} // namespace mpsgate::engine::id_words
