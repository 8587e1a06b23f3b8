#pragma once

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <iostream>
#include <limits>

#include "MNN/expr/Expr.hpp"

namespace ingot::testing {

/// Whether each of `actual` is within `limit` of its element in one of the `accepted` arrays. A NaN
/// is near only to a NaN. The first element that is not near is printed.
template <typename T>
bool all_near(const T* actual, std::initializer_list<const T*> accepted, int size,
              long double limit) {
  for (int i = 0; i < size; ++i) {
    const long double value = actual[i];
    const auto is_near = [&](const T* array) {
      const long double wanted = array[i];
      return value == wanted || std::abs(value - wanted) <= limit ||
             (std::isnan(value) && std::isnan(wanted));
    };
    if (std::any_of(accepted.begin(), accepted.end(), is_near)) continue;
    const std::streamsize precision = std::cout.precision(std::numeric_limits<T>::max_digits10);
    std::cout << "index " << i << " is " << +actual[i] << " but should be "
              << +(*accepted.begin())[i] << std::endl;
    std::cout.precision(precision);
    return false;
  }
  return true;
}

template <typename T>
long double largest_finite_magnitude(std::initializer_list<const T*> arrays, int size) {
  long double largest = 0;
  for (const T* array : arrays) {
    for (int i = 0; i < size; ++i) {
      const long double value = array[i];
      if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
    }
  }
  return largest;
}

}  // namespace ingot::testing

template <typename T>
bool checkVector(const T* result, const T* expected, int size, T threshold) {
  return ingot::testing::all_near(result, {expected}, size, threshold);
}

/// Each element may match either array. `tolerance` is a fraction of the largest expected
/// magnitude.
template <typename T>
bool checkVectorByRelativeError(const T* result, const T* expected, const T* alternative, int size,
                                float tolerance) {
  const long double scale = ingot::testing::largest_finite_magnitude({expected, alternative}, size);
  return ingot::testing::all_near(result, {expected, alternative}, size, scale * tolerance);
}

template <typename T>
bool checkVectorByRelativeError(const T* result, const T* expected, int size, float tolerance) {
  return checkVectorByRelativeError(result, expected, expected, size, tolerance);
}

inline float keepFP32Precision(float value) { return value; }
inline float convertFP32ToBF16(float value) { return ingot::bfloat16(value); }
inline float convertFP32ToFP16(float value) { return ingot::float16(value); }

using ConvertFP32 = float (*)(float);

/// Rounds a value as each of MNN's precisions would: normal, high, low and `float16`.
inline constexpr ConvertFP32 FP32Converter[] = {keepFP32Precision, keepFP32Precision,
                                                keepFP32Precision, convertFP32ToFP16};
