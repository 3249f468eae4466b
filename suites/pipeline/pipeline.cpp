#include "suites/pipeline/groups.h"

namespace mpsgate::suites::pipeline {
namespace {

const bool kRegistered = register_metal_suite(
    "pipeline",
    "errors in building Metal pipelines, and the cache that holds them",
    {{"errors", error_cases}, {"indexing", indexing_cases}});

} // namespace
} // namespace mpsgate::suites::pipeline
