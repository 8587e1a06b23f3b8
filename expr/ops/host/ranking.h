#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backend/tensor.h"

// The one sort that every op uses. It works on integer keys that are ordered as the numbers are.
// The two zeros are equal, and so are all NaNs, which are larger than any number.
namespace ingot {

/// Dense numbers of 32 or 64 bits. There are fewer than 2^32 if they have 32.
struct Row {
  DType dtype;
  const void* data;
  int64_t length;
};

/// Fills `indices` with those of the row's smallest or largest elements, the most extreme first.
/// Equal elements keep their order. It uses the thread's scratch memory.
void rank_row(const Row& row, bool largest, std::span<int64_t> indices);

/// The key of each element of `x`, which may be of any type.
std::vector<uint64_t> order_keys(const Tensor& x);

}  // namespace ingot
