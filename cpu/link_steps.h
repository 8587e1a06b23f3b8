#pragma once

#include <vector>

#include "cpu/kernels/table.h"

// Turns the assembler's steps into as few as the machine can run them in.
namespace ingot::cpu {

struct DraftStep {
  Opcode opcode;
  std::vector<int> streams;
  ArrayFunction function = nullptr;
  /// Set on a store whose value later steps may take from the accumulator.
  bool keeps_accumulator = false;
};

/// Joins neighbours that the list has a pair for.
void pair_steps(std::vector<DraftStep>& drafts, const OpcodePair* pairs);

/// Moves loads and stores into the steps beside them. A store to a tensor moves only for
/// `whole_chunks`, since it would write past the end of a row.
std::vector<Step> link_steps(const std::vector<DraftStep>& drafts, const StepTable& table,
                             bool whole_chunks);

}  // namespace ingot::cpu
