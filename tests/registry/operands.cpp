#include <cstring>
#include <random>

#include "expr/value.h"
#include "ingot/testing.h"

namespace ingot::testing {

Var tensor(DType dtype, const Shape& shape, const std::vector<Scalar>& values,
           Dimensionformat order) {
  const int64_t size = element_count(shape);
  if (std::ssize(values) != size && values.size() != 1) {
    fail("testing::tensor: ", values.size(), " values cannot fill ", to_string(shape));
  }
  Var x = make_input(shape, dtype, order);
  auto* data = static_cast<std::byte*>(x->writeMap<void>());
  for (int64_t i = 0; i < size; ++i) {
    const Tensor element = scalar_tensor(values[values.size() == 1 ? 0 : i], dtype);
    std::memcpy(data + i * dtype.bytes(), element.data(), dtype.bytes());
  }
  return x;
}

Var as_constant(const Var& x) {
  return make_constant(x->readMap<void>(), x->shape(), x->dtype(), x->order());
}

Var random_tensor(const Shape& shape, DType dtype, uint64_t seed) {
  // The standard fixes this engine's output, but not that of its distributions.
  std::mt19937_64 engine(seed);
  Var x = make_input(shape, dtype);
  visit_dtype(dtype, [&]<typename T>(T) {
    T* data = x->writeMap<T>();
    for (int64_t i = 0, size = element_count(shape); i < size; ++i) {
      const uint64_t bits = engine();
      if constexpr (std::is_same_v<T, bool>) {
        data[i] = (bits & 1) != 0;
      } else if constexpr (std::is_integral_v<T>) {
        data[i] = static_cast<T>(bits);
      } else {
        data[i] = static_cast<T>(static_cast<double>(bits >> 11) * 0x1p-52 - 1);
      }
    }
  });
  return x;
}

std::vector<double> values(const Var& x) {
  std::vector<double> converted(element_count(x->shape()));
  convert(std::ssize(converted), x->dtype(), x->readMap<void>(), DType::Float64, converted.data());
  return converted;
}

}  // namespace ingot::testing
