#pragma once

#include "cpu/kernels/math.h"

// How steps run. Each is a function that takes the accumulator in the eight vector registers that
// both x86-64 and arm64 pass arguments in, and ends by jumping to the next. So a value stays in
// registers from step to step, with no generated code.
namespace ingot::cpu::INGOT_ISA {

inline constexpr int kChunk = kChunkVectors * kLanes;

using Register = Floats::register_type;
using Chunk = Floats[kChunkVectors];
using StepFunction = void (*)(const Step*, const Cursor*, int64_t, int64_t, int64_t, Register,
                              Register, Register, Register, Register, Register, Register, Register);

/// The chunk that a step is at.
struct Place {
  const Step* step;
  const Cursor* cursors;
  int64_t row;
  int64_t column;
  /// The lanes from here to the end of the row. Loads may read past those, and stores may not.
  int64_t remaining;

  template <typename T = float>
  INGOT_INLINE T* operand(int index) const {
    const Cursor& cursor = cursors[step->operands[index]];
    return reinterpret_cast<T*>(cursor.base + row * cursor.row_step + column * cursor.column_step);
  }
};

// A body that is `kRare` at some places has a second copy for them, so that the usual one needs no
// stack frame.
template <typename Body, bool kRare = false>
[[gnu::noinline]] void run_step(const Step* step, const Cursor* cursors, int64_t row, int64_t column,
                                int64_t remaining, Register r0, Register r1, Register r2, Register r3,
                                Register r4, Register r5, Register r6, Register r7) {
  Chunk x = {r0, r1, r2, r3, r4, r5, r6, r7};
  const Place place{step, cursors, row, column, remaining};
  if constexpr (kRare) {
    Body::run_rare(place, x);
  } else {
    if constexpr (requires { Body::is_rare(place, x); }) {
      if (Body::is_rare(place, x)) [[unlikely]] {
        return run_step<Body, true>(step, cursors, row, column, remaining, r0, r1, r2, r3, r4, r5, r6, r7);
      }
    }
    Body::run(place, x);
  }
  reinterpret_cast<StepFunction>(step[1].code)(step + 1, cursors, row, column, remaining, x[0], x[1],
                                               x[2], x[3], x[4], x[5], x[6], x[7]);
}

template <typename Body>
StepCode code_of() {
  return reinterpret_cast<StepCode>(static_cast<StepFunction>(run_step<Body>));
}

/// A step's operand, vector by vector.
template <Operand kKind>
class Source {
 public:
  INGOT_INLINE Source(const Place& place, int index, const Chunk& self) : self_(self) {
    if constexpr (kKind != Operand::Self) address_ = place.operand(index);
    if constexpr (kKind == Operand::Scalar) {
      float value = 0;
      std::memcpy(&value, address_, sizeof value);
      scalar_ = Floats(value);
    }
  }

  INGOT_INLINE Floats operator[](int index) const {
    if constexpr (kKind == Operand::Vector) return load(address_ + index * kLanes);
    return kKind == Operand::Scalar ? scalar_ : self_[index];
  }

 private:
  const Chunk& self_;
  const float* address_ = nullptr;
  Floats scalar_ = Floats(0.0F);
};

/// Replaces each vector of the accumulator by `function(index)`.
template <typename Function>
INGOT_INLINE void update(Chunk& x, Function function) {
  unroll<kChunkVectors>([&](int i) INGOT_INLINE_LAMBDA { x[i] = bits_as<Floats>(function(i)); });
}

/// 1 or 0 in each lane.
template <typename Lanes>
INGOT_INLINE Lanes truth(typename Lanes::batch_bool_type condition) {
  return xsimd::select(condition, bits_as<Lanes>(Ints(1)), bits_as<Lanes>(Ints(0)));
}

/// The two-operand functions that lanes of this type have.
template <Fn kFn, typename Lanes>
INGOT_INLINE Floats combine(Floats left, Floats right) {
  constexpr bool kFloat = std::is_same_v<Lanes, Floats>;
  const auto a = bits_as<Lanes>(left);
  const auto b = bits_as<Lanes>(right);
  if constexpr (kFn == Fn::Add) return bits_as<Floats>(a + b);
  if constexpr (kFn == Fn::Sub) return bits_as<Floats>(a - b);
  if constexpr (kFn == Fn::Mul) return bits_as<Floats>(a * b);
  if constexpr (kFn == Fn::Div) return left / right;
  if constexpr (kFn == Fn::Min) return kFloat ? minimum(left, right) : bits_as<Floats>(xsimd::min(a, b));
  if constexpr (kFn == Fn::Max) return kFloat ? maximum(left, right) : bits_as<Floats>(xsimd::max(a, b));
  if constexpr (kFn == Fn::Equal) return bits_as<Floats>(truth<Lanes>(a == b));
  if constexpr (kFn == Fn::NotEqual) return bits_as<Floats>(truth<Lanes>(~(a == b)));
  if constexpr (kFn == Fn::Less) return bits_as<Floats>(truth<Lanes>(a < b));
  if constexpr (kFn == Fn::LessEqual) return bits_as<Floats>(truth<Lanes>(a <= b));
  if constexpr (kFn == Fn::And) return left & right;
  if constexpr (kFn == Fn::Or) return left | right;
  if constexpr (kFn == Fn::Xor) return left ^ right;
}

// The steps that compute, from arithmetic_steps.cpp.
StepCode cast_step(DType::Kind lanes, DType::Kind to);
StepCode unary_step(Fn fn, DType::Kind lanes);
StepCode binary_step(Fn fn, DType::Kind lanes, Operand other, bool reversed);
StepCode multiply_add_step(MultiplyAdd form, Operand a, Operand b, Operand c);
StepCode select_step(Operand where_true, Operand elsewhere);

}  // namespace ingot::cpu::INGOT_ISA
