#include "expr/ops/resize_taps.h"

#include <algorithm>
#include <cmath>

namespace ingot {
namespace {

// Where result number `index` lies in the input.
template <typename Real>
Real source_position(Coordinates coordinates, const ResizedAxis& axis, int64_t index) {
  constexpr Real kHalf = 0.5;
  const auto x = static_cast<Real>(index);
  const auto from = static_cast<Real>(axis.from);
  const auto to = static_cast<Real>(axis.to);
  const auto scale = static_cast<Real>(axis.scale);
  const Real centred = (x + kHalf) / scale - kHalf;
  switch (coordinates) {
    case Coordinates::kHalfPixel:
      return centred;
    case Coordinates::kHalfPixelSymmetric:
      return from / 2 * (1 - to / (from * scale)) + centred;
    case Coordinates::kPytorchHalfPixel:
      return axis.to > 1 ? centred : 0;
    case Coordinates::kAlignCorners:
      return axis.to > 1 ? x * (from - 1) / (to - 1) : 0;
    case Coordinates::kAsymmetric:
      return x / scale;
    case Coordinates::kTfHalfPixelForNn:
      return (x + kHalf) / scale;
    case Coordinates::kTfCropAndResize:
      break;
  }
  const auto start = static_cast<Real>(axis.crop_start);
  const auto end = static_cast<Real>(axis.crop_end);
  if (axis.to == 1) return (start + end) / 2 * (from - 1);
  return start * (from - 1) + x * (end - start) * (from - 1) / (to - 1);
}

std::vector<double> source_positions(const ResizeMethod& method, const ResizedAxis& axis) {
  // The frameworks that export models work in float32, and that decides which way a near tie goes.
  const bool in_float32 =
      method.interpolation == Interpolation::kNearest && std::max(axis.from, axis.to) < 1 << 22;
  std::vector<double> positions(axis.to);
  for (int64_t i = 0; i < axis.to; ++i) {
    positions[i] = in_float32 ? source_position<float>(method.coordinates, axis, i)
                              : source_position<double>(method.coordinates, axis, i);
  }
  return positions;
}

double round_position(Rounding rounding, double position, double scale) {
  // A position that rounding has moved just off a tie is still one, as in ONNX Runtime.
  constexpr double kHalf = 0.5 + 1e-6;
  switch (rounding) {
    case Rounding::kPreferFloor:
      return std::ceil(position - kHalf);
    case Rounding::kPreferCeil:
      return std::floor(position + kHalf);
    case Rounding::kFloor:
      return std::floor(position);
    case Rounding::kCeil:
      return std::ceil(position);
    case Rounding::kSimple:
      break;
  }
  return scale < 1 ? std::ceil(position) : std::floor(position);
}

// The triangle, or Keys' cubic.
double filter_weight(const ResizeMethod& method, double distance) {
  const double d = std::abs(distance);
  if (method.interpolation == Interpolation::kLinear) return std::max(1 - d, 0.0);
  const double a = method.cubic_coefficient;
  if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? ((d - 5) * d + 8) * d * a - 4 * a : 0;
}

int32_t clamped_index(double position, const ResizedAxis& axis) {
  return static_cast<int32_t>(std::clamp(position, 0.0, static_cast<double>(axis.from - 1)));
}

bool is_outside(double position, const ResizedAxis& axis) {
  return position < 0 || position > static_cast<double>(axis.from - 1);
}

Taps filter_taps(const ResizeMethod& method, const ResizedAxis& axis,
                 const std::vector<double>& positions) {
  const double narrowing = method.antialias ? std::min(axis.scale, 1.0) : 1.0;
  const double support = method.interpolation == Interpolation::kLinear ? 1 : 2;
  const auto radius = static_cast<int>(std::ceil(support / narrowing));
  Taps taps;
  taps.indices.resize(2 * static_cast<size_t>(radius));
  taps.weights.resize(taps.indices.size());
  for (const double position : positions) {
    double source = std::floor(position) - radius;
    double total = 0;
    for (size_t tap = 0; tap < taps.indices.size(); ++tap) {
      ++source;
      const bool excluded = method.exclude_outside && is_outside(source, axis);
      taps.indices[tap].push_back(clamped_index(source, axis));
      taps.weights[tap].push_back(
          excluded ? 0 : filter_weight(method, (source - position) * narrowing));
      total += taps.weights[tap].back();
    }
    for (std::vector<double>& weights : taps.weights) weights.back() /= total;
  }
  return taps;
}

}  // namespace

Taps find_taps(const ResizeMethod& method, const ResizedAxis& axis) {
  const std::vector<double> positions = source_positions(method, axis);
  const bool on_samples = std::all_of(positions.begin(), positions.end(), [](double position) {
    return position == std::floor(position);
  });
  const bool blurs = method.antialias && axis.scale < 1;
  Taps taps;
  if (method.interpolation == Interpolation::kNearest || (on_samples && !blurs)) {
    std::vector<int32_t>& nearest = taps.indices.emplace_back();
    for (const double position : positions) {
      nearest.push_back(clamped_index(round_position(method.rounding, position, axis.scale), axis));
    }
  } else {
    taps = filter_taps(method, axis, positions);
  }
  if (method.coordinates == Coordinates::kTfCropAndResize) {
    for (const double position : positions) taps.outside.push_back(is_outside(position, axis));
    if (std::count(taps.outside.begin(), taps.outside.end(), 1) == 0) taps.outside.clear();
  }
  return taps;
}

}  // namespace ingot
