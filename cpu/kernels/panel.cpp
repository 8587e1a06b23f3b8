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
    return xsimd::fma(input, weight, sum);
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

}  // namespace ingot::cpu::INGOT_ISA
