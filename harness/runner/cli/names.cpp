#include "harness/runner/cli/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "harness/core/setup.h"
#include "harness/core/shard.h"
#include "harness/core/text.h"

namespace mpsgate::runner {
namespace {

const std::map<std::string, std::vector<std::string_view>> kDtypes{
    {"bool", {}},
    {"uint8", {"u8", "byte"}},
    {"uint16", {"u16"}},
    {"uint32", {"u32"}},
    {"uint64", {"u64"}},
    {"int8", {"i8", "char"}},
    {"int16", {"i16", "short"}},
    {"int32", {"i32", "int"}},
    {"int64", {"i64", "long"}},
    {"bfloat16", {"bf16"}},
    {"float16", {"f16", "fp16", "half"}},
    {"float32", {"f32", "fp32", "float"}},
    {"float64", {"f64", "fp64", "double"}},
    {"complex32", {"c32", "chalf"}},
    {"complex64", {"c64", "cfloat"}},
    {"complex128", {"c128", "cdouble"}},
};

void drop_prefix(std::string_view& text, std::string_view prefix) {
  if (text.starts_with(prefix)) {
    text.remove_prefix(prefix.size());
  }
}

} // namespace

std::string op_name(std::string_view typed) {
  for (const char* prefix :
       {"torch.", "ops.", "aten.", "aten::", "Tensor.", "nn.functional.",
        "F."}) {
    drop_prefix(typed, prefix);
  }
  std::string name(typed);
  for (std::string_view module : {"linalg.", "special.", "fft."}) {
    if (name.starts_with(module)) {
      name[module.size() - 1] = '_';
    }
  }
  return op_base_name(name);
}

std::string dtype_name(std::string_view typed) {
  drop_prefix(typed, "torch.");
  std::vector<std::string> known;
  for (const auto& [name, aliases] : kDtypes) {
    if (typed == name || std::ranges::count(aliases, typed) > 0) {
      return name;
    }
    known.push_back(name);
  }
  throw unknown_name("dtype", typed, known);
}

Shard parse_shard(std::string_view typed) {
  Shard shard;
  auto slash = typed.find('/');
  if (slash == std::string_view::npos ||
      !parse_number(typed.substr(0, slash), shard.index) ||
      !parse_number(typed.substr(slash + 1), shard.count) || !is_valid(shard)) {
    throw SetupError(
        fmt::format(
            "--shard takes I/N, with I from 1 to N and N up to {}, not '{}'",
            kMaxShards, typed));
  }
  return shard;
}

} // namespace mpsgate::runner
