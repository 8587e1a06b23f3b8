#pragma once

#include <string_view>

#include "expr/ops/window.h"

// Checks and views for the ops whose operands have many axes to keep in step.
namespace ingot {

void require_shape(std::string_view role, const Value& x, const Shape& shape);

/// The contents of an input that is one integer, of at least `lowest`.
int64_t read_count(std::string_view role, const Value& x, int64_t lowest);

/// The extents of `x` from axis `first` on.
Shape extents_from(const Value& x, int first);
Shape joined(Shape head, const Shape& tail);

/// `int32` if that holds every number up to `largest`, since 64-bit arithmetic is slow.
DType index_type(int64_t largest);

/// Surrounds one axis with `fill`.
Value pad_axis(const Value& x, int axis, int64_t before, int64_t after, Scalar fill = 0);
/// Cuts `axis`, or pads it with zeros, at its end.
Value fit_axis(const Value& x, int axis, int64_t extent);

/// From `[batch, length, heads × width]` to `[batch, heads, length, width]`, and back.
Value split_heads(std::string_view role, const Value& x, int64_t heads);
Value merge_heads(const Value& x);

/// What each window sees of `[N, C, spatial…]`, as `[N, C, window…, windows…]`. The rank-0 `fill`
/// is the padding.
Value patches(const Value& x, const Sliding& sliding, const Value& fill);

}  // namespace ingot
