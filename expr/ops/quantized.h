#pragma once

#include <string_view>

#include "expr/op.h"

// What the quantised ops share. They give the same integers on every device because no inexact
// product is ever added to anything, so a fused multiply-add changes nothing, and sums are
// integers.
namespace ingot {

/// The last step of quantising: rounds the float `steps` to even, adds the zero point if there is
/// one, and saturates to `dtype`.
Value to_quantized(const Value& steps, const Value& zero_point, DType dtype);

/// `x` as a literal, worked out by the reference evaluator, if it is a constant.
Value folded(const Value& x);

/// The integers `x` less their zero point, which may be absent and must broadcast to them.
Value centred(std::string_view role, const Value& x, const Value& zero_point, DType dtype);

/// A scale as `float32`, with rank 0 if it has one element.
Value scale_operand(const Value& scale);

/// Quantises `sums` times `scale` by the call's `y_scale` and `y_zero_point`, which are the inputs
/// from number `first` on, and clamps it to the call's `min` and `max`. With no `y_scale`, the
/// result stays `float32`.
Value requantize(const OpCall& call, size_t first, const Value& sums, const Value& scale);

}  // namespace ingot
