#pragma once

#include <ATen/ATen.h>

#include <functional>
#include <string>
#include <vector>

#include "fixtures/faults/conditions.h"
#include "fixtures/faults/effects.h"
#include "harness/engine/suite.h"

namespace mpsgate::suites::regressions {

// The catalogue's files read better without a prefix on every word.
using namespace faults;
using at::Tensor;
using faults::Defect;

// How the red run must fail.
struct RedOutcome {
  std::string cause = "values"; // an Outcome's cause
  std::string text; // part of its detail
};

// One public bug. docs/architecture.md shows how to add one.
struct Regression {
  std::string issue; // "pytorch#163721", "huggingface/kernels#307"
  std::string summary;
  std::vector<std::string> also; // other threads about the same bug
  std::string releases; // those affected, where known
  std::string chips;
  // Each survey took reports that the op suite had not been written for, to measure how many it
  // catches. 0 for a report from none of them.
  int survey = 0;

  // What shows the bug is one of these three: a case id, with the right value
  // of its first result where that is short; a function; another suite's case.
  std::string call;
  std::vector<double> right;
  std::function<Outcome(const Context&)> run;
  std::string shown_by;
  Hazard hazard = Hazard::kNone;

  // A case id just outside the report's condition. It must pass under the
  // fault, since a fault that breaks every call proves nothing.
  std::string control;
  RedOutcome symptom;

  // The red run comes from a fault that models the report, which is named after the issue, or from
  // the broken twin of `shown_by`: that case's id with "/broken-twin".
  std::vector<Defect> fault;
  std::string twin_chip; // "m1", where only that simulated chip shows the twin red
  std::string red_release; // a torch release that has the bug, on the simulator too

  // Why the report has no regression, or no red run.
  std::string omitted;
};

// Returns true, so that a file can call it in a static initializer.
bool add(std::string_view mechanism, std::vector<Regression> regressions);

// Passes if the tensor's elements, in order, are `right` to four digits.
Outcome expect(const Tensor& actual, const std::vector<double>& right);

inline RedOutcome aborted(std::string text) {
  return {"SIGABRT", std::move(text)};
}

inline RedOutcome raised(std::string text) {
  return {"error", std::move(text)};
}

inline RedOutcome got(const std::string& values) {
  return {"values", "got " + values};
}

} // namespace mpsgate::suites::regressions
