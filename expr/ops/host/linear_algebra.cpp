#include <algorithm>
#include <cmath>

#include "cpu/threads.h"
#include "expr/ops/formulas.h"
#include "expr/ops/host/work.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

// Gaussian elimination with partial pivoting, which overwrites the `n` by `n` matrix.
template <typename T>
T eliminate(T* matrix, int64_t n) {
  T* const end = matrix + n * n;
  double determinant = 1;
  for (int64_t column = 0; column < n; ++column) {
    T* const top = matrix + column * n;
    T* largest = top;
    for (T* row = top + n; row != end; row += n) {
      if (std::abs(row[column]) > std::abs(largest[column])) largest = row;
    }
    if (largest != top) {
      std::swap_ranges(top + column, top + n, largest + column);
      determinant = -determinant;
    }
    const T pivot = top[column];
    determinant *= pivot;
    if (pivot == 0) continue;
    for (T* row = top + n; row != end; row += n) {
      const T factor = row[column] / pivot;
      for (int64_t at = column + 1; at < n; ++at) row[at] -= factor * top[at];
    }
  }
  return static_cast<T>(determinant);
}

template <typename T>
void determinants(const HostCall& call, int64_t count, int64_t n) {
  for_each_range(count, std::pow(n + 4, 3) / 4, call.threads, [&](int64_t begin, int64_t end) {
    T* const copy = reinterpret_cast<T*>(cpu::thread_scratch(n * n * sizeof(T)));
    for (int64_t index = begin; index < end; ++index) {
      std::copy_n(call.operand<T>(0) + index * n * n, n * n, copy);
      call.result<T>(0)[index] = eliminate(copy, n);
    }
  });
}

Value det(const OpCall& call) {
  const Value x = as_real(call[0]);
  if (x.rank() < 2 || x.dim(-1) != x.dim(-2)) {
    fail("input is ", to_string(call[0]), " but its last two axes must form a square");
  }
  const TensorType type{x.dtype(), {x.shape().begin(), x.shape().end() - 2}};
  const auto kernel = x.dtype() == DType::Float32 ? determinants<float> : determinants<double>;
  const auto run = [kernel, count = type.size(), n = x.dim(-1)](const HostCall& host) {
    kernel(host, count, n);
  };
  const Value y = host_kernel(x.trace(), "det", {x}, {type}, run)[0];
  return cast_back(call[0].dtype().is_float() ? y : map(Fn::RoundEven, {y}), call[0]);
}

}  // namespace

OpList linear_algebra_ops() {
  return {
      {"det", "x", "",
       "The determinant of each square matrix in the last two axes. Integers go through `float64`.",
       det},
  };
}

}  // namespace ingot
