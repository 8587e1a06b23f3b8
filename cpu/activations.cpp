#include "cpu/activations.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "cpu/requantizing.h"

namespace ingot::cpu {
namespace {

std::optional<float> number_in(const Instruction& literal) {
  float number = 0;
  std::memcpy(&number, &literal.bits, sizeof number);
  return literal.kind == Instruction::Literal && !std::isnan(number) ? std::optional(number)
                                                                     : std::nullopt;
}

// The other operand of `map`, if that is `fn` of `value` and something else.
const Instruction* other_operand(const Stage& stage, int map, Fn fn, int value) {
  const auto [first, second, unused] = stage.code[map].operands;
  if (stage.code[map].fn != fn || (first == value) == (second == value)) return nullptr;
  return &stage.code[first == value ? second : first];
}

// Follows a value through maps with a literal, each of which alone uses the one before.
struct Path {
  // Steps on, and sets `number`, if the next map is `fn`.
  bool take(Fn fn, float& number) {
    const Instruction* operand = next ? other_operand(stage, *next, fn, value) : nullptr;
    const std::optional<float> found = operand != nullptr ? number_in(*operand) : std::nullopt;
    if (!found) return false;
    number = *found;
    value = *next;
    next = only_user(stage, value);
    return true;
  }

  const Stage& stage;
  int value;
  std::optional<int> next;
};

std::vector<int> users_of(const Stage& stage, int value) {
  std::vector<int> users;
  for (int index = 0; index < std::ssize(stage.code); ++index) {
    if (std::ranges::count(stage.code[index].operands, value) > 0) users.push_back(index);
  }
  return users;
}

std::optional<FoundActivation> find_gate(const Stage& stage, int value, int first, int last) {
  Activation gate{Activation::kGate, 0, 0, 1, 0};
  Path path{stage, value, first};
  path.take(Fn::Mul, gate.scale);
  if (!path.take(Fn::Add, gate.shift) || !path.take(Fn::Max, gate.low) ||
      !path.take(Fn::Min, gate.high) || path.next != last ||
      other_operand(stage, last, Fn::Mul, value) == nullptr) {
    return std::nullopt;
  }
  return FoundActivation{gate, nullptr, last};
}

std::optional<FoundActivation> find_leak(const Stage& stage, int value, int last) {
  const auto [condition, below, elsewhere] = stage.code[last].operands;
  if (stage.code[last].fn != Fn::Select || elsewhere != value) return std::nullopt;
  const Instruction& test = stage.code[condition];
  const Instruction* slope = other_operand(stage, below, Fn::Mul, value);
  if (slope == nullptr || test.fn != Fn::Less || test.operands[0] != value ||
      number_in(stage.code[test.operands[1]]) != 0.0F || only_user(stage, condition) != last ||
      only_user(stage, below) != last) {
    return std::nullopt;
  }
  return FoundActivation{{Activation::kLeak, 0, 0, 0, 0}, slope, last};
}

}  // namespace

FoundActivation find_activation(const Stage& stage, int value, bool with_gates) {
  const std::vector<int> users = users_of(stage, value);
  if (with_gates && std::ranges::count(stage.sinks, value, &Sink::value) == 0) {
    const auto found = users.size() == 2   ? find_gate(stage, value, users[0], users[1])
                       : users.size() == 3 ? find_leak(stage, value, users[2])
                                           : std::nullopt;
    if (found) return *found;
  }
  Activation bounds{Activation::kNone, -HUGE_VALF, HUGE_VALF, 0, 0};
  Path path{stage, value, only_user(stage, value)};
  if (path.take(Fn::Max, bounds.low)) bounds.kind = Activation::kRectify;
  if (path.take(Fn::Min, bounds.high)) bounds.kind = Activation::kClamp;
  return {bounds, nullptr, path.value};
}

}  // namespace ingot::cpu
