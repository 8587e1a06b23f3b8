#include "cpu/requantizing.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace ingot::cpu {
namespace {

// Follows a value through the instructions that alone use it.
class Chain {
 public:
  Chain(const Stage& stage, int start) : stage_(stage), value_(start) {}

  int value() const { return value_; }

  /// Steps on if the next is `fn`, of this type. It gives the other operand, if there is one.
  const Instruction* take(Fn fn, DType dtype) {
    const std::optional<int> user = only_user(stage_, value_);
    if (!user || stage_.code[*user].fn != fn || stage_.code[*user].dtype != dtype) return nullptr;
    const auto [first, second, unused] = stage_.code[*user].operands;
    const int other = arity(fn) == 1 || first != value_ ? first : second;
    value_ = *user;
    return &stage_.code[other];
  }

  /// The same, for a small whole literal. It is `fallback` if there is no such step.
  std::optional<int> take_whole(Fn fn, int fallback) {
    const Instruction* operand = take(fn, DType::Float32);
    if (operand == nullptr) return fallback;
    float number = 0;
    std::memcpy(&number, &operand->bits, sizeof number);
    constexpr float kLargest = 1 << 16;
    if (operand->kind != Instruction::Literal || number != std::trunc(number) ||
        std::abs(number) > kLargest)
      return std::nullopt;
    return static_cast<int>(number);
  }

 private:
  const Stage& stage_;
  int value_;
};

}  // namespace

std::optional<int> only_user(const Stage& stage, int value) {
  std::optional<int> user;
  int64_t uses = std::ranges::count(stage.sinks, value, &Sink::value);
  for (int index = 0; index < std::ssize(stage.code); ++index) {
    const int64_t count = std::ranges::count(stage.code[index].operands, value);
    if (count > 0) user = index;
    uses += count;
  }
  return uses == 1 ? user : std::nullopt;
}

std::optional<Requantizing> find_requantizing(const Stage& stage, int product) {
  Chain chain(stage, product);
  if (stage.code[product].dtype != DType::Int32 && chain.take(Fn::Cast, DType::Int32) == nullptr)
    return std::nullopt;
  Requantizing found{.bias = chain.take(Fn::Add, DType::Int32)};
  if (chain.take(Fn::Cast, DType::Float32) == nullptr) return std::nullopt;
  found.scale = chain.take(Fn::Mul, DType::Float32);
  if (chain.take(Fn::RoundEven, DType::Float32) == nullptr) return std::nullopt;
  const std::optional<int> zero_point = chain.take_whole(Fn::Add, 0);
  const std::optional<int> low = chain.take_whole(Fn::Max, INT8_MIN);
  const std::optional<int> high = chain.take_whole(Fn::Min, UINT8_MAX);
  const bool is_signed = chain.take(Fn::Cast, DType::Int8) != nullptr;
  if (!zero_point || !low || !high || (!is_signed && chain.take(Fn::Cast, DType::UInt8) == nullptr))
    return std::nullopt;
  const int lowest = is_signed ? INT8_MIN : 0;
  found.zero_point = *zero_point;
  found.low = std::clamp(*low, lowest, lowest + UINT8_MAX);
  found.high = std::clamp(*high, lowest, lowest + UINT8_MAX);
  found.result = chain.value();
  return found;
}

}  // namespace ingot::cpu
