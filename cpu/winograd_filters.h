#pragma once

#include <cstdint>

// The filters' side of Winograd's method. Each tap or point is an array of `count` floats.
namespace ingot::cpu {

/// Takes `[3][3]` taps to `[tile + 2][tile + 2]` points. `work` has room for `3 * (tile + 2)`
/// arrays.
void filters_to_points(int tile, const float* taps, int64_t count, float* work, float* points);

/// The inverse, to within rounding, with the same need.
void points_to_filters(int tile, const float* points, int64_t count, float* work, float* taps);

}  // namespace ingot::cpu
