#include "expr/ops/formulas.h"

#include <algorithm>
#include <cmath>

namespace ingot {
namespace {

// The type that holds both operands of a power well enough. A narrower one could lose the parity of
// an integer exponent, and with it the result's sign.
DType power_type(DType base, DType exponent) {
  if (base == exponent) return base;
  if (!base.is_float() && !exponent.is_float()) {
    return base.is_unsigned() && exponent.is_unsigned() ? DType::UInt64 : DType::Int64;
  }
  const bool fits_float32 = exponent.bytes() <= 2 || exponent == DType::Float32;
  return arithmetic_type(base) == DType::Float32 && fits_float32 ? DType::Float32 : DType::Float64;
}

// A cheaper form of the power, where there is one that keeps its accuracy and special values.
Value power_by_number(const Value& x, double exponent) {
  if (exponent == 1) return x;
  if (exponent == 2) return square(x);
  const Value wide = widen(x);
  if (exponent == 3) return square(wide) * wide;
  if (!x.dtype().is_float()) return {};
  if (exponent == -1) return 1 / x;
  const bool is_small_integer = std::abs(exponent) < 0x1p24 && exponent == std::trunc(exponent);
  return is_small_integer ? map(Fn::Pow, {wide, scalar_like(wide, exponent)}) : Value();
}

}  // namespace

Value is_finite(const Value& x) { return below(abs(x), HUGE_VAL); }

Value as_condition(std::string_view role, const Value& x) {
  if (x.dtype().is_float()) fail(role, " is ", to_string(x), " but must be bool or an integer");
  return nonzero(x);
}

Value float_operand(const Value& x) {
  require_float("input", x);
  return widen(x);
}

Value as_real(const Value& x) { return x.dtype().is_float() ? widen(x) : cast(x, DType::Float64); }

Value power(const Value& x, const Value& exponent) {
  const std::optional<Shape> shape = broadcast_shapes(x.shape(), exponent.shape());
  if (!shape) fail("cannot broadcast ", to_string(x), " with the exponent ", to_string(exponent));
  // An integer to a float power saturates, as a cast does, where a product would wrap.
  const bool may_multiply = x.dtype().is_float() || !exponent.dtype().is_float();
  if (exponent.size() == 1 && may_multiply) {
    if (const std::optional<Tensor> known = read_if_constant(exponent)) {
      if (const Value cheap = power_by_number(x, known->to_vector<double>()[0])) {
        return broadcast_to(cast_back(cheap, x), *shape);
      }
    }
  }
  const DType common = power_type(x.dtype(), exponent.dtype());
  return cast(map(Fn::Pow, {cast(x, common), cast(exponent, common)}), x.dtype());
}

Value filled(Trace& trace, Scalar number, DType dtype, const Shape& shape) {
  return broadcast_to(constant(trace, scalar_tensor(number, dtype)), shape);
}

int64_t extent_of(const Value& x, const std::vector<int>& axes) {
  int64_t extent = 1;
  for (const int axis : axes) extent = checked_multiply(extent, x.dim(axis));
  return extent;
}

Value insert_axis(const Value& x, int axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis, 1);
  return reshape(x, shape);
}

Value drop_axes(const Value& x, const std::vector<int>& axes) {
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::count(axes.begin(), axes.end(), axis) == 0) shape.push_back(x.dim(axis));
  }
  return reshape(x, shape);
}

Value move_axis(const Value& x, int source, int destination) {
  std::vector<int> order = axis_range(0, x.rank());
  order.erase(order.begin() + source);
  order.insert(order.begin() + destination, source);
  return permute(x, order);
}

Value flip(const Value& x, int axis) {
  return x.dim(axis) < 2 ? x : slice(x, axis, x.dim(axis) - 1, x.dim(axis), -1);
}

Value repeat(const Value& x, int axis, int64_t times) {
  Shape spread = x.shape();
  spread.insert(spread.begin() + axis + 1, times);
  Shape merged = x.shape();
  merged[axis] = checked_multiply(merged[axis], times);
  return reshape(broadcast_to(insert_axis(x, axis + 1), spread), merged);
}

Value along_axis(const Value& x, int axis, int rank) {
  Shape shape(rank - axis, 1);
  shape[0] = x.size();
  return reshape(x, shape);
}

Value per_channel(std::string_view role, const Value& parameter, const Value& x, int axis) {
  if (parameter.size() != x.dim(axis)) {
    fail(role, " is ", to_string(parameter), " but there are ", x.dim(axis), " channels");
  }
  return along_axis(parameter, axis, x.rank());
}

void require_broadcasts_to(std::string_view role, const Value& parameter, const Value& x) {
  if (broadcast_shapes(parameter.shape(), x.shape()) != x.shape()) {
    fail(role, " is ", to_string(parameter), ", which does not broadcast to ",
         to_string(x.shape()));
  }
}

Value take(const Value& x, const Value& indices, int axis) {
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis), indices.shape().begin(), indices.shape().end());
  const int rank = static_cast<int>(shape.size());

  std::vector<int> other_axes = axis_range(0, axis);
  for (const int later : axis_range(axis + indices.rank(), rank)) other_axes.push_back(later);
  Shape aligned = indices.shape();
  aligned.resize(rank - axis, 1);
  return gather(x, {axis}, {reshape(indices, aligned)}, shape, other_axes);
}

}  // namespace ingot
