#include "harness/runner/cli/options.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "harness/core/text.h"

namespace mpsgate::runner {
namespace {

using NameList = std::vector<std::string>;

std::size_t
index_of(const std::string& name, std::string_view noun, const auto& known) {
  auto found = std::ranges::find(known, name);
  if (found == known.end()) {
    throw unknown_name(noun, name, {known.begin(), known.end()});
  }
  return found - known.begin();
}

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

// `add` for `add_`, `aten::add.Tensor` and `torch.ops.aten.add.default`.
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

// `float16` for `half`, `f16` and `torch.float16`.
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

// False unless the whole text is a number that fits.
template <class Integer>
bool parse_number(std::string_view text, Integer& number) {
  auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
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

void add_seconds(
    CLI::App& command,
    const char* option,
    double& seconds,
    const char* help,
    bool takes_zero) {
  auto check = [takes_zero](const std::string& typed) {
    auto given = std::strtod(typed.c_str(), nullptr);
    if ((given > 0 || (takes_zero && given == 0)) && given <= 1e6) {
      return "";
    }
    return takes_zero ? "takes a number of seconds"
                      : "takes a number of seconds above 0";
  };
  add_value(command, option, "SECONDS", seconds, help)
      ->capture_default_str()
      ->check(check);
}

// A,B or a repeated option. `take` gets the names sorted, each once.
CLI::Option* add_list(
    CLI::App& command,
    const std::string& option,
    const std::string& help,
    const std::function<void(NameList)>& take,
    std::string (*normalise)(std::string_view) = nullptr) {
  auto clean = [=](const NameList& typed) {
    std::set<std::string> names;
    for (const auto& word : typed) {
      if (auto name = CLI::detail::trim_copy(word); !name.empty()) {
        names.insert(normalise == nullptr ? name : normalise(name));
      }
    }
    // An unset shell variable must not select everything.
    if (names.empty()) {
      throw SetupError(option + " needs at least one name");
    }
    take({names.begin(), names.end()});
  };
  return command.add_option_function<NameList>(option, clean, help)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("A,B");
}

} // namespace

CLI::Validator needs(const std::string& what) {
  return {
      [what](const std::string& typed) {
        return typed.empty() ? "needs " + what : "";
      },
      ""};
}

void add_shrink_option(CLI::App& command, double& seconds) {
  add_seconds(
      command, "--shrink", seconds, "The time for shrinking; 0 turns it off",
      true);
}

void add_load_option(CLI::App& command, Setup& setup) {
  add_value(
      command, "--load", "LIB", setup.libraries,
      "A shared library to open in each worker first")
      ->allow_extra_args(false);
}

void add_seed_option(CLI::App& command, Setup& setup) {
  auto take = [&setup](const std::string& typed) {
    if (!parse_number(typed, setup.plan.seed)) {
      throw SetupError(
          fmt::format("--seed takes a whole number from 0, not '{}'", typed));
    }
  };
  add_value(
      command, "--seed", "N", take,
      "Chooses the inputs and the mutations (default 0)");
}

void add_device_options(CLI::App& command, Setup& setup) {
  setup.device = kDefaultDevice;
  add_value(
      command, "--device", "D", setup.device,
      "mps, sim, sim:m1, sim:m4, cuda, cpu, or a PrivateUse1 backend's "
      "name")
      ->capture_default_str()
      ->check(needs("a name"));
  add_load_option(command, setup);
  add_seed_option(command, setup);
  add_seconds(
      command, "--timeout", setup.timeout_seconds,
      "The time limit for one case", false);
  add_list(
      command, "--allow",
      "Also run cases that are large (over 4 GiB), can hang a GPU, or use MPS "
      "from several threads: large,hang,threads",
      [&setup](const NameList& names) {
        for (const auto& name : names) {
          setup.allowed.push_back(
              static_cast<Hazard>(1 + index_of(name, "hazard", kHazards)));
        }
      });
  add_list(
      command, "--fault",
      "Inject these faults above the device; such a run verifies no hardware",
      [&setup](NameList names) { setup.faults = std::move(names); });
  command.add_flag(
      "--invalid-calls,!--no-invalid-calls", setup.send_invalid_calls,
      "Send the device the calls that the CPU refuses (default: yes, except on "
      "mps and cuda)");
  command.add_flag(
      "--validate-metal", setup.validate_metal,
      "On a Mac, turn on Metal's API and shader validation");
  add_value(
      command, "--macos", "14|15", setup.macos,
      "The macOS that the simulator poses as (default 15)")
      ->check(CLI::IsMember({"14", "15"}).description(""));
  command.parse_complete_callback([&setup] {
    if (is_simulator(setup.device)) {
      return;
    }
    if (!setup.macos.empty() || std::getenv("MPSGATE_SOURCE") != nullptr) {
      throw SetupError(
          fmt::format(
              "{} is for the simulator, not for --device {}",
              setup.macos.empty() ? "--source" : "--macos", setup.device));
    }
  });
}

void add_filter_options(
    CLI::App& command,
    Filters& filters,
    Shard& shard,
    Setup& setup) {
  add_list(
      command, "--suite", "Only these suites, or .calls files",
      [&filters](NameList names) { filters.suites = std::move(names); });
  add_list(
      command, "--op",
      "Only these aten ops; add covers add_ and every overload",
      [&](NameList names) { setup.ops = filters.ops = std::move(names); },
      op_name);
  add_list(
      command, "--dtype", "Only these dtypes",
      [&](NameList names) { setup.dtypes = filters.dtypes = std::move(names); },
      dtype_name);
  add_value(
      command, "--case", "ID", filters.cases, "Only this case; may be repeated")
      ->allow_extra_args(false)
      ->check(needs("an id"));
  add_value(
      command, "--level", "LEVEL",
      [&setup](const std::string& name) {
        setup.plan.level = static_cast<Level>(index_of(name, "level", kLevels));
      },
      "smoke, quick (the default) or full");
  add_value(
      command, "--shard", "I/N",
      [&shard](const std::string& typed) { shard = parse_shard(typed); },
      "Only part I of N, counted from 1");
}

std::vector<std::string> rerun_words(const Setup& setup) {
  // The launcher says how it was called, since that chooses the torch.
  const char* launcher = std::getenv("MPSGATE_COMMAND");
  NameList words =
      CLI::detail::split(launcher == nullptr ? "mpsgate" : launcher, '\n');
  words.insert(words.end(), {"run", "--device", setup.device});
  auto add = [&](const char* option, const auto& value) {
    words.insert(words.end(), {option, fmt::format("{}", value)});
  };
  for (const auto& library : setup.libraries) {
    add("--load", library);
  }
  if (!setup.faults.empty()) {
    add("--fault", fmt::format("{}", fmt::join(setup.faults, ",")));
  }
  if (!setup.macos.empty()) {
    add("--macos", setup.macos);
  }
  if (setup.plan.seed != 0) {
    add("--seed", setup.plan.seed);
  }
  if (setup.timeout_seconds != Setup().timeout_seconds) {
    add("--timeout", setup.timeout_seconds);
  }
  for (auto hazard : setup.allowed) {
    add("--allow", kHazards.at(static_cast<std::size_t>(hazard) - 1));
  }
  if (setup.send_invalid_calls) {
    words.emplace_back(
        *setup.send_invalid_calls ? "--invalid-calls" : "--no-invalid-calls");
  }
  if (setup.validate_metal) {
    words.emplace_back("--validate-metal");
  }
  return words;
}

} // namespace mpsgate::runner
