#include "backend/tensor.h"

#include <algorithm>
#include <cstring>

#include "backend/fail.h"
#include "backend/scalar.h"

namespace ingot {
namespace {

// This leaves room to multiply by an element's size, and to add a few such products.
constexpr int64_t kMostElements = int64_t{1} << 56;

}  // namespace

int64_t element_count(const Shape& shape) {
  // Extents of 0 stay out of the product, so that an empty tensor's strides cannot overflow either.
  int64_t product = 1;
  bool empty = false;
  for (const int64_t extent : shape) {
    if (extent < 0) fail("the shape ", to_string(shape), " has a negative extent");
    empty |= extent == 0;
    if (__builtin_mul_overflow(product, std::max<int64_t>(extent, 1), &product) ||
        product > kMostElements) {
      fail("the shape ", to_string(shape), " has too many elements");
    }
  }
  return empty ? 0 : product;
}

std::string to_string(const Shape& shape) {
  std::string list;
  for (const int64_t extent : shape) {
    list += text(list.empty() ? "" : ",", extent == -1 ? "?" : text(extent));
  }
  return text("[", list, "]");
}

std::string to_string(const TensorType& type) {
  return text(type.dtype.name(), to_string(type.shape));
}

Tensor Tensor::allocate(TensorType type) {
  auto storage = std::make_shared<Storage>(type.bytes());
  return {std::move(type), std::move(storage)};
}

Tensor Tensor::copy_of(TensorType type, const void* data) {
  Tensor tensor = allocate(std::move(type));
  const int64_t bytes = tensor.storage->bytes();
  if (bytes > 0) std::memcpy(tensor.data(), data, bytes);
  return tensor;
}

Tensor Tensor::cast(DType dtype) const {
  Tensor result = allocate({dtype, type.shape});
  convert(type.size(), type.dtype, data(), dtype, result.data());
  return result;
}

}  // namespace ingot
