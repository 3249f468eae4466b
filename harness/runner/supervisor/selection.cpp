#include "harness/runner/supervisor/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "harness/core/setup.h"

namespace mpsgate::runner {
namespace {

// The suites written in Python, named here so that a run without them need not
// start Python.
const std::vector<SuiteFacts> kPythonSuites{
    {"inductor", "the Metal code that torch.compile generates"}};
const std::vector<std::string> kSuitesWithPythonGroups{"aliasing"};

class Selector {
 public:
  Selector(const Filters& filters, Pool& pool)
      : filters_(filters), pool_(pool) {}

  Selection select() {
    find_suites();
    if (filters_.cases.empty()) {
      add_groups();
    }
    for (const auto& id : filters_.cases) {
      add_case(id);
    }
    require_known_ops();
    require_a_match();
    // Python's first: they are slow, and each job then changes host only once.
    std::ranges::stable_sort(groups_, std::greater{}, &Group::host);

    Selection selection{
        .groups = std::move(groups_), .left_out = std::move(left_out_)};
    for (const auto& [name, suite] : suites_) {
      selection.suites.push_back({name, suite.not_run});
    }
    return selection;
  }

 private:
  struct Entry {
    Host host = Host::kNative;
    bool groups_are_ops = false;
    std::string not_run = "not selected";
  };

  void add_suites(const std::vector<SuiteFacts>& suites, Host host) {
    for (const auto& suite : suites) {
      suites_.emplace(suite.name, Entry{host, suite.groups_are_ops});
    }
  }

  void find_suites() {
    add_suites(pool_.idle(Host::kNative).suites(), Host::kNative);
    add_suites(kPythonSuites, Host::kPython);
    for (const auto& name : filters_.suites) {
      if (is_calls_file(name)) {
        add_suites({{.name = name, .groups_are_ops = true}}, Host::kNative);
      }
      if (!suites_.contains(name) && python_problem().empty()) {
        add_suites(pool_.idle(Host::kPython).suites(), Host::kPython);
      }
      if (!suites_.contains(name)) {
        throw unknown_name("suite", name, suite_names());
      }
    }
  }

  bool is_asked(const std::string& name) const {
    if (!filters_.suites.empty()) {
      return contains(filters_.suites, name);
    }
    // Starting Python would triple the time of a run of one op.
    return suites_.at(name).host == Host::kNative || filters_.ops.empty();
  }

  std::vector<std::string> suite_names() const {
    std::vector<std::string> names;
    names.reserve(suites_.size());
    for (const auto& [name, suite] : suites_) {
      names.push_back(name);
    }
    return names;
  }

  void add_groups() {
    for (auto& [name, suite] : suites_) {
      if (is_asked(name) && suite.host == Host::kNative) {
        add_groups_of(name, Host::kNative);
      }
      if (is_asked(name) &&
          (suite.host == Host::kPython || has_python_groups(name))) {
        add_python_groups_of(name);
      }
    }
  }

  bool has_python_groups(const std::string& name) const {
    return filters_.ops.empty() && contains(kSuitesWithPythonGroups, name);
  }

  // A Python worker has the native groups too, and leaves them to the others.
  void add_groups_of(const std::string& name, Host host) {
    auto& suite = suites_.at(name);
    for (auto& group : pool_.idle(host).ask(Question::kGroups, name)) {
      bool wanted = !suite.groups_are_ops || filters_.ops.empty() ||
          contains(filters_.ops, group);
      Source source{name, std::move(group), {}};
      if (wanted && (host == Host::kNative || !has_group(source))) {
        groups_.push_back({std::move(source), host});
        suite.not_run.clear();
      }
    }
  }

  bool has_group(const Source& source) const {
    return std::ranges::find(groups_, source, &Group::source) != groups_.end();
  }

  // A plain CMake build has no Python package. Its other suites still run.
  void add_python_groups_of(const std::string& name) {
    auto& suite = suites_.at(name);
    if (python_problem().empty()) {
      add_groups_of(name, Host::kPython);
    } else if (suite.host == Host::kNative) {
      left_out_.push_back(
          {.suite = name,
           .id = name + "/python/*",
           .outcome = Outcome::skip("needs Python", python_problem())});
    } else if (filters_.suites.empty()) {
      suite.not_run = python_problem();
    } else {
      throw SetupError(fmt::format("{} {}", name, python_problem()));
    }
  }

  // Why no Python worker starts; empty if one does.
  const std::string& python_problem() {
    if (!python_problem_) {
      try {
        pool_.idle(Host::kPython).suites();
        python_problem_.emplace();
      } catch (const std::runtime_error& error) {
        python_problem_ = fmt::format("needs Python: {}", error.what());
      }
    }
    return *python_problem_;
  }

  void add_case(const std::string& id) {
    auto prefix = id.substr(0, id.find('/'));
    auto host =
        suites_.contains(prefix) ? suites_.at(prefix).host : Host::kNative;
    auto listing = pool_.idle(host).list({.id = id});
    if (listing.suite.empty() && host == Host::kNative &&
        python_problem().empty()) {
      host = Host::kPython;
      add_suites(pool_.idle(host).suites(), host);
      listing = pool_.idle(host).list({.id = id});
    }
    if (listing.suite.empty()) {
      throw SetupError(
          fmt::format(
              "no case has the id '{}'; `mpsgate list cases` names them all",
              id));
    }
    if (is_asked(listing.suite) && !listing.ids.empty()) {
      // Two spellings of one id are one case.
      Source source{.suite = listing.suite, .id = listing.ids.front()};
      if (!has_group(source)) {
        groups_.push_back({source, host});
      }
      suites_.at(listing.suite).not_run.clear();
    }
  }

  void require_known_ops() {
    std::set<std::string> unknown(filters_.ops.begin(), filters_.ops.end());
    for (const auto& group : groups_) {
      if (suites_.at(group.source.suite).groups_are_ops) {
        unknown.erase(group.source.group);
      }
    }
    std::set<std::string> known;
    for (const auto& [name, suite] : suites_) {
      if (is_asked(name) && !unknown.empty()) {
        for (auto& op : pool_.idle(suite.host).ask(Question::kOps, name)) {
          unknown.erase(op);
          known.insert(std::move(op));
        }
      }
    }
    if (!unknown.empty()) {
      auto error = unknown_name(
          "op", *unknown.begin(), {known.begin(), known.end()},
          "`mpsgate list ops` names them all");
      throw filters_.suites.empty()
          ? error
          : SetupError(fmt::format("in the selected suites, {}", error.what()));
    }
  }

  void require_a_match() {
    for (const auto& [source, host] : groups_) {
      try {
        if (!pool_.idle(host).list(source).ids.empty()) {
          return;
        }
      } catch (const std::runtime_error&) {
        return; // the run will show this group as broken
      }
    }
    throw SetupError(
        filters_.ops.empty()
            ? "no case matches these filters"
            : "no case matches these filters; an op that is reached through "
              "another has none of its own, and `mpsgate list ops` names the "
              "one to ask for");
  }

  const Filters& filters_;
  Pool& pool_;
  std::map<std::string, Entry> suites_;
  std::vector<Group> groups_;
  std::vector<CaseResult> left_out_;
  std::optional<std::string> python_problem_;
};

} // namespace

Selection select(const Filters& filters, Pool& pool) {
  return Selector(filters, pool).select();
}

std::vector<SuiteFacts> known_suites(Worker& native) {
  auto suites = native.suites();
  suites.insert(suites.end(), kPythonSuites.begin(), kPythonSuites.end());
  std::ranges::sort(suites, {}, &SuiteFacts::name);
  return suites;
}

} // namespace mpsgate::runner
