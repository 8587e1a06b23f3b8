#include "cpu/kernels/steps.h"

namespace ingot::cpu::INGOT_ISA {
namespace {

// Calls `make` with an operand's kind as a constant.
template <typename Make>
Opcode with_kind(Operand kind, Make make) {
  if (kind == Operand::Vector) return make(std::integral_constant<Operand, Operand::Vector>());
  if (kind == Operand::Scalar) return make(std::integral_constant<Operand, Operand::Scalar>());
  return make(std::integral_constant<Operand, Operand::Self>());
}

template <Fn kFn, typename Lanes>
Opcode binary_for(Operand other, bool reversed) {
  constexpr bool kOrdered =
      kFn == Fn::Sub || kFn == Fn::Div || kFn == Fn::Less || kFn == Fn::LessEqual;
  return with_kind(other, [&](auto kind) {
    return reversed ? opcode<Binary<kFn, kind, kOrdered && kind != Operand::Self, Lanes>>()
                    : opcode<Binary<kFn, kind, false, Lanes>>();
  });
}

template <typename Lanes>
Opcode shared_binary(Fn fn, Operand other, bool reversed) {
  switch (fn) {
    case Fn::Add:
      return binary_for<Fn::Add, Lanes>(other, reversed);
    case Fn::Sub:
      return binary_for<Fn::Sub, Lanes>(other, reversed);
    case Fn::Mul:
      return binary_for<Fn::Mul, Lanes>(other, reversed);
    case Fn::Min:
      return binary_for<Fn::Min, Lanes>(other, reversed);
    case Fn::Max:
      return binary_for<Fn::Max, Lanes>(other, reversed);
    case Fn::Equal:
      return binary_for<Fn::Equal, Lanes>(other, reversed);
    case Fn::NotEqual:
      return binary_for<Fn::NotEqual, Lanes>(other, reversed);
    case Fn::Less:
      return binary_for<Fn::Less, Lanes>(other, reversed);
    case Fn::LessEqual:
      return binary_for<Fn::LessEqual, Lanes>(other, reversed);
    default:
      return nullptr;
  }
}

template <Fn kFn>
Opcode nested_for(Fn inner) {
  if (inner == Fn::Add) return opcode<Nested<kFn, Fn::Add>>();
  if (inner == Fn::Sub) return opcode<Nested<kFn, Fn::Sub>>();
  if (inner == Fn::Min) return opcode<Nested<kFn, Fn::Min>>();
  return inner == Fn::Max ? opcode<Nested<kFn, Fn::Max>>() : nullptr;
}

template <MultiplyAdd kForm>
Opcode multiply_add_for(Operand a, Operand b, Operand c) {
  return with_kind(b, [&](auto b_kind) {
    return with_kind(a == Operand::Self ? c : a, [&](auto kind) -> Opcode {
      if constexpr (kind == Operand::Self) {
        return nullptr;
      } else if (a == Operand::Self) {
        return opcode<FusedMultiplyAdd<kForm, Operand::Self, b_kind, kind>>();
      } else {
        return opcode<FusedMultiplyAdd<kForm, kind, b_kind, Operand::Self>>();
      }
    });
  });
}

}  // namespace

Opcode binary_step(Fn fn, DType::Kind lanes, Operand other, bool reversed) {
  if (lanes == DType::Float32) {
    if (fn == Fn::Div) return binary_for<Fn::Div, Floats>(other, reversed);
    return shared_binary<Floats>(fn, other, reversed);
  }
  if (fn == Fn::And) return binary_for<Fn::And, Ints>(other, reversed);
  if (fn == Fn::Or) return binary_for<Fn::Or, Ints>(other, reversed);
  if (fn == Fn::Xor) return binary_for<Fn::Xor, Ints>(other, reversed);
  const bool needs_order = fn == Fn::Min || fn == Fn::Max || fn == Fn::Less || fn == Fn::LessEqual;
  return lanes == DType::UInt32 && needs_order ? nullptr : shared_binary<Ints>(fn, other, reversed);
}

Opcode nested_step(Fn fn, Fn inner) {
  if (fn == Fn::Add) return nested_for<Fn::Add>(inner);
  if (fn == Fn::Sub) return nested_for<Fn::Sub>(inner);
  return fn == Fn::Mul ? nested_for<Fn::Mul>(inner) : nullptr;
}

Opcode multiply_add_step(MultiplyAdd form, Operand a, Operand b, Operand c) {
  if (form == MultiplyAdd::Subtract) return multiply_add_for<MultiplyAdd::Subtract>(a, b, c);
  if (form == MultiplyAdd::Negate) return multiply_add_for<MultiplyAdd::Negate>(a, b, c);
  return multiply_add_for<MultiplyAdd::Plain>(a, b, c);
}

Opcode matches_step(Operand other) {
  return other == Operand::Scalar ? opcode<Matches<Operand::Scalar>>()
                                  : opcode<Matches<Operand::Vector>>();
}

Opcode select_step(Operand where_true, Operand elsewhere) {
  return with_kind(where_true, [&](auto first) {
    return with_kind(elsewhere, [&](auto second) { return opcode<Select<first, second>>(); });
  });
}

}  // namespace ingot::cpu::INGOT_ISA
