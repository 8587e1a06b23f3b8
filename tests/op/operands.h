#pragma once

#include <functional>
#include <limits>
#include <numeric>
#include <vector>

#include "ingot/testing.h"

namespace ingot::testing {

inline constexpr float kInf = std::numeric_limits<float>::infinity();
inline constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

inline Var floats(const Shape& shape, const std::vector<Scalar>& values) {
  return tensor(DType::Float32, shape, values);
}

/// These two make an input of rank 1.
inline Var floats(const std::vector<Scalar>& values) {
  return floats({std::ssize(values)}, values);
}
inline Var ints(const std::vector<Scalar>& values, DType dtype = DType::Int32) {
  return tensor(dtype, {std::ssize(values)}, values);
}

inline int64_t size_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

/// A `float32` input that holds 0, 1, 2, …
inline Var counting(const Shape& shape, Dimensionformat order = NCHW) {
  std::vector<float> values(size_of(shape));
  std::iota(values.begin(), values.end(), 0.0f);
  return tensor<float>(shape, values, order);
}

inline void expect_tensor(const Var& actual, const Shape& shape, const std::vector<Scalar>& values,
                          double tolerance = 0, Location location = Location::here()) {
  expect_shape(actual, shape, location);
  expect(actual, values, tolerance, location);
}

inline std::vector<DType> all_dtypes() {
  std::vector<DType> dtypes;
  for (int kind = 0; kind < DType::kCount; ++kind)
    dtypes.emplace_back(static_cast<DType::Kind>(kind));
  return dtypes;
}

/// One way of handing an operand to an op. Constants take the folding path, and long operands reach
/// both a kernel's vector body and its tail.
struct Form {
  bool is_constant;
  int64_t repeats;

  /// The values, repeated along the first axis.
  Var operator()(DType dtype, Shape shape, const std::vector<Scalar>& values) const {
    std::vector<Scalar> repeated;
    for (int64_t i = 0; i < repeats; ++i)
      repeated.insert(repeated.end(), values.begin(), values.end());
    shape[0] *= repeats;
    const Var x = tensor(dtype, shape, repeated);
    return is_constant ? as_constant(x) : x;
  }
  Var operator()(DType dtype, const std::vector<Scalar>& values) const {
    return (*this)(dtype, {std::ssize(values)}, values);
  }
  Var operator()(const std::vector<Scalar>& values) const {
    return (*this)(DType::Float32, values);
  }
};

inline constexpr Form kForms[] = {{false, 1}, {true, 1}, {false, 131}, {true, 131}};

/// Every index into `shape`, in row-major order.
inline std::vector<Shape> indices_of(const Shape& shape) {
  std::vector<Shape> indices(size_of(shape), Shape(shape.size()));
  for (size_t i = 0; i < indices.size(); ++i) {
    auto rest = static_cast<int64_t>(i);
    for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
      indices[i][axis] = rest % shape[axis];
    }
  }
  return indices;
}

}  // namespace ingot::testing
