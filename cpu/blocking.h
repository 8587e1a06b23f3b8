#pragma once

#include "backend/stage.h"

namespace ingot::cpu {

/// How a loop walks its domain: block by block, where a block is some rows of the last axis but one
/// by some columns of the last. Vectors run along the columns.
struct Blocking {
  int64_t rows = 1;
  int64_t columns = 1;
  /// Whether a block runs as one long row, which fills the vectors when rows are short. Operands
  /// that do not lie that way are copied first.
  bool flattened = false;
  /// An estimate.
  double cycles_per_point = 1;
};

/// Whether the stage only moves elements from one tensor to another.
bool is_plain_copy(const Stage& stage);

/// Merges the stage's axes where it can, and moves the best two to the end. The first `fixed` axes
/// stay as they are. An epilogue, which has a product in its code, keeps the order of its points.
Blocking arrange(Stage& stage, int fixed, int64_t chunk);

}  // namespace ingot::cpu
