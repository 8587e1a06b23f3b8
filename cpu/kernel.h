#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backend/device.h"
#include "cpu/kernels/table.h"

// The kinds of kernel that the CPU device compiles, each in a file of its own.
namespace ingot::cpu {

struct Target {
  const KernelTable& table;
  const std::vector<Buffer>& buffers;
  /// The most threads to use, or 0 for all.
  int threads;
};

/// A kernel that can be a link of a chain.
class RowsKernel : public Executable {
 public:
  /// Computes some rows of one of the result's pictures, on this thread.
  virtual void run_rows(std::byte* const* addresses, int64_t image, int64_t first,
                        int64_t end) const = 0;
};

/// Maps and reductions.
std::unique_ptr<Executable> compile_loops(const Kernel& kernel, const Target& target);

/// Matrix products, and dense and grouped convolutions.
std::unique_ptr<RowsKernel> compile_gemm(const Stage& stage, const Target& target);

/// Matrix products of `float64`, and of integers of 32 and 64 bits. It packs as it runs.
std::unique_ptr<Executable> compile_plain_matmul(const Stage& stage, const Target& target);

/// Depthwise convolutions and pools.
bool is_window(const Product& product);
std::unique_ptr<RowsKernel> compile_window(const Stage& stage, const Target& target);

/// As `Device::chain_rows`, for stages that the two above take.
Shape plan_chain(std::span<const Stage* const> chain, int threads);
std::unique_ptr<Executable> compile_chain(const Kernel& kernel, const Target& target);

/// The size of the Winograd tile for a convolution, or 0 to compute it directly. It depends on the
/// weights alone, so that all input shapes share one packed copy.
int winograd_tile(const Product& product, const KernelTable& table);
Packer winograd_packer(const Product& product, const KernelTable& table);
std::unique_ptr<Executable> compile_winograd(const Stage& stage, const Target& target);

}  // namespace ingot::cpu
