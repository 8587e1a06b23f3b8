#pragma once

#include <cstdint>
#include <vector>

// Which input positions a resize reads along one axis, and with what weights.
namespace ingot {

enum class Interpolation { kNearest, kLinear, kCubic };

enum class Coordinates {
  kHalfPixel,
  kHalfPixelSymmetric,
  kPytorchHalfPixel,
  kAlignCorners,
  kAsymmetric,
  kTfHalfPixelForNn,
  kTfCropAndResize,
};

enum class Rounding { kPreferFloor, kPreferCeil, kFloor, kCeil, kSimple };

struct ResizeMethod {
  Interpolation interpolation;
  Coordinates coordinates;
  Rounding rounding;
  double cubic_coefficient;
  bool exclude_outside;
  bool antialias;
};

struct ResizedAxis {
  int axis = 0;
  int64_t from = 0;
  int64_t to = 0;
  double scale = 1;
  /// The part of the axis that `kTfCropAndResize` keeps, as fractions.
  double crop_start = 0;
  double crop_end = 1;
};

/// Result `i` is the sum over taps `t` of `weights[t][i]` times the input at `indices[t][i]`.
struct Taps {
  std::vector<std::vector<int32_t>> indices;
  /// Empty where there is one tap, of weight 1.
  std::vector<std::vector<double>> weights;
  /// For each result, whether a crop puts it outside the input. Empty where none is.
  std::vector<uint8_t> outside;
};

/// Both extents are from 1 to `INT32_MAX`.
Taps find_taps(const ResizeMethod& method, const ResizedAxis& axis);

}  // namespace ingot
