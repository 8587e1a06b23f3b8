#include "cpu/kernels/simd.h"

namespace ingot::cpu::INGOT_ISA {
namespace {

// Integers are unsigned here, so that they wrap.
template <typename T>
void multiply(const PlainProduct& product) {
  using Vector [[gnu::vector_size(sizeof(Floats))]] = T;
  constexpr int kRows = kTileRows[kPlainVectors] < 8 ? kTileRows[kPlainVectors] : 8;
  const auto* input = reinterpret_cast<const T*>(product.input);
  for (int64_t first = 0; first < product.rows; first += kRows) {
    const T* rows[kRows];
    Vector tile[kRows][kPlainVectors] = {};
    // A short tile repeats its last row.
    unroll<kRows>([&](int m) INGOT_INLINE_LAMBDA {
      rows[m] = input + lesser(first + m, product.rows - 1) * product.row_stride;
    });
    const auto* weights = reinterpret_cast<const Vector*>(product.weights);
    for (int64_t k = 0; k < product.depth; ++k, weights += kPlainVectors) {
      const int64_t offset = product.depth_offsets[k];
      unroll<kRows * kPlainVectors>([&](int i) INGOT_INLINE_LAMBDA {
        Vector& sum = tile[i / kPlainVectors][i % kPlainVectors];
        const T factor = rows[i / kPlainVectors][offset];
        if constexpr (std::is_floating_point_v<T>) {
          using Batch = xsimd::batch<T, Arch>;
          sum = multiply_add(Batch(factor), Batch(weights[i % kPlainVectors]), Batch(sum)).data;
        } else {
          sum += weights[i % kPlainVectors] * factor;
        }
      });
    }
    unroll<kRows * kPlainVectors>([&](int i) INGOT_INLINE_LAMBDA {
      const int64_t row = lesser(first + i / kPlainVectors, product.rows - 1);
      reinterpret_cast<Vector*>(product.results + row * product.pitch_bytes)[i % kPlainVectors] =
          tile[i / kPlainVectors][i % kPlainVectors];
    });
  }
}

}  // namespace

void multiply_plain_panel(const PlainProduct& product) {
  const bool is_narrow = product.dtype == DType::Int32 || product.dtype == DType::UInt32;
  (product.dtype == DType::Float64 ? multiply<double>
   : is_narrow                     ? multiply<uint32_t>
                                   : multiply<uint64_t>)(product);
}

}  // namespace ingot::cpu::INGOT_ISA
