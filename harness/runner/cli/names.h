#pragma once

#include <charconv>
#include <string>
#include <string_view>

#include "reports/manifest.h"

// Names and numbers as people type them. A bad one throws SetupError.
namespace mpsgate::runner {

// `add` for `add_`, `aten::add.Tensor` and `torch.ops.aten.add.default`.
std::string op_name(std::string_view typed);

// `float16` for `half`, `f16` and `torch.float16`.
std::string dtype_name(std::string_view typed);

// "2/4"
Shard parse_shard(std::string_view typed);

// False unless the whole text is a number that fits.
template <class Integer>
bool parse_number(std::string_view text, Integer& number) {
  auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

} // namespace mpsgate::runner
