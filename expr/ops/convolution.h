#pragma once

#include "expr/ops/window.h"

// What plain and transposed convolutions share. A call's inputs are `x weight bias?`.
namespace ingot {

/// Checks the types and the ranks.
void check_convolution(const OpCall& call);
[[noreturn]] void fail_on_channels(const OpCall& call, int64_t channels, int64_t groups);
/// The spatial extents of `weight`, which `kernel_shape` must agree with.
Shape window_size(const OpCall& call, const Value& weight);

// These have their channels first.
Value convolve(Value x, const Value& weight, Sliding sliding, int64_t groups);
Value add_bias(const OpCall& call, const Value& y);

}  // namespace ingot
