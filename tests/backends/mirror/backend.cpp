// `mirror` is a PrivateUse1 device that has every op, and runs the CPU's kernel
// for each. It links nothing of mpsgate, as a third party's backend would not.

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/CPUAllocator.h>

#include "fixtures/cpu_bridge.h"

namespace mirror {
namespace {

namespace bridge = mpsgate::bridge;

const c10::Device kDevice(c10::kPrivateUse1, 0);

// A storage's data pointer is that of its CPU storage, which is its context.
struct Memory final : c10::Allocator {
  static constexpr c10::DeviceType kDeviceType = c10::kPrivateUse1;
  static constexpr c10::DispatchKey kBackend = c10::DispatchKey::PrivateUse1;
  static constexpr const char* kNotDense = "mirror has dense tensors only";

  c10::DataPtr allocate(std::size_t bytes) override {
    return wrap(
        {c10::Storage::use_byte_size_t(), bytes, c10::GetCPUAllocator(), true});
  }
  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

  static c10::Allocator* allocator() {
    static Memory instance;
    return &instance;
  }
  static void check_dtype(c10::ScalarType /*dtype*/) {}
  static void release(void* host) {
    c10::raw::intrusive_ptr::decref(static_cast<c10::StorageImpl*>(host));
  }
  static c10::DataPtr wrap(c10::Storage host) {
    void* data = host.mutable_data();
    return {data, host.unsafeReleaseStorageImpl(), release, kDevice};
  }
  static c10::Storage host_of(const c10::Storage& device, bool /*written*/) {
    // Asking for mutable data ends a lazy clone's sharing.
    if (device.mutable_data_ptr().get_deleter() != release) {
      auto owner = allocator()->allocate(device.nbytes());
      if (device.data() != nullptr) {
        allocator()->copy_data(owner.get(), device.data(), device.nbytes());
      }
      device.set_data_ptr_noswap(std::move(owner));
    }
    return c10::intrusive_ptr<c10::StorageImpl>::reclaim_copy(
        static_cast<c10::StorageImpl*>(device.data_ptr().get_context()));
  }
  static void follow(const c10::Storage& device, const c10::Storage& host) {
    if (device.data() != host.data() || device.nbytes() != host.nbytes()) {
      device.set_data_ptr_noswap(wrap(host));
      device.set_nbytes(host.nbytes());
    }
  }
};

struct Guard final : c10::impl::NoOpDeviceGuardImpl<c10::kPrivateUse1> {
  c10::Device getDevice() const override {
    return kDevice;
  }
  c10::Device exchangeDevice(c10::Device /*device*/) const override {
    return kDevice;
  }
  c10::Stream getStream(c10::Device /*device*/) const noexcept override {
    return c10::Stream(c10::Stream::DEFAULT, kDevice);
  }
  c10::Stream exchangeStream(c10::Stream stream) const noexcept override {
    return stream;
  }
  // Autograd orders its work with events, and nothing here is ever pending.
  void record(
      void** /*event*/,
      const c10::Stream& /*stream*/,
      c10::DeviceIndex /*index*/,
      c10::EventFlag /*flag*/) const override {}
  void block(void* /*event*/, const c10::Stream& /*stream*/) const override {}
};

struct Hooks final : at::PrivateUse1HooksInterface {
  bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override {
    return true;
  }
  const at::Generator& getDefaultGenerator(
      c10::DeviceIndex /*index*/) const override {
    return at::detail::getDefaultCPUGenerator();
  }
  at::Generator getNewGenerator(c10::DeviceIndex /*index*/) const override {
    return at::detail::createCPUGenerator();
  }
};

void run_cpu_kernel(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  bridge::HostViews<Memory> views;
  for (auto& value : std::span(*stack).last(op.schema().arguments().size())) {
    if (value.isDevice()) {
      value = c10::Device(c10::kCPU);
    } else if (value.isStorage()) {
      value = views.to_host(value.toStorage(), /*written=*/true);
    } else {
      bridge::convert_tensors(value, [&](const at::Tensor& tensor) {
        return views.to_host(tensor, /*written=*/true);
      });
    }
  }
  views.run(op, *stack);
}

at::Tensor&
copy(at::Tensor& to, const at::Tensor& from, bool /*non_blocking*/) {
  bool plain = to.is_contiguous() && from.is_contiguous() &&
      to.sizes() == from.sizes() && to.dtype() == from.dtype() &&
      to.is_conj() == from.is_conj() && to.is_neg() == from.is_neg() &&
      to.numel() > 0 && !to._is_zerotensor() && !from._is_zerotensor() &&
      !to.is_alias_of(from);
  if (plain) {
    std::memcpy(to.mutable_data_ptr(), from.const_data_ptr(), to.nbytes());
    return to;
  }
  bridge::HostViews<Memory> views;
  auto host = views.to_host(to, /*written=*/true);
  at::native::copy_(host, views.to_host(from, /*written=*/false), false);
  return to;
}

// Attention then takes torch's plain composite route.
std::int64_t choose_attention(
    const at::Tensor& /*query*/,
    const at::Tensor& /*key*/,
    const at::Tensor& /*value*/,
    const std::optional<at::Tensor>& /*mask*/,
    double /*dropout*/,
    bool /*causal*/,
    std::optional<double> /*scale*/,
    bool /*grouped*/) {
  return static_cast<std::int64_t>(at::SDPBackend::math);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, aten) {
  static const Guard guard;
  static const c10::impl::DeviceGuardImplRegistrar registrar(
      c10::kPrivateUse1, &guard);
  static Hooks hooks;
  c10::register_privateuse1_backend("mirror");
  c10::SetAllocator(c10::kPrivateUse1, Memory::allocator());
  at::RegisterPrivateUse1HooksInterface(&hooks);

  aten.impl("copy_", TORCH_FN(copy));
  aten.impl("_fused_sdp_choice", TORCH_FN(choose_attention));
  // Views touch no element, so the CPU's kernels take this device's tensors.
  aten.impl("as_strided", TORCH_FN(at::native::as_strided_tensorimpl));
  aten.impl("view", TORCH_FN(at::native::view));
  aten.impl("_reshape_alias", TORCH_FN(at::native::_reshape_alias));

  bridge::register_kernels<Memory>(aten, [](const auto& /*schema*/) {
    return torch::CppFunction::makeFromBoxedFunction<run_cpu_kernel>();
  });
}

} // namespace
} // namespace mirror
