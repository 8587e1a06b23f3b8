#pragma once

#include "backend/stage.h"
#include "cpu/kernels/table.h"

namespace ingot::cpu {

/// Instructions that a kernel can do in its registers, as an `Activation`.
struct FoundActivation {
  Activation activation = {};
  /// For a leak: a literal or a load.
  const Instruction* slope = nullptr;
  /// The last of them, which is the value itself if there are none.
  int result = 0;
};

/// What follows the `float32` instruction `value`, where nothing else uses it or the steps between.
FoundActivation find_activation(const Stage& stage, int value, bool with_gates);

}  // namespace ingot::cpu
