#include "cpu/kernels/simd.h"

namespace ingot::cpu::INGOT_ISA {
namespace {

// Computes rows from `first` on, `kRows` at a time, and hands the rest to a shorter tile. Each step
// of the depth broadcasts one input of each row, so the input may lie in any order.
template <int kRows, int kVectors, bool kIndexed>
[[gnu::noinline]] void multiply_rows(const PanelProduct& product, int64_t first) {
  constexpr int64_t kWidth = int64_t{kVectors} * kLanes;
  constexpr int64_t kLine = 16;
  const int64_t depth = product.depth;
  const int64_t* depth_offsets = product.depth_offsets;
  const int64_t tiles = (product.rows - first) / kRows;
  const float* upcoming = product.weights + depth * kWidth;
  const int64_t lines_per_tile = first == 0 && tiles > 0 ? product.prefetch / (kLine * tiles) : 0;
  const int64_t prefetch_step =
      lesser(lines_per_tile * kLine / depth + (lines_per_tile > 0), kLine);

  const auto column_of = [&](int v) INGOT_INLINE_LAMBDA {
    return v == kVectors - 1 ? product.last_vector : v * kLanes;
  };
  for (int64_t count = 0; count < tiles; ++count, first += kRows) {
    const float* rows[kRows];
    Floats tile[kRows][kVectors];
    unroll<kRows>([&](int m) INGOT_INLINE_LAMBDA {
      rows[m] = product.input + product.row_offsets[first + m];
    });
    start_tile(tile, product.output.finish, column_of);
    const float* weights = product.weights;
    int64_t k = 0;
    do {
      const int64_t offset = kIndexed ? depth_offsets[k] : k;
      Floats column[kVectors];
      unroll<kVectors>([&](int v) INGOT_INLINE_LAMBDA { column[v] = load(weights + v * kLanes); });
      __builtin_prefetch(upcoming, 0, 2);
      upcoming += prefetch_step;
      unroll<kRows>([&](int m) INGOT_INLINE_LAMBDA {
        const Floats input(rows[m][offset]);
        unroll<kVectors>([&](int v) INGOT_INLINE_LAMBDA {
          tile[m][v] = xsimd::fma(input, column[v], tile[m][v]);
        });
      });
      weights += kWidth;
    } while (++k < depth);
    finish_tile(tile, product.output, first, kRows, column_of);
  }
  if constexpr (kRows > 1) {
    if (first < product.rows) multiply_rows<kRows - 1, kVectors, kIndexed>(product, first);
  }
}

}  // namespace

void multiply_panel(const PanelProduct& product) {
  unroll<kMostVectors>([&](auto index) INGOT_INLINE_LAMBDA {
    constexpr int kVectors = index + 1;
    if (product.vectors != kVectors) return;
    if (product.depth_offsets != nullptr) {
      multiply_rows<kTileRows[kVectors], kVectors, true>(product, 0);
    } else {
      multiply_rows<kTileRows[kVectors], kVectors, false>(product, 0);
    }
  });
}

}  // namespace ingot::cpu::INGOT_ISA
