#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>

#include "backend/tensor.h"

// What the host kernels of several ops share.
namespace ingot {

/// A dense tensor seen as `[outer, extent, inner]`, with one of its axes in the middle.
struct AroundAxis {
  AroundAxis(const Shape& shape, int axis)
      : outer(element_count({shape.begin(), shape.begin() + axis})),
        extent(shape[axis]),
        inner(element_count({shape.begin() + axis + 1, shape.end()})) {}

  int64_t outer;
  int64_t extent;
  int64_t inner;
};

/// Divides `count` items into ranges, and shares those among as many of the `allowed` threads as
/// the work repays. A result must not depend on where the ranges are cut.
void for_each_range(int64_t count, double cycles_each, int allowed,
                    absl::FunctionRef<void(int64_t begin, int64_t end)> work);

/// `memcpy` on up to `allowed` threads.
void copy_bytes(const std::byte* source, int64_t bytes, std::byte* destination, int allowed);

/// The type of 32 or 64 bits that holds each value of `dtype`. Kernels are compiled only for these.
constexpr DType at_least_32_bits(DType dtype) {
  if (dtype.bytes() >= 4) return dtype;
  return dtype.is_float() ? DType::Float32 : DType::Int32;
}

/// Calls `visitor(T{})`, where `T` is the unsigned integer of `bytes` bytes.
template <typename Visitor>
decltype(auto) visit_width(int64_t bytes, Visitor&& visitor) {
  if (bytes == 1) return visitor(uint8_t{});
  if (bytes == 2) return visitor(uint16_t{});
  if (bytes == 4) return visitor(uint32_t{});
  return visitor(uint64_t{});
}

}  // namespace ingot
