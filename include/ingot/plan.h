#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>
#include <vector>

#include "ingot/var.h"

#pragma GCC visibility push(default)

namespace ingot {

/// A description of how some values are computed.
struct Plan {
  struct Kernel {
    /// `map`, `copy`, `reduce`, `conv`, `depthwise`, `matmul`, `pool`, a CPU's `chain` or a GPU's
    /// `block` of several of those, `reference`, or the name of a routine that does not fuse, such
    /// as `sort` or `loop`.
    std::string kind;
    /// The device and its instruction set, such as `cpu/avx2` or `cuda:0`.
    std::string device;
    /// The op calls that it holds, such as `conv2d "stem"`.
    std::vector<std::string> ops;
    /// The type and shape of each tensor that it leaves in memory.
    std::vector<std::string> results;
    /// Arithmetic operations, with a multiply-add as two.
    double flops = 0;
    /// Bytes of operands, weights and results.
    double bytes = 0;
    /// The median time of one run. Only `profile` sets it.
    double seconds = 0;
    /// Why what follows is not in this kernel too.
    std::string fusion_stop = {};
  };

  std::vector<Kernel> kernels;
  /// Memory for the tensors that pass between kernels. It excludes inputs, weights and outputs, and
  /// each thread's cache-sized scratch.
  size_t arena_bytes = 0;
};

/// The plan that computes `outputs` from their inputs and constants. It runs nothing but what the
/// shapes depend on.
Plan explain(const std::vector<Var>& outputs);

/// `explain`, with each kernel timed over `runs` runs.
Plan profile(const std::vector<Var>& outputs, int runs = 20);

std::string to_string(const Plan& plan);
std::ostream& operator<<(std::ostream& stream, const Plan& plan);

}  // namespace ingot

#pragma GCC visibility pop
