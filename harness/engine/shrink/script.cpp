#include "harness/engine/shrink/script.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include "harness/core/shard.h"
#include "harness/core/text.h"
#include "harness/engine/calls/case_id.h"
#include "harness/engine/check/silence.h"
#include "harness/engine/shrink/assertion.h"
#include "oracles/names.h"

namespace mpsgate::engine {
namespace {

using shrinking::Code;
using shrinking::Language;
using shrinking::Replay;
using shrinking::Test;

class Writer {
 public:
  Writer(const Call& call, const Outcome& outcome, std::uint64_t seed)
      : call_(call),
        outcome_(outcome),
        replay_(call, seed),
        focus_(shrinking::focus_on(outcome, replay_)) {
    if (call.earlier) {
      earlier_.emplace(*call.earlier, seed);
    }
  }

  std::string write(Language language, const std::string& device) const {
    Code code(language);
    auto id = to_id(call_);
    auto name = replaced(replaced(call_.op, "::", "."), ".", "");
    std::erase(name, '_');
    code.add(
        "import torch\n\n",
        "// {0}\n#include <ATen/ATen.h>\n#include <ATen/ScalarOps.h>\n"
        "#include <ATen/core/dispatch/Dispatcher.h>\n"
        "#include <gtest/gtest.h>\n#include <stdio.h>\n\n#include "
        "<cmath>\n#include <future>\n\n"
        "TEST(Conformance, {1}{2:08x}) {{",
        one_line(id), name, stable_hash(id) >> 32);
    code.indent(code.is_python() ? 0 : 1);
    auto tested = code.pick("\"{}\"", "at::Device(\"{}\")", device);
    if (earlier_) {
      write_function("earlier", *earlier_, code, [] {});
    }
    write_function("run", replay_, code, [&] { write_return(code); });
    if (earlier_) {
      code.add("earlier({})", "earlier({});", tested);
    }
    write_assertion({focus_, outcome_, replay_, tested}, code);
    code.indent(code.is_python() ? 0 : -1);
    code.add("", "}}");
    return code.text();
  }

 private:
  static void write_function(
      std::string_view name,
      const Replay& replay,
      Code& code,
      const std::function<void()>& write_end) {
    code.add("def {}(device):", "auto {} = [](at::Device device) {{", name);
    code.indent(1);
    replay.write(code);
    write_end();
    code.indent(-1);
    code.add("\n", "}};");
  }

  std::vector<std::string> facts(const Code& code) const {
    std::vector<std::string> facts;
    for (std::size_t i : focus_.results) {
      auto add = [&](auto python, auto cpp, const std::string& other = {}) {
        facts.push_back(code.pick(python, cpp, replay_.result(i, code), other));
      };
      if (outcome_.cause == "aliasing") {
        for (const auto& buffer : replay_.buffers()) {
          add("{}.untyped_storage().data_ptr() == "
              "{}.untyped_storage().data_ptr()",
              "{}.is_alias_of({})", buffer);
        }
      } else if (has_any_of(outcome_.detail, {"strides"})) {
        add("{}.stride()", "{}.strides()");
      } else if (has_any_of(outcome_.detail, {"storage offset"})) {
        add("{}.storage_offset()", "{}.storage_offset()");
      } else if (has_any_of(outcome_.detail, {"on the CPU"})) {
        bool wants_host = has_any_of(outcome_.detail, {"not on"});
        add(wants_host ? "{}.is_cpu"
                       : "{}.device.type == torch.device(device).type",
            wants_host ? "{}.is_cpu()" : "{}.device().type() == device.type()");
      } else {
        add("{0}.dtype, {0}.shape", "{0}.scalar_type(), {0}.sizes()");
      }
    }
    return facts;
  }

  std::vector<std::string> tensors(const Code& code) const {
    if (focus_.buffer) {
      return {replay_.buffer(*focus_.buffer)};
    }
    // -0.0 is close to 0.0, but 1 / -0.0 is not to 1 / 0.0.
    bool signs = outcome_.detail.ends_with("expected -0, got 0") ||
        outcome_.detail.ends_with("expected 0, got -0");
    std::vector<std::string> names;
    names.reserve(focus_.results.size());
    for (std::size_t i : focus_.results) {
      names.push_back(
          replay_.result(i, code) + (signs ? ".cpu().reciprocal()" : ""));
    }
    return names;
  }

  void write_return(Code& code) const {
    if (!replay_.expected()) {
      return code.add(
          "torch.zeros(1, device=device).cpu()  # waits for the call",
          "at::zeros({{1}}, device).cpu(); // waits for the call");
    }
    // A result that secretly shares an input's memory changes it now.
    const auto& expected = replay_.expected()->results;
    if (outcome_.cause == "input changed" && !focus_.results.empty() &&
        !expected[focus_.results[0]].shares) {
      code.add(
          "{}.detach().zero_()", "{}.detach().zero_();",
          replay_.result(focus_.results[0], code));
    }
    bool as_text = focus_.test == Test::kFacts;
    code.add(
        "return [{}]",
        as_text ? "return c10::str({});"
                : "return std::vector<at::Tensor>{{{}}};",
        fmt::to_string(fmt::join(as_text ? facts(code) : tensors(code), ", ")));
  }

  const Call& call_;
  const Outcome& outcome_;
  Replay replay_;
  std::optional<Replay> earlier_;
  shrinking::Focus focus_;
};

} // namespace

Scripts scripts_for(
    const Call& call,
    const Outcome& outcome,
    const std::string& device,
    std::uint64_t seed) {
  Silence silence;
  Writer writer(call, outcome, seed);
  return {
      writer.write(Language::kPython, device),
      writer.write(Language::kCpp, device)};
}

} // namespace mpsgate::engine
