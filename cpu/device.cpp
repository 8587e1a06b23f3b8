#include "cpu/device.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "backend/fail.h"
#include "backend/integer_depthwise.h"
#include "backend/no_fork.h"
#include "cpu/kernel.h"
#include "cpu/weights.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#else
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

namespace ingot::cpu {
namespace {

// Every name that a cap may have, on any processor, from the narrowest set to the widest.
constexpr std::string_view kSetNames[] = {"generic", "neon",   "neondot",   "avx2",
                                          "avxvnni", "avx512", "avx512vnni"};

class CpuDevice : public Device {
 public:
  CpuDevice(std::string_view set, const KernelTable& table) : set_(set), table_(&table) {}

  std::string_view set() const { return set_; }
  const KernelTable& table() const { return *table_; }
  std::string name() const override { return text("cpu/", set_); }

  DeviceTraits traits() const override {
    return {.strip_points = 16384,
            .most_local_bytes = 1 << 20,
            .run_length = int64_t{kChunkVectors} * table_->lanes,
            .parallel_points = 1 << 16,
            .fewest_strips = 4};
  }

  bool accepts(const Node& product, const Node& input, const Node& weights) const override {
    const Shape& shape = product.type.shape;
    if (is_integer_depthwise(product, input, weights))
      return shape.size() == 4 && input.type.dtype.bytes() == 1 &&
             has_byte_kernel(product.window());
    if (input.type.dtype != product.type.dtype)
      return product.prim == Prim::MatMul || shape.size() == 4;
    if (!is_float32(product.type.dtype)) {
      constexpr int64_t kFewest = 4;
      return product.prim == Prim::MatMul && product.type.dtype.bytes() >= 4 &&
             std::min(shape.back(), shape.end()[-2]) >= kFewest;
    }
    if (product.prim != Prim::MatMul) return shape.size() == 4;
    // A plain reduction reads a matrix at the speed of memory. A register tile would be almost
    // empty for one column, and one row would not repay packing new weights on each run.
    return shape.back() > 1 && (shape.end()[-2] > 1 || weights.known != Known::AtRun);
  }

  bool prefers_channels_last(const Product& product) const override {
    const int lanes = (table_->narrower != nullptr ? table_->narrower : table_)->lanes;
    return product.prim != Prim::MatMul && (is_window(product) || product.dtype == DType::Int32 ||
                                            product.input.positions.shape.back() >= lanes);
  }

  Packer packer(const Product& product) const override {
    if (is_plain(product)) return {};
    if (winograd_tile(product, *table_) > 0) return winograd_packer(product, *table_);
    return Weights(product, table_for(product, *table_)).packer();
  }

  Shape chain_rows(std::span<const Stage* const> chain, int threads) const override {
    for (const Stage* stage : chain) {
      Product product = stage->product.value();
      product.packed = true;
      if (is_plain(product) || winograd_tile(product, *table_) > 0) return {};
    }
    return plan_chain(chain, threads);
  }

  std::unique_ptr<Executable> compile(const Kernel& kernel, const std::vector<Buffer>& buffers,
                                      int threads) const override {
    const Target target{*table_, buffers, threads};
    if (kernel.is_chain) return compile_chain(kernel, target);
    if (kernel.stages.empty() || !kernel.stages[0].product) return compile_loops(kernel, target);
    const Stage& stage = kernel.stages[0];
    if (is_plain(*stage.product)) return compile_plain_matmul(stage, target);
    if (is_window(*stage.product)) return compile_window(stage, target);
    if (winograd_tile(*stage.product, *table_) > 0) return compile_winograd(stage, target);
    return compile_gemm(stage, target);
  }

 private:
  static bool is_float32(DType dtype) { return arithmetic_type(dtype) == DType::Float32; }
  static bool is_plain(const Product& product) {
    return !is_float32(product.dtype) && product.input_dtype == product.dtype;
  }
  bool has_byte_kernel(const Window& window) const {
    const int64_t side = window.size[0];
    return table_->integers.window_rows != nullptr && (side == 3 || side == 5) &&
           window.size[1] == side && window.stride[1] <= (window.dilation[1] == 1 ? 2 : 1);
  }

  std::string_view set_;
  const KernelTable* table_;
};

#if defined(INGOT_EMULATE_AVX512)
bool has_avx512() { return true; }
bool has_avx_vnni() { return true; }
bool has_avx512_vnni() { return true; }
#elif defined(__x86_64__)
bool has_avx512() {
  return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512vl");
}
bool has_avx512_vnni() { return __builtin_cpu_supports("avx512vnni"); }
// Clang 14 has no name for this one.
bool has_avx_vnni() {
  unsigned features = 0;
  unsigned unused = 0;
  return __get_cpuid_count(7, 1, &features, &unused, &unused, &unused) != 0 &&
         (features & bit_AVXVNNI) != 0;
}
#elif defined(__APPLE__)
bool has_dot_products() {
  int present = 0;
  size_t size = sizeof present;
  sysctlbyname("hw.optional.arm.FEAT_DotProd", &present, &size, nullptr, 0);
  return present != 0;
}
#else
bool has_dot_products() { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; }
#endif

// Like the devices, it is never destroyed.
const KernelTable& extended(const KernelTable& base, const IntegerKernels& integers,
                            const KernelTable* narrower = nullptr) {
  auto* table = new KernelTable(base);
  table->integers = integers;
  table->narrower = narrower;
  return *table;
}

// The compiler's check, unlike xsimd's, also asks whether the system saves the wider registers.
std::vector<CpuDevice> find_devices() {
  std::vector<CpuDevice> found;
#if defined(__x86_64__)
  found.emplace_back("generic", generic::kernel_table());
  __builtin_cpu_init();
  unsigned unused = 0;
  unsigned features = 0;
  __get_cpuid(1, &unused, &unused, &features, &unused);
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      (features & bit_F16C) == 0)
    return found;
  found.emplace_back("avx2", avx2::kernel_table());
  if (has_avx_vnni())
    found.emplace_back("avxvnni", extended(avx2::kernel_table(), avxvnni::integer_kernels()));
  if (!has_avx512()) return found;
  const KernelTable* narrower = &found.back().table();
  found.emplace_back(
      "avx512", extended(avx512::kernel_table(), avx512::integer_kernels(), &avx2::kernel_table()));
  if (has_avx512_vnni())
    found.emplace_back("avx512vnni",
                       extended(avx512::kernel_table(), avx512vnni::integer_kernels(), narrower));
#else
  found.emplace_back("neon", neon::kernel_table());
  if (has_dot_products())
    found.emplace_back("neondot", extended(neon::kernel_table(), neondot::integer_kernels()));
#endif
  return found;
}

// They are never destroyed, so that a static object's destructor can still run a plan.
const std::vector<CpuDevice>& devices() {
  const NoFork no_fork;
  static const auto* const found = new std::vector(find_devices());
  return *found;
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const CpuDevice& device : devices()) names.emplace_back(device.set());
  return names;
}

const Device* device(std::string_view cap) {
  if (cap.empty()) return &devices().back();
  const auto* limit = std::ranges::find(kSetNames, absl::AsciiStrToLower(as_text_piece(cap)));
  if (limit == std::end(kSetNames)) {
    fail("there is no instruction set \"", cap,
         "\"; the choices for INGOT_ISA are generic, neon, neondot, avx2, avxvnni, avx512 and "
         "avx512vnni");
  }
  const CpuDevice* best = &devices().front();
  for (const CpuDevice& candidate : devices()) {
    if (std::ranges::find(kSetNames, candidate.set()) <= limit) best = &candidate;
  }
  return best;
}

}  // namespace ingot::cpu
