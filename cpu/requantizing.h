#pragma once

#include <optional>

#include "backend/stage.h"

namespace ingot::cpu {

/// The one instruction that uses a value, if nothing else does.
std::optional<int> only_user(const Stage& stage, int value);

/// The instructions that take a product's exact sums to bytes: add a bias, convert, scale, round,
/// add a zero point, clamp and cast. A kernel can do these in its registers.
struct Requantizing {
  /// Null where the stage lacks one. Each is a load, or the scale a literal.
  const Instruction* bias = nullptr;
  const Instruction* scale = nullptr;
  int zero_point = 0;
  int low = 0;
  int high = 0;
  /// The cast.
  int result = 0;
};

/// `product` is the instruction, whose values must be whole numbers.
std::optional<Requantizing> find_requantizing(const Stage& stage, int product);

}  // namespace ingot::cpu
