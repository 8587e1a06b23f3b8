#pragma once

#include <string_view>
#include <vector>

#include "expr/ops/arguments.h"

// Small compositions that several ops share.
namespace ingot {

inline Value abs(const Value& x) { return map(Fn::Abs, {x}); }
inline Value exp(const Value& x) { return map(Fn::Exp, {x}); }
inline Value log(const Value& x) { return map(Fn::Log, {x}); }
inline Value sqrt(const Value& x) { return map(Fn::Sqrt, {x}); }
inline Value square(const Value& x) { return x * x; }
inline Value at_least(const Value& x, Scalar low) { return map(Fn::Max, {x, scalar_like(x, low)}); }
inline Value at_most(const Value& x, Scalar high) {
  return map(Fn::Min, {x, scalar_like(x, high)});
}

inline Value equal(const Value& a, const Value& b) { return map(Fn::Equal, {a, b}); }
inline Value not_equal(const Value& a, const Value& b) { return map(Fn::NotEqual, {a, b}); }
inline Value below(const Value& x, Scalar limit) {
  return map(Fn::Less, {x, scalar_like(x, limit)});
}
inline Value above(const Value& x, Scalar limit) {
  return map(Fn::Less, {scalar_like(x, limit), x});
}
inline Value nonzero(const Value& x) { return cast(x, DType::Bool); }
inline Value select(const Value& condition, const Value& a, const Value& b) {
  return map(Fn::Select, {condition, a, b});
}

/// `x` is a float.
Value is_finite(const Value& x);

/// A `bool` or integer operand, as `bool`.
Value as_condition(std::string_view role, const Value& x);

/// The float operand `x`, widened for arithmetic.
Value float_operand(const Value& x);

/// `x` in a type that can hold fractions: floats are widened, and integers become `float64`.
Value as_real(const Value& x);

/// `y` in the type of `x`. Unlike `cast`, it does not round a 16-bit float that was never widened.
inline Value cast_back(const Value& y, const Value& x) {
  return y.dtype() == x.dtype() ? y : cast(y, x.dtype());
}

/// `x` to the power `exponent`, which may be of any type.
Value power(const Value& x, const Value& exponent);

Value filled(Trace& trace, Scalar number, DType dtype, const Shape& shape);

/// The number of elements along `axes` together.
int64_t extent_of(const Value& x, const std::vector<int>& axes);

/// These keep `axes`, with extent 1.
inline Value sum(const Value& x, const std::vector<int>& axes) { return reduce(Fn::Add, x, axes); }
inline Value mean(const Value& x, const std::vector<int>& axes) {
  return sum(x, axes) / extent_of(x, axes);
}

Value insert_axis(const Value& x, int axis);
/// Removes `axes`, which have extent 1.
Value drop_axes(const Value& x, const std::vector<int>& axes);
Value move_axis(const Value& x, int source, int destination);
Value flip(const Value& x, int axis);
/// Repeats each element along `axis`, so that `[a, b]` becomes `[a, a, b, b]`.
Value repeat(const Value& x, int axis, int64_t times);

/// The vector `x`, shaped to run along `axis` when it is broadcast to `rank` axes.
Value along_axis(const Value& x, int axis, int rank);
/// `along_axis` for a parameter that must have one element for each index of `x` along `axis`.
Value per_channel(std::string_view role, const Value& parameter, const Value& x, int axis);
/// Throws unless `parameter` broadcasts to the shape of `x`.
void require_broadcasts_to(std::string_view role, const Value& parameter, const Value& x);

/// Replaces `axis` of `x` by the axes of `indices`.
Value take(const Value& x, const Value& indices, int axis);

/// Follows the `layout` attribute, so that a definition can work with the channels on axis 1.
class Layout {
 public:
  explicit Layout(const OpCall& call) : is_nhwc_(choice(call, "layout", {"NCHW", "NHWC"}) == 1) {}

  bool is_nhwc() const { return is_nhwc_; }
  Value channels_first(const Value& x) const {
    return is_nhwc_ ? move_axis(x, x.rank() - 1, 1) : x;
  }
  Value restore(const Value& x) const { return is_nhwc_ ? move_axis(x, 1, x.rank() - 1) : x; }

 private:
  bool is_nhwc_;
};

}  // namespace ingot
