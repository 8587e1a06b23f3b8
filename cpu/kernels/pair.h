#pragma once

#include "cpu/kernels/steps.h"

// Two steps as one.
namespace ingot::cpu::INGOT_ISA {

// A rare case of either must be one that the place alone decides, and the same for both.
template <typename First, typename Second>
struct Then
    : Takes<First::kOperands + Second::kOperands,
            (First::kForms & (kMayLoad | kIsSource)) | (Second::kForms & (kMayStore | kIsSink))> {
  INGOT_INLINE static void run(const Place& place, Chunk& x) {
    First::run(place, x);
    Second::run(place.after(First::kOperands), x);
  }
  INGOT_INLINE static bool is_rare(const Place& place,
                                   const Chunk& x) requires HasRareCase<Second> {
    return Second::is_rare(place, x);
  }
  INGOT_INLINE static void run_rare(const Place& place, Chunk& x) requires HasRareCase<Second> {
    if constexpr (HasRareCase<First>) {
      First::run_rare(place, x);
    } else {
      First::run(place, x);
    }
    Second::run_rare(place.after(First::kOperands), x);
  }
};

template <typename First, typename Second, typename Both = Then<First, Second>>
OpcodePair pair() {
  return {opcode<First>(), opcode<Second>(), opcode<Both>()};
}

template <Fn kFn>
using ByScalar = Binary<kFn, Operand::Scalar>;
template <Fn kFn>
using ByVector = Binary<kFn, Operand::Vector>;
using FromScalar = Binary<Fn::Sub, Operand::Scalar, true>;

}  // namespace ingot::cpu::INGOT_ISA
