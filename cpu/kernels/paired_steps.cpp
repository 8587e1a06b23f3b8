#include "cpu/kernels/pair.h"

namespace ingot::cpu::INGOT_ISA {
namespace {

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
template <Operand kExtreme, Operand kIndex>
using IndexIfMatches = Then<Matches<kExtreme>, Select<kIndex, Operand::Scalar>>;
using ShiftAndScale = Then<ByScalar<Fn::Add>, ByScalar<Fn::Mul>>;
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
      pair<ShiftAndScale, ByVector<Fn::Mul>>(),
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
      pair<Matches<Operand::Scalar>, Select<Operand::Vector, Operand::Scalar>>(),
      pair<IndexIfMatches<Operand::Scalar, Operand::Vector>, Fold<Fn::Min, true, Ints>>(),
      pair<Matches<Operand::Vector>, Select<Operand::Scalar, Operand::Scalar>>(),
      pair<IndexIfMatches<Operand::Vector, Operand::Scalar>, Fold<Fn::Min, false, Ints>>(),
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
