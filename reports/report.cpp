#include "reports/report.h"

#include <fcntl.h>

#include <fmt/format.h>

#include <cstdlib>
#include <ostream>

#include "harness/core/text.h"
#include "reports/formats/formats.h"
#include "reports/messages.h"
#include "reports/runs/run_folder.h"

namespace mpsgate::reports {
namespace {

void write_for_github(
    const Gate& gate,
    const std::filesystem::path& out,
    std::ostream& terminal) {
  replace_file(out / kCommentFile, to_markdown(gate, kCommentBytes));
  const char* summary = std::getenv("GITHUB_STEP_SUMMARY");
  if (summary != nullptr && *summary != '\0') {
    File(summary, O_WRONLY | O_CREAT | O_APPEND)
        .write(to_markdown(gate, kSummaryBytes));
  }
  terminal << to_annotations(gate);
}

std::vector<Run> runs_to_report(
    const ReportOptions& options,
    const Config& config) {
  if (options.own_run) {
    return {{options.out, read_manifest(options.out)}};
  }
  // With declared runners, finding no run is no error: they show as MISSING.
  return config.runners.empty() ? require_runs(options.folders)
                                : find_runs(options.folders);
}

void compare_with(const std::filesystem::path& against, Gate& gate) {
  const auto earlier = tally_cases(merge_runs(require_runs({against})), {});
  gate.changes = find_changes(gate.tally, earlier);
  for (const auto& problem : earlier.problems) {
    gate.notes.push_back("In the earlier run, " + problem);
  }
  std::map<std::string, std::uint64_t> lost;
  for (const auto& [change, count] : *gate.changes) {
    if (change.fails_gate) {
      lost[change.op.empty() ? change.suite : change.op] += count.cases;
    }
  }
  if (!lost.empty()) {
    gate.problems.push_back(
        "cases that passed in the earlier run are now unverified: " +
        commonest(lost));
  }
}

void note_commits(const std::string& here, Gate& gate) {
  std::set<std::string> commits;
  for (const auto& runner : gate.tally.runners) {
    for (const auto& run : runner.runs) {
      commits.insert(run.manifest.commit);
    }
  }
  commits.erase("");
  for (const auto& commit : commits) {
    const auto elsewhere = here.empty() || here == commit
        ? ""
        : fmt::format(", and this folder is at {:.12}", here);
    add_line(
        gate.notes, "The results are of commit {:.12}{}.", commit, elsewhere);
  }
}

} // namespace

void check_report_inputs(const ReportOptions& options) {
  load_known(load_config(options.config).known_failures);
  if (options.against.empty()) {
    return;
  }
  for (const auto& run : require_runs({options.against})) {
    std::error_code absent;
    if (std::filesystem::equivalent(run.folder, options.out, absent)) {
      throw std::runtime_error(
          "this run would replace the one given to --against; choose another "
          "folder with --out");
    }
  }
}

int write_reports(const ReportOptions& options, std::ostream& terminal) {
  const auto config = load_config(options.config);
  const auto known = options.strict ? std::vector<KnownFailure>{}
                                    : load_known(config.known_failures);
  auto merged = merge_runs(runs_to_report(options, config), !options.own_run);
  auto gate =
      judge(tally_cases(std::move(merged), known), config, options.own_run);
  note_commits(options.commit, gate);
  if (!options.against.empty()) {
    compare_with(options.against, gate);
  }

  const auto& out = options.out;
  create_folder(out);
  replace_file(out / kResultsFile, to_results_json(gate));
  replace_file(out / kTablesFile, to_markdown(gate, kSummaryBytes));
  replace_file(out / kJunitFile, to_junit(gate));
  replace_file(out / kPageFile, to_html(gate));
  if (options.github) {
    write_for_github(gate, out, terminal);
  }
  print_report(gate, options, terminal);
  return row_of(gate.status()).exit_status;
}

} // namespace mpsgate::reports
