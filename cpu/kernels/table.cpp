#include "cpu/kernels/simd.h"

namespace ingot::cpu::INGOT_ISA {

const KernelTable& kernel_table() {
  static const KernelTable table{.lanes = kLanes,
                                 .best_vectors = kBestVectors,
                                 .most_vectors = kMostVectors,
                                 .row_multiple = kRowMultiple,
                                 .finishes_gates = kFinishesGates,
                                 .steps = step_table(),
                                 .array_function = vector_function,
                                 .copy = copy,
                                 .look_up = look_up,
                                 .widen_halves = widen_halves,
                                 .centre = centre,
                                 .multiply_panel = multiply_panel,
                                 .multiply_row = multiply_row,
                                 .row_panels = kRowPanels,
                                 .integers = integer_kernels(),
                                 .multiply_plain_panel = multiply_plain_panel,
                                 .window_rows = window_rows,
                                 .winograd_input = winograd_input,
                                 .winograd_output = winograd_output,
                                 .narrower = nullptr};
  return table;
}

}  // namespace ingot::cpu::INGOT_ISA
