#include "cuda/device.h"

#include <map>
#include <tuple>

#include "backend/fail.h"
#include "backend/integer_depthwise.h"
#include "cuda/kernels.h"
#include "cuda/tiling.h"
#include "cuda/weights.h"

namespace ingot::cuda {
namespace {

class CudaDevice : public Device {
 public:
  CudaDevice(const Target& target, const Device& host) : target_(target), host_(host) {}

  std::string name() const override { return target_.gpu.name(); }
  DeviceMemory* memory() const override { return &target_.gpu; }
  const Device& host() const override { return host_; }

  // A strip is a block, and its scratch is shared memory, of which a kernel may declare 48 KiB.
  DeviceTraits traits() const override {
    return {.strip_points = 24 * kThreads,
            .most_local_bytes = 40 << 10,
            .run_length = kWarp,
            .parallel_points = 64 * kThreads,
            .fewest_strips = ceil_div(target_.gpu.multiprocessors(), 4)};
  }

  // Only a reduction can share one long sum among several blocks.
  bool accepts(const Node& product, const Node& input, const Node& weights) const override {
    if (is_integer_depthwise(product, input, weights)) return false;
    const bool is_long_sum =
        product.prim == Prim::MatMul && input.type.dtype == product.type.dtype &&
        input.type.shape.back() > 64 * std::max<int64_t>(product.type.size(), kThreads);
    return product.type.dtype != DType::Bool && !is_long_sum;
  }

  bool prefers_channels_last(const Product& product) const override {
    return product.prim != Prim::MatMul;
  }

  Packer packer(const Product& product) const override { return weight_packer(product, host_); }

  // One launch saves a few microseconds for each product, but every block reads all the weights.
  // These bounds keep the time of that, from the L2 cache, below the saving.
  bool accepts_block(std::span<const Stage* const> stages, int64_t strips) const override {
    constexpr int64_t kMostWeightBytes = 256 << 10;
    constexpr int64_t kMostWorkPerMultiprocessor = 1 << 19;
    const int64_t multiprocessors = target_.gpu.multiprocessors();
    int64_t weight_bytes = 0;
    int64_t work = 0;
    for (const Stage* stage : stages) {
      work += stage->work();
      if (!stage->product || !stage->product->weights) continue;
      const Product& product = *stage->product;
      if (suits_library(product)) return false;
      weight_bytes += product.shape.back() * product.depth() * product.weight_dtype.bytes();
    }
    const int64_t rounds = ceil_div(strips, multiprocessors);
    return strips == 0 || (weight_bytes * rounds <= kMostWeightBytes &&
                           work / strips * rounds <= kMostWorkPerMultiprocessor);
  }

  std::unique_ptr<Executable> compile(const Kernel& source, const std::vector<Buffer>& buffers,
                                      int /*threads*/) const override {
    Kernel kernel = source;
    kernel.for_each_stage([](Stage& stage) {
      if (stage.product && stage.product->packed)
        stage.product->weights->positions = packed_positions(*stage.product);
    });
    std::unique_ptr<Executable> compiled;
    if (!kernel.stages.empty() && kernel.stages[0].product &&
        suits_library(*kernel.stages[0].product))
      compiled = compile_in_library(kernel, Buffers(buffers), target_);
    return compiled ? std::move(compiled) : compile_generated(kernel, Buffers(buffers), target_);
  }

 private:
  Target target_;
  const Device& host_;
};

}  // namespace

// Nothing here is destroyed, so that a static object's destructor can still run a plan.
const Device* device(int ordinal, bool allows_tf32, const Device& host) {
  static std::mutex mutex;
  static auto& functions = *new std::map<int, Functions>;
  static auto& devices = *new std::map<std::tuple<int, bool, const Device*>, CudaDevice>;
  Gpu& gpu = Gpu::open(ordinal);
  const std::lock_guard lock(mutex);
  const Target target{gpu, functions.try_emplace(ordinal, gpu).first->second, allows_tf32};
  return &devices.try_emplace({ordinal, allows_tf32, &host}, target, host).first->second;
}

int device_count() {
  try {
    return Gpu::count();
  } catch (const Error&) {
    return 0;
  }
}

DeviceMemory& memory_holding(const void* pointer) {
  int kind = 0;
  int ordinal = 0;
  if (driver().cuPointerGetAttribute(&kind, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, pointer) != 0 ||
      kind != CU_MEMORYTYPE_DEVICE) {
    fail("the buffer is not in a GPU's memory");
  }
  check(driver().cuPointerGetAttribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, pointer),
        "find the buffer's GPU");
  return Gpu::open(ordinal);
}

}  // namespace ingot::cuda
