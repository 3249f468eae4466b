#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "harness/core/result.h"
#include "harness/core/setup.h"

// What the supervisor and a worker say to each other. Both are from one build,
// so the encoding has no version. A new message or field needs no more code:
// these are aggregates, whose fields Boost.PFR hands to cereal.
namespace mpsgate::core {

// Where cases come from: a whole group, or one case if `id` is set. With an id,
// the suite and the group are optional and only speed up the search.
struct Source {
  std::string suite;
  std::string group;
  std::string id;

  bool operator==(const Source&) const = default;
};

struct SuiteFacts {
  std::string name;
  std::string summary;
  bool groups_are_ops = false;
};

// Requests, each with the replies that it gets. Any of them can get Refused.
// The first is a Setup, which gets Loaded and then Opened.

enum class Question : std::uint8_t {
  kGroups,
  kOps, // of the suite's cases, before any filter
  kDescription, // one text, from Suite::describe
  kFaults, // one text, in JSON; of no suite
};
struct Ask { // Names
  Question question = Question::kGroups;
  std::string suite;
};
struct ListCases { // Listing
  Source source;
};
struct SwitchFaults { // Names: none
  std::vector<std::string> faults; // in place of those that are on
};
struct RunListed { // Started and Finished for each case, then Done
  std::vector<std::uint32_t> indices; // into the last Listing
  bool in_batches = false; // allows InBatch between the cases
};
struct Proceed {}; // answers a reply that has `printed` set
struct ShrinkCase { // ShrinkStep
  std::string id;
};
struct Answered { // answers a ShrinkStep that is not the last, and gets another
  Answer answer = Answer::kStop;
};
struct WriteScripts { // Written
  std::string id;
  Outcome outcome;
  std::string device; // torch's name for it
};

using Request = std::variant<
    Setup,
    Ask,
    ListCases,
    SwitchFaults,
    RunListed,
    Proceed,
    ShrinkCase,
    Answered,
    WriteScripts>;

struct Loaded {
  std::vector<SuiteFacts> suites;
};
struct Opened {
  Runner runner;
  std::string unavailable; // why the device does not work; empty if it does
};
struct Refused {
  std::string reason;
};
struct Names {
  std::vector<std::string> names;
};
// The cases that pass the Setup's filters.
struct Listing {
  std::string suite;
  std::vector<std::string> ids;
};
struct Started {
  std::string id;
  std::string op;
  std::string dtype;
};
struct Finished {
  Outcome outcome;
  // The case wrote to stderr. The worker waits while the supervisor reads that,
  // so the text cannot be mistaken for the next case's.
  bool printed = false;
};
// The worker is busy with a batch, so a crash now cannot be pinned on one case.
struct InBatch {
  std::uint32_t touched = 0; // how many of the request's cases, from its start
  std::optional<Outcome> error; // what the device raised; Done follows
  bool printed = false; // as in Finished
};
struct Done {
  // The worker has grown too large or its device has broken. It may have
  // stopped before the end of the request.
  bool worn_out = false;
};
struct ShrinkStep {
  std::string id; // a candidate to run, or in the last step the shrunk case
  std::string needs;
  bool is_last = false;
};
struct Written {
  std::string python;
  std::string gtest;
  std::string omitted; // why there are no scripts
};

using Reply = std::variant<
    Loaded,
    Opened,
    Refused,
    Names,
    Listing,
    Started,
    Finished,
    InBatch,
    Done,
    ShrinkStep,
    Written>;

// These replace the contents of `bytes`, whose storage callers reuse.
void encode(const Request& request, std::string& bytes);
void encode(const Reply& reply, std::string& bytes);

// Both throw std::out_of_range for bytes that `encode` did not write.
Request decode_request(std::string_view bytes);
Reply decode_reply(std::string_view bytes);

} // namespace mpsgate::core
