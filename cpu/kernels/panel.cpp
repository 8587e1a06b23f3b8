#include "cpu/kernels/panel.h"

namespace ingot::cpu::INGOT_ISA {
namespace {

struct FloatTerms {
  using Element = float;
  using Lanes = Floats;
  using Sum = Floats;

  static constexpr int tile_rows(int vectors) { return kTileRows[vectors]; }
  static constexpr int fewer_rows(int rows) { return rows - 1; }

  // It gives the first step of the depth.
  INGOT_INLINE static int start(auto& tile, const PanelProduct& product, auto column_of) {
    start_tile(tile, product.output.finish, column_of);
    return 0;
  }
  INGOT_INLINE static Floats accumulate(Floats sum, Floats input, Floats weight) {
    return multiply_add(input, weight, sum);
  }
  template <int kRows, int kVectors>
  INGOT_INLINE static void finish(Floats (&tile)[kRows][kVectors], const Output& output,
                                  int64_t first, auto column_of) {
    finish_tile(tile, output, first, kRows, column_of);
  }
};

}  // namespace

void multiply_panel(const PanelProduct& product) {
  if (product.depth_offsets != nullptr) return multiply_any_width<FloatTerms, true>(product);
  multiply_any_width<FloatTerms, false>(product);
}

void multiply_row(const PanelProduct& product) {
  constexpr int kVectors = kRowPanels * kBestVectors;
  constexpr int64_t kWidth = int64_t{kBestVectors} * kLanes;
  const auto column_of = [&](int v) INGOT_INLINE_LAMBDA {
    return v == kVectors - 1 ? product.last_vector : v * kLanes;
  };
  Floats tile[1][kVectors];
  start_tile(tile, product.output.finish, column_of);
  const float* input = static_cast<const float*>(product.input) + product.row_offsets[0];
  const int64_t* offsets = product.depth_offsets;
  const int64_t depth = product.depth;
  for (int64_t k = 0; k < depth; ++k) {
    const Floats term(input[offsets != nullptr ? offsets[k] : k]);
    update_tile(tile, [&](Floats sum, int v) INGOT_INLINE_LAMBDA {
      const float* weights = product.weights + (v / kBestVectors * depth + k) * kWidth;
      return multiply_add(term, load(weights + v % kBestVectors * kLanes), sum);
    });
  }
  finish_tile(tile, product.output, 0, 1, column_of);
}

}  // namespace ingot::cpu::INGOT_ISA
