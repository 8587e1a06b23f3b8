#include "cpu/kernels/pair.h"

// Each of the commonest steps of arithmetic with each that may follow it. These cost less than the
// jump between them.
namespace ingot::cpu::INGOT_ISA {
namespace {

template <typename... Steps>
struct List {
  static constexpr int kCount = sizeof...(Steps);
};

template <MultiplyAdd kForm, Operand kFactor>
using PlusProduct = FusedMultiplyAdd<kForm, Operand::Vector, kFactor, Operand::Self>;

using Firsts = List<ByVector<Fn::Add>, ByVector<Fn::Sub>, ByVector<Fn::Mul>, ByScalar<Fn::Add>,
                    ByScalar<Fn::Sub>, ByScalar<Fn::Mul>>;
using Seconds = List<ByVector<Fn::Add>, ByVector<Fn::Sub>, ByVector<Fn::Mul>, ByVector<Fn::Div>,
                     Binary<Fn::Div, Operand::Vector, true>, ByScalar<Fn::Max>,
                     PlusProduct<MultiplyAdd::Plain, Operand::Scalar>,
                     PlusProduct<MultiplyAdd::Negate, Operand::Scalar>,
                     PlusProduct<MultiplyAdd::Plain, Operand::Vector>,
                     PlusProduct<MultiplyAdd::Subtract, Operand::Vector>>;

template <typename First, typename... Second>
void add_pairs(OpcodePair*& next, List<Second...> /*seconds*/) {
  ((*next++ = pair<First, Second>()), ...);
}

template <typename... First>
const OpcodePair* all_pairs(List<First...> /*firsts*/) {
  static OpcodePair pairs[sizeof...(First) * Seconds::kCount + 1];
  [[maybe_unused]] OpcodePair* next = pairs;
  (add_pairs<First>(next, Seconds()), ...);
  return pairs;
}

}  // namespace

const OpcodePair* arithmetic_pairs() {
  return all_pairs(std::conditional_t<kIsCompact, List<>, Firsts>());
}

}  // namespace ingot::cpu::INGOT_ISA
