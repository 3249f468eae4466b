#include "harness/engine/check/trial.h"

#include <ATen/ATen.h>
#include <c10/core/AutogradState.h>
#include <c10/util/ScopeExit.h>
#include <fmt/format.h>

#include "harness/engine/calls/dtypes.h"
#include "harness/engine/check/staging.h"
#include "oracles/elements.h"

namespace mpsgate::engine {
namespace {

// Each takes a backward pass, and a split can have thousands of results.
constexpr std::size_t kMostGradients = 8;

const Target& variant_for(const Call& call, const Target& target) {
  const Target* variant = &target;
  if (call.variant == Variant::kInPlace ||
      call.variant == Variant::kCloneInPlace) {
    variant = operands_of(call).empty() ? nullptr : target.in_place;
  } else if (
      call.variant == Variant::kOut || call.variant == Variant::kOutResized) {
    variant = target.out;
  }
  if (variant == nullptr) {
    throw std::invalid_argument(fmt::format("{} has no such variant", call.op));
  }
  return *variant;
}

// Per operand, whether the schema says that the op writes it.
std::vector<bool> declared_writes(
    const Call& call,
    const c10::FunctionSchema& schema) {
  std::vector<bool> written;
  for (const Argument& argument : call.arguments) {
    const auto* list = std::get_if<OperandList>(&argument.value);
    std::size_t count = list != nullptr
        ? std::ranges::count_if(
              *list, [](const auto& item) { return item.has_value(); })
        : std::holds_alternative<Operand>(argument.value);
    auto index =
        count > 0 ? schema.argumentIndexWithName(argument.name) : std::nullopt;
    const auto* alias =
        index ? schema.arguments()[*index].alias_info() : nullptr;
    written.insert(
        written.end(), count,
        (alias != nullptr && alias->isWrite() &&
         call.variant != Variant::kCloneInPlace) ||
            argument.name.starts_with("running_"));
  }
  return written;
}

// The buffer as it was handed over, even if the op has since resized or
// transposed the tensor in place. Undefined if the op gave it other memory.
at::Tensor whole_buffer(const at::Tensor& buffer, const at::Tensor& image) {
  if (buffer.storage().nbytes() != image.nbytes() && image.numel() > 0) {
    return buffer.storage().nbytes() < image.nbytes()
        ? at::Tensor()
        : buffer.as_strided({image.numel()}, {1}, 0).view(image.sizes());
  }
  if (buffer.sizes() == image.sizes() && buffer.is_contiguous() &&
      buffer.storage_offset() == 0) {
    return buffer;
  }
  return image.numel() == 0
      ? at::Tensor()
      : buffer.as_strided({image.numel()}, {1}, 0).view(image.sizes());
}

// A model's largest weight can be a good part of the model, so a large input is
// read back in pieces. If it is as it was, its image stands for it.
at::Tensor read_input(const at::Tensor& buffer, const at::Tensor& image) {
  constexpr std::int64_t kPiece = 1 << 20;
  if (buffer.is_cpu() || image.numel() <= kPiece) {
    return to_host(buffer);
  }
  for (std::int64_t start = 0; start < image.numel(); start += kPiece) {
    auto piece_of = [&](const at::Tensor& whole) {
      return whole.view(-1).slice(0, start, start + kPiece);
    };
    if (!same_bits(to_host(piece_of(buffer)), piece_of(image))) {
      return to_host(buffer);
    }
  }
  return image;
}

at::Tensor
upload(const Prepared& operand, c10::Device device, Staging* staging) {
  return staging != nullptr && !device.is_cpu() &&
          operand.recipe->place == Place::kDevice
      ? staging->upload(operand.image)
      : upload(operand, device);
}

at::Tensor download(const at::Tensor& tensor, Staging* staging) {
  return staging != nullptr ? staging->download(tensor) : to_host(tensor);
}

bool is_differentiable(const at::Tensor& result) {
  return result.defined() && result.requires_grad();
}

} // namespace

Trial::Trial(const Call& call, const Target& target, std::uint64_t seed)
    : call_(call),
      target_(target),
      called_(variant_for(call, target)),
      seed_(seed),
      written_(declared_writes(call, called_.schema)) {
  operands_.reserve(written_.size());
  for (const Operand* recipe : operands_of(call)) {
    auto position = operands_.size();
    operands_.push_back(
        prepare(*recipe, operand_seed(seed, position), written_[position]));
  }
  input_count_ = operands_.size();
}

Tensors Trial::images() const {
  Tensors images;
  images.reserve(operands_.size());
  for (const Prepared& operand : operands_) {
    images.push_back(operand.image);
  }
  return images;
}

Launch Trial::place(c10::Device device, Staging* staging) const {
  return place(operands_, device, staging);
}

Launch Trial::place(
    const std::vector<Prepared>& operands,
    c10::Device device,
    Staging* staging) const {
  Launch launch{.staging = staging};
  launch.buffers.reserve(operands.size());
  launch.operands.reserve(operands.size());
  for (const Prepared& operand : operands) {
    if (auto original = operand.recipe->same_as) {
      launch.buffers.emplace_back();
      launch.operands.push_back(launch.operands.at(*original));
      continue;
    }
    launch.buffers.push_back(upload(operand, device, staging));
    launch.operands.push_back(view_into(launch.buffers.back(), operand));
    if (call_.variant == Variant::kGrad && operand.recipe->requires_grad &&
        is_inexact(operand.recipe->dtype)) {
      launch.operands.back() = launch.operands.back().detach().requires_grad_();
    }
  }
  return launch;
}

void Trial::forward(Launch& launch, Stack stack, bool is_reference) const {
  if (call_.variant == Variant::kCloneInPlace && stack.at(0).isTensor()) {
    stack[0] = stack[0].toTensor().clone();
  }
  c10::AutoGradMode gradients(call_.variant == Variant::kGrad);
  (is_reference ? called_.reference : called_.on_device)(stack);
  launch.results = flatten(stack);
  if (target_.traits.has(kReturnsWhenAsked)) {
    for (std::size_t i = 1; i < launch.results.size(); ++i) {
      if (plain_argument(call_, i == 1 ? "return_inverse" : "return_counts") !=
          c10::IValue(true)) {
        launch.results[i].reset();
      }
    }
  }
  if (target_.traits.returns_workspace ||
      target_.traits.has(kReturnsByDriver)) {
    launch.results.resize(std::min<std::size_t>(launch.results.size(), 1));
  }
}

// An operand that the op wrote and did not return is a result too.
void Trial::add_written(Launch& launch) const {
  for (std::size_t i = 0; i < input_count_; ++i) {
    const auto& operand = launch.operands[i];
    if (written_[i] &&
        std::ranges::none_of(
            launch.results,
            [&](const at::Tensor& result) {
              return result.defined() && result.is_same(operand);
            }) &&
        (i > 0 || called_.schema.returns().empty() ||
         !called_.schema.is_mutable({c10::SchemaArgType::input, 0}))) {
      launch.results.push_back(operand);
    }
  }
  launch.first_gradient = launch.results.size();
}

void Trial::backward(
    Launch& launch,
    const std::vector<Prepared>& incoming,
    c10::Device device) const {
  // The engine's device threads need hooks that a plain backend lacks.
  c10::AutogradState& state = c10::AutogradState::get_tls_state();
  auto restore =
      c10::make_scope_exit([&state, was = state.get_multithreading_enabled()] {
        state.set_multithreading_enabled(was);
      });
  state.set_multithreading_enabled(false);
  auto gradient = incoming.begin();
  for (const auto& result : launch.results) {
    if (is_differentiable(result) && gradient != incoming.end()) {
      result.backward(
          view_into(
              upload(
                  *gradient, result.is_cpu() ? result.device() : device,
                  launch.staging),
              *gradient),
          true);
      ++gradient;
    }
  }
  for (const auto& operand : launch.operands) {
    if (operand.requires_grad()) {
      launch.results.push_back(operand.grad());
    }
  }
}

void Trial::launch(Launch& launch, c10::Device device) const {
  forward(
      launch, build_stack(call_, called_.schema, launch.operands, device),
      false);
  add_written(launch);
  if (call_.variant == Variant::kGrad) {
    backward(launch, incoming_, device);
  }
}

Observation Trial::read_back(const Launch& launch) const {
  Observation seen{.first_gradient = launch.first_gradient};
  seen.results.reserve(launch.results.size());
  seen.buffers.reserve(launch.buffers.size());
  at::AutoDispatchBelowADInplaceOrView plumbing;
  for (const auto& tensor : launch.results) {
    Result& result = seen.results.emplace_back();
    if (tensor.defined()) {
      bool strided = tensor.layout() == at::kStrided;
      result = {
          download(tensor, launch.staging),
          strided ? tensor.strides().vec()
                  : std::vector<std::int64_t>(tensor.dim()),
          strided ? tensor.storage_offset() : 0, tensor.is_cpu(),
          buffer_of(tensor, launch.buffers)};
      result.strides_promised = !result.shares ||
          (call_.variant != Variant::kOutResized &&
           (!written_[*result.shares] ||
            tensor.sizes() ==
                c10::IntArrayRef(operands_[*result.shares].recipe->sizes)));
      // Some CPU kernels lay an out= tensor out anew, which no device need do.
      if (result.shares && *result.shares >= input_count_) {
        const auto& view = operands_[*result.shares].view;
        result.strides_promised &=
            view ? view->strides == result.strides : tensor.is_contiguous();
      }
    }
  }
  // A new result that secretly shares an operand's memory now changes it.
  for (std::size_t i = 0; i < launch.first_gradient && !launch.buffers.empty();
       ++i) {
    const auto& tensor = launch.results[i];
    if (tensor.defined() && !tensor.is_cpu() && !seen.results[i].shares &&
        tensor.layout() == at::kStrided && tensor.is_contiguous() &&
        !tensor._is_zerotensor() && !tensor.is_conj() && !tensor.is_neg()) {
      tensor.zero_();
    }
  }
  for (std::size_t i = 0; i < launch.buffers.size(); ++i) {
    auto whole =
        launch.buffers[i].defined() && !target_.traits.has(kReplacesStorage)
        ? whole_buffer(launch.buffers[i], operands_[i].image)
        : at::Tensor();
    if (whole.defined()) {
      whole = written_[i] || launch.staging != nullptr
          ? download(whole, launch.staging)
          : read_input(whole, operands_[i].image);
    }
    seen.buffers.push_back(std::move(whole));
  }
  return seen;
}

Observation Trial::run(c10::Device device) const {
  Launch started = place(device);
  launch(started, device);
  return read_back(started);
}

void Trial::prepare_destinations() {
  Launch functional = place(c10::kCPU);
  auto stack =
      build_stack(call_, target_.schema, functional.operands, c10::kCPU);
  target_.reference(stack);
  for (const auto& result : flatten(stack)) {
    Operand& recipe = recipes_.emplace_back();
    recipe.sizes = {0};
    if (result.defined()) {
      recipe.dtype = result.scalar_type();
    }
    if (result.defined() && call_.variant == Variant::kOut) {
      recipe.sizes = result.sizes().vec();
      recipe.layout = call_.result_layout;
    }
    operands_.push_back(prepare_destination(recipe));
    written_.push_back(true);
  }
}

void Trial::prepare_incoming_gradients(const Launch& launch) {
  incoming_.clear();
  for (const auto& result : launch.results) {
    if (is_differentiable(result) && incoming_.size() < kMostGradients) {
      recipes_.push_back(
          {result.scalar_type(),
           result.sizes().vec(),
           call_.result_layout,
           {.low = -2, .high = 2}});
      incoming_.push_back(prepare(recipes_.back(), ~seed_ - incoming_.size()));
    }
  }
}

Observation Trial::run_reference() {
  if (&called_ == target_.out && operands_.size() == input_count_) {
    prepare_destinations();
  }
  Launch launch = place(c10::kCPU);
  forward(
      launch, build_stack(call_, called_.schema, launch.operands, c10::kCPU),
      true);
  // Some ops write an operand that their schema calls read-only, as batch_norm
  // does with its running statistics.
  for (std::size_t i = 0; i < input_count_; ++i) {
    auto original = operands_[i].recipe->same_as;
    if (original && written_[i]) {
      written_[*original] = true;
    } else if (!original && !written_[i]) {
      auto whole = whole_buffer(launch.buffers[i], operands_[i].image);
      written_[i] = !whole.defined() ? operands_[i].image.numel() > 0
                                     : !same_bits(whole, operands_[i].image);
    }
  }
  add_written(launch);
  if (call_.variant == Variant::kGrad) {
    prepare_incoming_gradients(launch);
    backward(launch, incoming_, c10::kCPU);
  }
  Observation seen = read_back(launch);
  // Frees the CPU's copy of each input before the device gets its own.
  for (std::size_t i = 0; i < seen.buffers.size(); ++i) {
    if (!written_[i] && seen.buffers[i].defined()) {
      seen.buffers[i] = operands_[i].image;
    }
  }
  return seen;
}

Tensors reference_results(const Call& call, const Target& target) {
  Trial trial(call, target, 0);
  auto stack = build_stack(
      call, target.schema, trial.place(c10::kCPU).operands, c10::kCPU);
  target.reference(stack);
  return flatten(stack);
}

} // namespace mpsgate::engine
