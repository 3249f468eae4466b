#include "harness/engine/worker/shrinking.h"

#include "harness/engine/calls/case_id.h"
#include "harness/engine/shrink/script.h"
#include "harness/engine/shrink/shrink.h"
#include "harness/engine/shrink/source.h"

namespace mpsgate::engine {

void serve_shrinking(
    const ShrinkCase& request,
    std::uint64_t seed,
    Channel& channel) {
  Call call = parse_id(request.id);
  auto ask_supervisor = [&](const Call& candidate) {
    channel.send(ShrinkStep{.id = to_id(candidate)});
    return std::get<Answered>(channel.receive()).answer;
  };
  auto shrunk = shrink(call, target_of(call.op), ask_supervisor, seed);
  channel.send(ShrinkStep{to_id(shrunk.call), shrunk.needs, true});
}

void serve_scripts(
    const WriteScripts& request,
    std::uint64_t seed,
    Channel& channel) {
  try {
    auto scripts = scripts_for(
        parse_id(request.id), request.outcome, request.device, seed);
    channel.send(Written{std::move(scripts.python), std::move(scripts.gtest)});
  } catch (const shrinking::NoScript& reason) {
    channel.send(Written{.omitted = reason.what()});
  }
}

} // namespace mpsgate::engine
