#pragma once

#include <random>

#include "ingot/testing.h"

namespace ingot::testing {

/// Seeded choices for a property test.
class Draws {
 public:
  explicit Draws(uint64_t seed) : engine_(seed) {}

  int64_t from(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % (high - low + 1));
  }
  DType byte_type() { return from(0, 1) == 0 ? DType::Int8 : DType::UInt8; }
  Var bytes(const Shape& shape, DType dtype, bool is_constant) {
    const Var x = random_tensor(shape, dtype, engine_());
    return is_constant ? as_constant(x) : x;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace ingot::testing
