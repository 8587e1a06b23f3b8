#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "backend/exported.h"
#include "backend/storage.h"
#include "ingot/dtype.h"

namespace ingot {

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

/// Throws if an extent is negative, or if the product is too large to address.
INGOT_EXPORTED int64_t element_count(const Shape& shape);
/// As users write it: `[1,3,224,224]`, with `?` for a free dimension.
INGOT_EXPORTED std::string to_string(const Shape& shape);

struct TensorType {
  DType dtype;
  Shape shape;

  int64_t size() const { return element_count(shape); }
  int64_t bytes() const { return size() * dtype.bytes(); }
  bool operator==(const TensorType& other) const {
    return dtype == other.dtype && shape == other.shape;
  }

  template <typename State>
  friend State AbslHashValue(State state, const TensorType& type) {
    return State::combine(std::move(state), DType::Kind{type.dtype}, type.shape);
  }
};

/// As users write it: `float32[1,3,224,224]`.
INGOT_EXPORTED std::string to_string(const TensorType& type);

/// A dense, row-major tensor in host memory. Copies share the storage.
struct Tensor {
  TensorType type;
  std::shared_ptr<Storage> storage;

  static Tensor allocate(TensorType type);
  INGOT_EXPORTED static Tensor copy_of(TensorType type, const void* data);
  template <typename T>
  static Tensor of(Shape shape, const std::vector<T>& values) {
    return copy_of({dtype_of<T>(), std::move(shape)}, values.data());
  }

  template <typename T = std::byte>
  T* data() const {
    return reinterpret_cast<T*>(storage->data());
  }
  std::string_view bytes() const { return {data<char>(), static_cast<size_t>(type.bytes())}; }

  /// A converted copy, by the rules of the `cast` op.
  INGOT_EXPORTED Tensor cast(DType dtype) const;
  template <typename T>
  std::vector<T> to_vector() const {
    const Tensor converted = cast(dtype_of<T>());
    return {converted.data<T>(), converted.data<T>() + type.size()};
  }
};

}  // namespace ingot
