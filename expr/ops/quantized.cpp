#include "expr/ops/quantized.h"

#include <algorithm>

#include "expr/ops/shaping.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

// A scale or a zero point, shaped to broadcast to the input: one in all, one for each index along
// the axis, or one for each block along it.
Value spread(const OpCall& call, const char* role, const Value& parameter) {
  if (!parameter) return {};
  if (parameter.size() == 1) return reshape(parameter, {});
  const Value x = call[0];
  const int axis =
      x.rank() == 1 && !call.has("axis") ? 0 : normalize_axis(call.integer("axis"), x.rank());
  if (call.integer("block_size") == 0) return per_channel(role, parameter, x, axis);
  const int64_t block =
      std::min(count_attribute(call, "block_size"), std::max<int64_t>(x.dim(axis), 1));
  Shape blocks = x.shape();
  blocks[axis] = ceil_div(x.dim(axis), block);
  require_shape(role, parameter, blocks);
  return slice(repeat(parameter, axis, block), axis, 0, x.dim(axis));
}

Value quantize(const OpCall& call) {
  const Value scale = spread(call, "scale", call[1]);
  const Value zero_point = spread(call, "zero_point", call[2]);
  const DType dtype = call.dtype("dtype", zero_point ? zero_point.dtype() : DType(DType::UInt8));
  if (!dtype.is_integer())
    fail("cannot quantise to ", dtype.name(), ", which is not an integer type");
  if (zero_point && zero_point.dtype() != dtype) {
    fail("zero_point is ", to_string(call[2]), " but dtype is ", dtype.name());
  }
  const DType precision =
      call.dtype("precision", scale.dtype().is_float() ? scale.dtype() : DType(DType::Float64));
  if (!precision.is_float()) fail("precision is ", precision.name(), " but must be a float type");
  const Value steps = cast(cast(call[0], precision) / cast(scale, precision), precision);
  return to_quantized(widen(steps), zero_point, dtype);
}

Value dequantize(const OpCall& call) {
  require_integer("input", call[0]);
  require_float("scale", call[1]);
  const DType dtype = call.dtype("dtype", call[1].dtype());
  if (!dtype.is_float()) fail("dtype is ", dtype.name(), " but must be a float type");
  const DType wide = arithmetic_type(dtype);
  Value steps = cast(call[0], wide);
  if (call[2]) {
    require_same_dtype("input", call[0], "zero_point", call[2]);
    steps = steps - spread(call, "zero_point", cast(call[2], wide));
  }
  return cast(steps * spread(call, "scale", cast(call[1], wide)), dtype);
}

Values dynamic_quantize(const OpCall& call) {
  const Value x = float_operand(call[0]);
  const auto extreme = [&](Fn fn) {
    return map(fn, {reshape(reduce(fn, x, axis_range(0, x.rank())), {}), scalar_like(x, 0)});
  };
  const Value lowest = extreme(Fn::Min);
  const Value range = extreme(Fn::Max) - lowest;
  const Value scale = select(nonzero(range), range / 255, scalar_like(x, 1));
  const Value zero_point = to_quantized(-lowest / scale, {}, DType::UInt8);
  return {to_quantized(x / scale, zero_point, DType::UInt8), scale, zero_point};
}

}  // namespace

Value to_quantized(const Value& steps, const Value& zero_point, DType dtype) {
  const Value whole = map(Fn::RoundEven, {steps});
  return cast(zero_point ? whole + cast(zero_point, whole.dtype()) : whole, dtype);
}

Value folded(const Value& x) {
  const std::optional<Tensor> known = read_if_constant(x);
  return known ? constant(x.trace(), *known) : x;
}

// A product has its fastest kernels with no zero point, and next with a literal one.
Value centred(std::string_view role, const Value& x, const Value& zero_point, DType dtype) {
  require_integer(role, x);
  const Value wide = cast(x, dtype);
  if (!zero_point) return wide;
  require_same_dtype(role, x, text(role, "_zero_point"), zero_point);
  const Value offset = zero_point.size() == 1 ? reshape(zero_point, {}) : zero_point;
  require_broadcasts_to(text(role, "_zero_point"), offset, x);
  if (const std::optional<Tensor> known = read_if_constant(zero_point)) {
    const std::vector<int64_t> all = known->to_vector<int64_t>();
    const bool is_uniform = !all.empty() && std::ranges::count(all, all[0]) == std::ssize(all);
    if (is_uniform && x.dtype().bytes() == 1) return all[0] == 0 ? wide : wide - all[0];
  }
  return wide - cast(offset, dtype);
}

Value scale_operand(const Value& scale) {
  require_float("a scale", scale);
  return cast(scale.size() == 1 ? reshape(scale, {}) : scale, DType::Float32);
}

Value requantize(const OpCall& call, size_t first, const Value& sums, const Value& scale) {
  const Value y_scale = call[first];
  const Value zero_point = call[first + 1];
  const Value factor = y_scale ? scale / scale_operand(y_scale) : scale;
  require_broadcasts_to("the product of the scales", factor, sums);
  const Value steps = cast(sums, DType::Float32) * (factor.size() == 1 ? folded(factor) : factor);
  if (!y_scale) {
    if (!zero_point && !call.has("min") && !call.has("max")) return steps;
    fail("y_zero_point, min and max need a y_scale");
  }
  if (zero_point) require_integer("y_zero_point", zero_point);
  const Value offset = zero_point ? as_scalar("y_zero_point", zero_point) : scalar_like(steps, 0);
  Value y = map(Fn::RoundEven, {steps}) + folded(cast(offset, DType::Float32));
  if (call.has("min")) y = at_least(y, call.integer("min"));
  if (call.has("max")) y = at_most(y, call.integer("max"));
  return cast(y, (zero_point ? zero_point : call[0]).dtype());
}

OpList quantized_ops() {
  return {
      {"quantize", "x scale zero_point?", "axis=1 block_size=0 dtype? precision?",
       "`round(x / scale) + zero_point`, with ties to even, saturated to the zero point's type, "
       "`dtype` or `uint8`. There is one scale in all, or one for each index or block along "
       "`axis`. "
       "It divides in the type `precision`, or else the scale's.",
       quantize},
      {"dequantize", "x scale zero_point?", "axis=1 block_size=0 dtype?",
       "`(x - zero_point) scale`, in `dtype` or else the scale's type. Scales are as in "
       "`quantize`.",
       dequantize},
      {"dynamic_quantize", "x", "",
       "Three results: `x` as `uint8`, and the scale and the zero point that cover its range and "
       "0.",
       dynamic_quantize, [](const OpCall&) { return 3; }},
  };
}

}  // namespace ingot
