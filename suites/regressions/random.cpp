// Samplers that leave their support.

#include <atomic>

#include "suites/regressions/regression.h"

namespace mpsgate::suites::regressions {
namespace {

// Counts draws across calls, of which every `period`th is bad.
struct BadDraws {
  std::int64_t period;
  std::atomic<std::int64_t> drawn = 0;

  // Which of the next `count` draws is bad, if any.
  std::optional<std::int64_t> among(std::int64_t count) {
    auto next = period - 1 - drawn.fetch_add(count) % period;
    return next < count ? std::optional(next) : std::nullopt;
  }
};

BadDraws zero_draws{1 << 25}; // the report measures three in 10^8
BadDraws nan_draws{1 << 23}; // the report sees the first after about eight million

Effect emits(double value, BadDraws& draws) {
  return [value, &draws](Invocation& call) {
    if (auto position = draws.among(call.result().numel())) {
      call.result().view(-1)[*position] = value;
    }
  };
}

// multinomial takes the largest of probability over an exponential draw.
void choose_bad_draw(Invocation& call) {
  auto categories = call.input().size(-1);
  if (auto position = zero_draws.among(call.input().numel())) {
    call.result().select(-1, 0).view(-1)[*position / categories] = *position % categories;
  }
}

Outcome draw_from_empty_tail(const Context& context) {
  auto weights = at::zeros({152000}, context.device);
  weights.slice(0, 0, 10).fill_(1);
  for (int draw = 0; draw < 250; ++draw) {
    auto index = weights.multinomial(1).item<std::int64_t>();
    if (index >= 10) {
      return Outcome::fail("values", c10::str("drew index ", index, ", whose probability is zero"));
    }
  }
  return Outcome::pass();
}

bool is_certain(const Invocation& call) {
  auto chance = call.has("p") ? call.argument("p") : call.argument("self");
  return chance.isTensor() && chance.toTensor().eq(1).all().item<bool>();
}

// Normal numbers that owe nothing to the device's generator.
void draw_with_seed(Invocation& call, std::uint64_t seed) {
  auto generator = at::detail::createCPUGenerator(seed);
  auto mean = call.argument("mean").toDouble();
  auto spread = call.argument("std").toDouble();
  call.overwrite(at::empty(call.result().sizes()).normal_(mean, spread, generator));
}

Outcome samples_differ(const Context& context) {
  auto samples = at::randn({2, 1, 4, 4, 4}, context.device).cpu();
  return samples[0].equal(samples[1]) ? Outcome::fail("values", "both samples are the same")
                                      : Outcome::pass();
}

// Sorting by random keys that are only ever 0 or 1 leaves two ascending runs.
void sort_by_one_bit(Invocation& call) {
  call.overwrite(call.result().remainder(2).argsort(/*stable=*/true, 0));
}

Outcome permutation_is_shuffled(const Context& context) {
  auto order = at::randperm(1000, at::device(context.device).dtype(at::kLong)).cpu();
  auto descents = order.diff().lt(0).sum().item<std::int64_t>();
  return descents < 400
      ? Outcome::fail("values", c10::str(descents, " descents, where about 500 are due"))
      : Outcome::pass();
}

const bool added_random = add(
    "random numbers",
    {
        {.issue = "pytorch#192577",
         .summary =
             "the exponential sampler rarely gives -0, and multinomial then picks an index of probability zero",
         .releases = "2.13.0",
         .chips = "M1 Pro",
         .run = draw_from_empty_tail,
         .control = "multinomial(self=f32[4]{1,1,0,0},num_samples=1)",
         .symptom = {"values", "probability is zero"},
         .fault = {{{"exponential"}, always(), emits(-0.0, zero_draws)},
                   {{"multinomial"}, !flag("replacement"), choose_bad_draw}}},
        {.issue = "pytorch#85611",
         .summary = "bernoulli gives zeros for probabilities of 1",
         .releases = "1.12.1, on macOS 13",
         .call = "bernoulli(self=f32[2,2]{1})",
         .right = {1, 1, 1, 1},
         .control = "bernoulli(self=f32[2,2]{0})",
         .symptom = got("[0, 0, 0, 0]"),
         .fault = {{{"bernoulli"}, is_certain, gives(0)}}},
        {.issue = "pytorch#78009",
         .summary = "normal and randn give the same numbers on every call",
         .also = {"pytorch#78110"},
         .releases = "1.12 dev",
         .survey = 3,
         .call = "normal_(self=f32[1000])",
         .control = "uniform_(self=f32[1000])",
         .symptom = {"seeding"},
         .fault = {{{"normal"}, always(), [](Invocation& call) { draw_with_seed(call, 1); }}}},
        {.issue = "pytorch#147624",
         .summary = "random tensors of rank 5 or more repeat along their first dim",
         .also = {"pytorch#147740"},
         .releases = "2.5.1",
         .survey = 3,
         .run = samples_differ,
         .control = "normal_(self=f32[2,8,8,8])",
         .symptom = {"values", "the same"},
         .fault = {{{"normal", "uniform"},
                    destination([](const Tensor& to) { return to.dim() > 4; }),
                    changes([](const Tensor& result) { return result[0].clone(); })}}},
        {.issue = "pytorch#104170",
         .summary = "randperm sorts by random keys of a single bit, and hardly shuffles",
         .survey = 3,
         .run = permutation_is_shuffled,
         .control = "randperm(n=1,device=tested)",
         .symptom = {"values", "descents"},
         .fault = {{{"randperm"}, always(), sort_by_one_bit}}},
        {.issue = "pytorch#89283",
         .summary = "randn gives a NaN once in several million draws",
         .releases = "1.13.0",
         .survey = 3,
         .run =
             [](const Context& context) {
               return expect(at::randn({1 << 24}, context.device).isnan().any(), {0});
             },
         .control = "normal_(self=f32[10])",
         .symptom = got("[1]"),
         .fault = {{{"normal"}, always(), emits(NAN, nan_draws)}}},
        {.issue = "pytorch#84288",
         .summary = "manual_seed does not make randn repeat",
         .releases = "1.13 nightly",
         .survey = 3,
         .call = "normal_(self=f32[3])",
         .control = "uniform_(self=f32[3])",
         .symptom = {"seeding"},
         .fault = {{{"normal"},
                    always(),
                    [](Invocation& call) {
                      static std::atomic<std::uint64_t> calls = 0;
                      draw_with_seed(call, ++calls);
                    }}}},
        {.issue = "pytorch#100717",
         .summary = "bernoulli aborts on an integer tensor",
         .releases = "2.0.0",
         .survey = 4,
         .call = "bernoulli.p(self=i64[1],p=0.5)",
         .control = "bernoulli.p(self=f32[1],p=0.5)",
         .symptom = aborted("not broadcast compatible"),
         .fault = {{{"bernoulli"},
                    integral() && given("p"),
                    aborts("input types f32 and i64 are not broadcast compatible")}}},
    });

} // namespace
} // namespace mpsgate::suites::regressions
