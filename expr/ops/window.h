#pragma once

#include <string>
#include <string_view>

#include "expr/ops/formulas.h"

// The sliding window of convolutions and pools.
namespace ingot {

/// The names of the window's attributes, followed by `others`.
std::string window_attributes(std::string_view others);

enum class AutoPad { kNotSet, kValid, kSameUpper, kSameLower };

/// A window, with its padding worked out.
struct Sliding {
  Window window;
  Shape pad_after;
  AutoPad auto_pad = AutoPad::kNotSet;
  /// The extents of the result.
  Shape spatial = {};

  /// The distance that the window covers along `axis`, gaps included.
  int64_t reach(int axis) const { return (window.size[axis] - 1) * window.dilation[axis] + 1; }
  bool is_same() const { return auto_pad >= AutoPad::kSameUpper; }
  /// Shares `total` between the two ends of `axis`.
  void spread_padding(int axis, int64_t total);
};

/// The number of spatial axes of `x`, which must be one, two or three.
int spatial_rank(const Value& x);

/// An attribute with one number, of at least `lowest`, for each of `axes` or for all of them.
Shape per_axis(const OpCall& call, std::string_view name, int axes, int64_t lowest,
               std::optional<Shape> fallback = {});

/// The call's attributes for a window of `size`. It leaves `spatial` and `SAME` padding open.
Sliding read_window(const OpCall& call, const Shape& size);

/// Slides a window of `size` over `x`, which has its channels first.
Sliding slide(const OpCall& call, const Value& x, const Shape& size);

/// The fast kernels are two-dimensional, so a line becomes a picture of one row.
Value line_to_picture(const Value& x);
Sliding line_to_picture(Sliding sliding);
/// Undoes that for the result `y` of an op on `input`.
Value picture_to_line(const Value& y, const Value& input);

}  // namespace ingot
