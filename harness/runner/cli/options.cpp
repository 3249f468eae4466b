#include "harness/runner/cli/options.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "harness/core/setup.h"
#include "harness/runner/cli/names.h"

namespace mpsgate::runner {
namespace {

using NameList = std::vector<std::string>;

std::size_t index_of(
    const std::string& name,
    std::string_view noun,
    const NameList& known) {
  auto found = std::ranges::find(known, name);
  if (found == known.end()) {
    throw unknown_name(noun, name, known);
  }
  return found - known.begin();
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

void add_load_option(CLI::App& command, Setup& setup) {
  command
      .add_option(
          "--load", setup.libraries,
          "A shared library to open in each worker first")
      ->allow_extra_args(false)
      ->type_name("LIB");
}

void add_seed_option(CLI::App& command, Setup& setup) {
  auto take = [&setup](const std::string& typed) {
    if (!parse_number(typed, setup.plan.seed)) {
      throw SetupError(
          fmt::format("--seed takes a whole number from 0, not '{}'", typed));
    }
  };
  command
      .add_option_function<std::string>(
          "--seed", take, "Chooses the inputs and the mutations (default 0)")
      ->type_name("N");
}

void add_device_options(CLI::App& command, Setup& setup) {
  setup.device = kDefaultDevice;
  command
      .add_option(
          "--device", setup.device,
          "mps, sim, sim:m1, sim:m4, cuda, cpu, or a PrivateUse1 backend's "
          "name")
      ->capture_default_str()
      ->check([](const std::string& name) {
        return name.empty() ? "needs a name" : "";
      })
      ->type_name("D");
  add_load_option(command, setup);
  add_seed_option(command, setup);
  command
      .add_option(
          "--timeout", setup.timeout_seconds, "The time limit for one case")
      ->capture_default_str()
      ->check([](const std::string& typed) {
        auto seconds = std::strtod(typed.c_str(), nullptr);
        return seconds > 0 && seconds <= 1e6
            ? ""
            : "takes a number of seconds above 0";
      })
      ->type_name("SECONDS");
  add_list(
      command, "--allow",
      "Also run cases that are large (over 4 GiB), can hang a GPU, or use MPS "
      "from several threads: large,hang,threads",
      [&setup](const NameList& names) {
        for (const auto& name : names) {
          setup.allowed.push_back(
              static_cast<Hazard>(
                  1 +
                  index_of(
                      name, "hazard", {kHazards.begin(), kHazards.end()})));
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
  command
      .add_option(
          "--macos", setup.macos,
          "The macOS that the simulator poses as (default 15)")
      ->check(CLI::IsMember({"14", "15"}).description(""))
      ->type_name("14|15");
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
  command
      .add_option("--case", filters.cases, "Only this case; may be repeated")
      ->allow_extra_args(false)
      ->check(
          [](const std::string& id) { return id.empty() ? "needs an id" : ""; })
      ->type_name("ID");
  command
      .add_option_function<std::string>(
          "--level",
          [&setup](const std::string& name) {
            setup.plan.level =
                static_cast<Level>(index_of(name, "level", kLevels));
          },
          "smoke, quick (the default) or full")
      ->type_name("LEVEL");
  command
      .add_option_function<std::string>(
          "--shard",
          [&shard](const std::string& typed) { shard = parse_shard(typed); },
          "Only part I of N, counted from 1")
      ->type_name("I/N");
}

std::string level_name(Level level) {
  return kLevels.at(static_cast<std::size_t>(level));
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
