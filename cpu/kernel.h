#pragma once

#include <memory>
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

/// Maps and reductions.
std::unique_ptr<Executable> compile_loops(const Kernel& kernel, const Target& target);

/// Matrix products, and dense and grouped convolutions.
std::unique_ptr<Executable> compile_gemm(const Stage& stage, const Target& target);

/// Matrix products of `float64`, and of integers of 32 and 64 bits. It packs as it runs.
std::unique_ptr<Executable> compile_plain_matmul(const Stage& stage, const Target& target);

/// Depthwise convolutions and pools.
std::unique_ptr<Executable> compile_window(const Stage& stage, const Target& target);

/// The size of the Winograd tile for a convolution, or 0 to compute it directly. It depends on the
/// weights alone, so that all input shapes share one packed copy.
int winograd_tile(const Product& product, const KernelTable& table);
Packer winograd_packer(const Product& product, const KernelTable& table);
std::unique_ptr<Executable> compile_winograd(const Stage& stage, const Target& target);

}  // namespace ingot::cpu
