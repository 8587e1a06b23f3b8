#include "cpu/kernels/steps.h"

namespace ingot::cpu::INGOT_ISA {
namespace {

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
using Square = Binary<Fn::Mul, Operand::Self>;
using Affine =
    FusedMultiplyAdd<MultiplyAdd::Plain, Operand::Self, Operand::Scalar, Operand::Scalar>;
using Clamp = Then<ByScalar<Fn::Max>, ByScalar<Fn::Min>>;
using SumEachLane = Fold<Fn::Add, false>;
using SumAcrossLanes = Fold<Fn::Add, true>;
using MaxAcrossLanes = Fold<Fn::Max, true>;
using KeepAndSum = Then<Store<float>, SumAcrossLanes>;
using KeepAndMax = Then<Store<float>, MaxAcrossLanes>;
template <Operand kScale, Operand kShift>
using ScaleAndShift = FusedMultiplyAdd<MultiplyAdd::Plain, Operand::Self, kScale, kShift>;
using Standardise = Then<ByScalar<Fn::Sub>, ByScalar<Fn::Mul>>;
using Quantise = Then<Then<RoundEven, ByScalar<Fn::Add>>, Clamp>;
using Matches = ByScalar<Fn::Equal>;
using EitherOr = Binary<Fn::Or, Operand::Vector, false, Ints>;
using PickIndex = Select<Operand::Vector, Operand::Scalar>;
using Requantise = Then<Then<IntToFloat, ByVector<Fn::Mul>>, Quantise>;
template <typename T>
using StoreSaturated = Then<CastForStore<T>, Store<T>>;
template <typename Load>
using Pixels = Then<Load, IntToFloat>;
using Reciprocal = Binary<Fn::Div, Operand::Scalar, true>;

}  // namespace

const OpcodePair* step_pairs() {
  static const OpcodePair pairs[] = {
      // Activations.
      pair<ByScalar<Fn::Max>, ByScalar<Fn::Min>>(),
      pair<Affine, Clamp>(),
      pair<Affine, ByVector<Fn::Mul>>(),
      pair<Clamp, ByVector<Fn::Mul>>(),
      pair<Then<Affine, Clamp>, ByVector<Fn::Mul>>(),
      pair<Then<ByScalar<Fn::Add>, Reciprocal>, ByVector<Fn::Mul>>(),
      pair<ByVector<Fn::Add>, ByScalar<Fn::Max>>(),
      pair<ByVector<Fn::Sub>, ByScalar<Fn::Max>>(),
      pair<ByScalar<Fn::Add>, Reciprocal>(),
      pair<Each<negate, kMayLoad>, Exponential>(),
      // Quantising.
      pair<IntToFloat, ByVector<Fn::Mul>>(),
      pair<RoundEven, ByScalar<Fn::Add>>(),
      pair<Then<RoundEven, ByScalar<Fn::Add>>, Clamp>(),
      pair<Then<IntToFloat, ByVector<Fn::Mul>>, Quantise>(),
      pair<ByScalar<Fn::Div>, Quantise>(),
      // Shifting and scaling.
      pair<ByScalar<Fn::Add>, ByScalar<Fn::Mul>>(),
      pair<ByScalar<Fn::Sub>, ByScalar<Fn::Mul>>(),
      pair<ByVector<Fn::Sub>, ByVector<Fn::Mul>>(),
      pair<ByScalar<Fn::Sub>, Exponential>(),
      // The overlap of two intervals.
      pair<ByScalar<Fn::Min>, Nested<Fn::Sub, Fn::Max>>(),
      pair<Then<ByScalar<Fn::Min>, Nested<Fn::Sub, Fn::Max>>, ByScalar<Fn::Max>>(),
      // Distances, norms and dot products.
      pair<FromScalar, Square>(),
      pair<ByScalar<Fn::Sub>, Square>(),
      pair<ByVector<Fn::Sub>, Square>(),
      pair<Then<FromScalar, Square>, SumEachLane>(),
      pair<Then<ByScalar<Fn::Sub>, Square>, SumEachLane>(),
      pair<Square, SumAcrossLanes>(),
      pair<ByVector<Fn::Mul>, SumAcrossLanes>(),
      pair<ByScalar<Fn::Mul>, SumEachLane>(),
      // The passes of softmax and of the norms.
      pair<Store<float>, SumAcrossLanes>(),
      pair<Store<float>, MaxAcrossLanes>(),
      pair<ByVector<Fn::Add>, KeepAndSum>(),
      pair<ByVector<Fn::Add>, KeepAndMax>(),
      pair<ScaleAndShift<Operand::Scalar, Operand::Vector>, KeepAndMax>(),
      pair<Then<ByScalar<Fn::Sub>, Exponential>, KeepAndSum>(),
      pair<Then<ByScalar<Fn::Sub>, Square>, SumAcrossLanes>(),
      pair<Standardise, ScaleAndShift<Operand::Vector, Operand::Vector>>(),
      // The index of an extreme.
      pair<Matches, EitherOr>(),
      pair<Then<Matches, EitherOr>, PickIndex>(),
      pair<Then<Then<Matches, EitherOr>, PickIndex>, Fold<Fn::Min, true, Ints>>(),
      // Bytes in and out.
      pair<LoadVector<uint8_t>, IntToFloat>(),
      pair<LoadVector<int8_t>, IntToFloat>(),
      pair<LoadEveryByte<3>, IntToFloat>(),
      pair<LoadEveryByte<4>, IntToFloat>(),
      pair<Pixels<LoadVector<uint8_t>>, Standardise>(),
      pair<Pixels<LoadEveryByte<3>>, Standardise>(),
      pair<Pixels<LoadEveryByte<4>>, Standardise>(),
      pair<Pixels<LoadVector<uint8_t>>, Affine>(),
      pair<Pixels<LoadEveryByte<3>>, Affine>(),
      pair<Pixels<LoadEveryByte<4>>, Affine>(),
      pair<Requantise, StoreSaturated<int8_t>>(),
      pair<Requantise, StoreSaturated<uint8_t>>(),
      pair<Each<float_to_int<int8_t>, kMayLoad>, Store<int8_t>, StoreSaturated<int8_t>>(),
      pair<Each<float_to_int<uint8_t>, kMayLoad>, Store<uint8_t>, StoreSaturated<uint8_t>>(),
      {},
  };
  return pairs;
}

}  // namespace ingot::cpu::INGOT_ISA
