#pragma once

#include "cpu/kernels/pipelined_tile.h"

// The register tile of a product. `Terms` says what is multiplied: it has the types `Element`,
// `Lanes` and `Sum`, and the functions `start`, `accumulate` and `finish`. A step of the depth
// takes 32 bits from each row and from each column.
namespace ingot::cpu::INGOT_ISA {

// Computes rows from `first` on, `kRows` at a time, and hands the rest to a shorter tile. Each step
// of the depth broadcasts one input of each row, so the input may lie in any order.
template <typename Terms, int kRows, int kVectors, bool kIndexed>
[[gnu::noinline]] void multiply_rows(const PanelProduct& product, int64_t first) {
  using Element = typename Terms::Element;
  using Lanes = typename Terms::Lanes;
  constexpr int64_t kWidth = int64_t{kVectors} * kLanes;
  constexpr int64_t kLine = 16;
  const int64_t depth = product.depth;
  const int64_t* depth_offsets = product.depth_offsets;
  const int64_t tiles = (product.rows - first) / kRows;
  // Each tile asks for its share of the next panel, a little at each step.
  constexpr int kPrefetches = kWidth > 2 * kLine ? 2 : 1;
  const float* upcoming = product.weights + depth * kWidth;
  int64_t prefetch_step = 0;
  if (product.prefetches && tiles > 0) {
    upcoming += depth * kWidth * first / product.rows;
    prefetch_step = lesser((kWidth * kRows / kPrefetches - 1) / product.rows + 1, kLine);
  }

  const auto column_of = [&](int v) INGOT_INLINE_LAMBDA {
    return v == kVectors - 1 ? product.last_vector : v * kLanes;
  };
  for (int64_t count = 0; count < tiles; ++count, first += kRows) {
    const Element* rows[kRows];
    typename Terms::Sum tile[kRows][kVectors];
    unroll<kRows>([&](int m) INGOT_INLINE_LAMBDA {
      rows[m] = static_cast<const Element*>(product.input) + product.row_offsets[first + m];
    });
    const float* weights = product.weights;
    int64_t k = Terms::start(tile, product, column_of);
#if defined(INGOT_IN_ORDER)
    if constexpr (kIsPipelined<kRows, kVectors>) {
      add_steps_pipelined<kIndexed>(tile, rows, product, k, upcoming, prefetch_step);
      Terms::finish(tile, product.output, first, column_of);
      continue;
    }
#endif
    weights += k * kWidth;
    do {
      const int64_t offset =
          kIndexed ? depth_offsets[k] : k * int64_t{sizeof(float) / sizeof(Element)};
      Lanes column[kVectors];
      unroll<kVectors>([&](int v) INGOT_INLINE_LAMBDA {
        column[v] = bits_as<Lanes>(load(weights + v * kLanes));
      });
      unroll<kPrefetches>([&](int) INGOT_INLINE_LAMBDA {
        __builtin_prefetch(upcoming, 0, 2);
        upcoming += prefetch_step;
      });
      unroll<kRows>([&](int m) INGOT_INLINE_LAMBDA {
        typename Lanes::value_type word;
        std::memcpy(&word, rows[m] + offset, sizeof word);
        const Lanes input(word);
        unroll<kVectors>([&](int v) INGOT_INLINE_LAMBDA {
          tile[m][v] = Terms::accumulate(tile[m][v], input, column[v]);
        });
      });
      weights += kWidth;
    } while (++k < depth);
    Terms::finish(tile, product.output, first, column_of);
  }
  if constexpr (kRows > 1) {
    constexpr int kFewerRows = !kIsCompact ? Terms::fewer_rows(kRows) : kRows > 4 ? 4 : 1;
    if (first < product.rows) multiply_rows<Terms, kFewerRows, kVectors, kIndexed>(product, first);
  }
}

template <typename Terms, bool kIndexed>
INGOT_INLINE void multiply_any_width(const PanelProduct& product) {
  unroll<kMostVectors>([&](auto index) INGOT_INLINE_LAMBDA {
    constexpr int kVectors = index + 1;
    if (product.vectors == kVectors)
      multiply_rows<Terms, Terms::tile_rows(kVectors), kVectors, kIndexed>(product, 0);
  });
}

}  // namespace ingot::cpu::INGOT_ISA
