#include "harness/engine/check/lacks.h"

#include <map>

#include "harness/core/text.h"
#include "harness/engine/calls/case_id.h"
#include "harness/engine/calls/dtypes.h"
#include "harness/engine/check/errors.h"
#include "harness/engine/check/trial.h"
#include "harness/engine/mutators/axes.h"
#include "harness/engine/mutators/mutate.h"
#include "harness/engine/mutators/mutation.h"
#include "harness/engine/mutators/mutators.h"
#include "harness/engine/seeds/seeds.h"

namespace mpsgate::engine {
namespace {

constexpr std::size_t kSeedsToTry = 3;
// Up to here, an argument such as `n` is more of a mode than a size.
constexpr std::int64_t kSmallNumber = 8;

enum class Reply : std::uint8_t { kNone, kComputes, kRefuses };

bool has_float64(const Call& call, const Tensors& results) {
  auto is_wide = [](at::ScalarType dtype) {
    return c10::toRealValueType(dtype) == at::kDouble;
  };
  return std::ranges::any_of(
             operands_of(call),
             [&](const Operand* operand) {
               return operand->place != Place::kNumber &&
                   is_wide(operand->dtype);
             }) ||
      is_wide(main_dtype(call).value_or(at::kFloat)) ||
      std::ranges::any_of(results, [&](const at::Tensor& result) {
           return result.defined() && is_wide(result.scalar_type());
         });
}

// On contiguous operands with ordinary values, and with no history.
Call made_plain(const Call& call) {
  Call plain{call.op, call.arguments, call.variant};
  for (Operand* operand : operands_of(plain)) {
    operand->layout = {};
    if (auto& pattern = operand->values.pattern; pattern == Pattern::kNan ||
        pattern == Pattern::kInfinite || pattern == Pattern::kExtremes ||
        pattern == Pattern::kWide) {
      pattern = Pattern::kUniform;
    }
  }
  return plain;
}

// A tensor with no dims, or with at most one element, may skip the kernel.
int bulk_of(const Operand& operand) {
  if (operand.sizes.empty()) {
    return 0;
  }
  return c10::multiply_integers(operand.sizes) <= 1 ? 1 : 2;
}

// A seed without a bias says nothing of a bias's dtype.
bool has_operands_of(const Call& call, const Call& seed) {
  return std::ranges::all_of(slots_of(call, 1), [&](const Slot& slot) {
    const Operand* own = slot.in(seed);
    return own != nullptr && bulk_of(*own) >= bulk_of(*slot.in(call));
  });
}

// A call's form is its flags, its modes, the optional tensors that it leaves
// out, and whether it has a backward pass or an out= tensor. With `numbers`, it
// is all its other arguments too, but for sizes.
Call in_form_of(const Call& call, Call seed, bool numbers) {
  for (const Argument& argument : call.arguments) {
    const auto* value = std::get_if<c10::IValue>(&argument.value);
    if (value != nullptr && !names_a_dtype(argument.name) &&
        (value->isBool() || value->isString() || value->isDevice() ||
         names_a_choice(argument.name) ||
         (numbers && !value->isList() && !names_a_dim(argument.name) &&
          (!names_a_size(argument.name) ||
           (value->isInt() && value->toInt() <= kSmallNumber))))) {
      set_argument(seed, argument);
    }
  }
  seed.variant =
      call.variant == Variant::kGrad ? Variant::kGrad : Variant::kAsWritten;
  if (call.variant == Variant::kOut || call.variant == Variant::kOutResized) {
    seed.variant = Variant::kOut;
  }
  for (Argument& argument : seed.arguments) {
    if (std::holds_alternative<Operand>(argument.value) &&
        Slot{argument.name}.in(call) == nullptr &&
        plain_argument(call, argument.name).isNone()) {
      argument.value = c10::IValue();
    }
  }
  for (const Slot& slot : slots_of(seed)) {
    const Operand* like = slot.in(call);
    slot.in(seed)->requires_grad = like != nullptr && like->requires_grad;
  }
  return seed;
}

Call with_dtypes_of(const Call& call, Call seed, const Traits& traits) {
  if (auto main = main_dtype(call); main && main_dtype(seed)) {
    to_dtype(*main, traits)(seed);
  }
  for (const Slot& slot : slots_of(seed)) {
    if (const Operand* like = slot.in(call)) {
      slot.in(seed)->dtype = like->dtype;
    }
  }
  for (const Argument& argument : call.arguments) {
    if (names_a_dtype(argument.name)) {
      set_argument(seed, argument);
    }
  }
  return seed;
}

// Puts calls that are plainer than one that failed to the device.
class Inquiry {
 public:
  // Which op a composite calls may depend on its operands' ranks. So where the
  // error names a missing op, seeds of the call's rank are asked, if there are
  // any.
  Inquiry(
      const Call& call,
      const Target& target,
      const Context& context,
      bool op_is_missing)
      : call_(call),
        target_(target),
        context_(context),
        op_is_missing_(op_is_missing) {}

  bool computes_when_plain() const {
    Call plain = made_plain(call_);
    // An internal op's operands may be valid only as they were recorded.
    return to_id(plain) != to_id(call_) &&
        checks_its_arguments(target_.traits) && computes(plain);
  }

  // Whether the device computes some ordinary call of this form and dtypes.
  bool computes_a_seed(bool numbers) const {
    for (const Call& seed : seeds()) {
      auto answer = ask(like_the_call(seed, numbers));
      // The call's numbers may not suit this seed's sizes.
      if (answer == Reply::kNone && numbers) {
        answer = ask(like_the_call(seed, false));
      }
      if (answer == Reply::kComputes) {
        return true;
      }
    }
    return false;
  }

  // It refuses these dtypes in any layout, and computes others.
  bool shows_a_missing_dtype() const {
    return std::ranges::any_of(seeds(), [&](const Call& seed) {
      Call retyped = like_the_call(seed, false);
      Call strided = retyped;
      for (Operand* operand : operands_of(strided)) {
        operand->layout.arrangement = Arrangement::kStepped;
      }
      return ask(retyped) == Reply::kRefuses &&
          computes(in_form_of(call_, seed, false)) &&
          !(checks_its_arguments(target_.traits) && computes(strided));
    });
  }

  bool shows_a_missing_form() const {
    return std::ranges::any_of(seeds(), [&](const Call& seed) {
      return ask(like_the_call(seed, false)) == Reply::kRefuses &&
          computes(with_dtypes_of(call_, seed, target_.traits));
    });
  }

  bool has_seeds() const {
    return !seeds().empty();
  }

  // A function has no seeds, so the call itself stands for them.
  bool computes_in(std::initializer_list<at::ScalarType> dtypes) const {
    return std::ranges::any_of(dtypes, [&](at::ScalarType dtype) {
      Call other = made_plain(call_);
      for (const Slot& slot : slots_of(other)) {
        auto& own = slot.in(other)->dtype;
        own = own == main_dtype(call_) || is_inexact(own) ? dtype : own;
      }
      return (is_inexact(dtype) ||
              !is_inexact(main_dtype(call_).value_or(at::kFloat))) &&
          to_id(other) != to_id(made_plain(call_)) && computes(other);
    });
  }

 private:
  // kNone where the call is no valid one.
  Reply ask(const Call& call) const {
    if (withheld(call, context_) || cpu_mishandles(call, target_.traits)) {
      return Reply::kNone;
    }
    auto otherwise = Reply::kNone;
    try {
      Trial trial(call, target_, context_.seed);
      trial.run_reference();
      otherwise = Reply::kRefuses;
      trial.run(context_.device);
      return Reply::kComputes;
    } catch (const std::exception&) {
      return otherwise;
    }
  }

  bool computes(const Call& call) const {
    return ask(call) == Reply::kComputes;
  }

  Call like_the_call(const Call& seed, bool numbers) const {
    Call like = in_form_of(
        call_, seed, numbers && checks_its_arguments(target_.traits));
    // An in-place variant is an op of its own, and may be the one that is
    // missing.
    like.variant = op_is_missing_ ? call_.variant : like.variant;
    return with_dtypes_of(call_, std::move(like), target_.traits);
  }

  const std::vector<Call>& seeds() const {
    thread_local std::map<std::string, std::vector<Call>> by_operands;
    std::string key =
        call_.op + (op_is_missing_ ? std::to_string(rank_of(call_)) : "") + ":";
    for (const Slot& slot : slots_of(call_, 1)) {
      key += std::to_string(bulk_of(*slot.in(call_))) + slot.argument;
    }
    auto [entry, is_new] = by_operands.try_emplace(key);
    if (is_new) {
      auto seeds = std::move(seeds_of(op_base_name(call_.op))[call_.op]);
      auto prefer = [&](auto is_alike) {
        if (std::ranges::any_of(seeds, is_alike)) {
          std::erase_if(seeds, std::not_fn(is_alike));
        }
      };
      prefer([&](const Call& seed) { return has_operands_of(call_, seed); });
      if (op_is_missing_) {
        prefer(
            [&](const Call& seed) { return rank_of(seed) == rank_of(call_); });
      }
      entry->second = choose_bases(seeds, target_, kSeedsToTry);
    }
    return entry->second;
  }

  const Call& call_;
  const Target& target_;
  const Context& context_;
  bool op_is_missing_;
};

} // namespace

Objection find_lack(
    const std::exception& error,
    const Call& call,
    const Tensors& results,
    const Target& target,
    const Context& context) {
  const Inquiry inquiry(call, target, context, lacks_the_op(error));
  const bool stated = reports_a_lack(error);
  if ((is_a_malfunction(error) && !stated) ||
      (refuses_float64(error) && !has_float64(call, results)) ||
      inquiry.computes_when_plain()) {
    return std::nullopt;
  }
  if (target.traits.name.empty()) {
    if (lacks_the_op(error) || refuses_float64(error)) {
      return stated_lack(error);
    }
    return inquiry.computes_in({at::kFloat, at::kLong})
        ? Objection(lack_of_dtype(error))
        : std::nullopt;
  }
  constexpr std::int64_t kSmall = 256;
  if (lacks_the_op(error) && most_elements_of(call) <= kSmall) {
    return stated_lack(error);
  }
  if (inquiry.computes_a_seed(stated)) {
    return std::nullopt;
  }
  if (stated) {
    return stated_lack(error);
  }
  if (inquiry.has_seeds() ? inquiry.shows_a_missing_dtype()
                          : inquiry.computes_in({at::kFloat, at::kBFloat16})) {
    return lack_of_dtype(error);
  }
  return hints_at_a_lack(error) && inquiry.shows_a_missing_form()
      ? Objection(stated_lack(error))
      : std::nullopt;
}

} // namespace mpsgate::engine
