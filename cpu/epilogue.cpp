#include "cpu/epilogue.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace ingot::cpu {
namespace {

// The steps of `Finish`, in order.
enum FinishStep : uint8_t { kBias, kScale, kShift, kResidual, kLow, kHigh };

// The one instruction that uses a value, if nothing else does.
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

}  // namespace

Epilogue::Epilogue(const Stage& stage, const Target& target, int64_t run, ScratchLayout& scratch)
    : lanes_(target.table.lanes) {
  Stage rest{.domain = stage.domain, .code = stage.code, .sinks = stage.sinks};
  const auto product = std::ranges::find(rest.code, Instruction::Product, &Instruction::kind);
  auto value = static_cast<int>(product - rest.code.begin());

  // Kernels load and store whole vectors, which a row narrower than one has no room for.
  if (run >= lanes_ && product->dtype == DType::Float32) {
    // A bias starts the sum, which a maximum does not have.
    int next_step = stage.product && stage.product->fn == Fn::Max ? kScale : kBias;
    while (const std::optional<int> user = only_user(rest, value)) {
      const Instruction& map = rest.code[*user];
      if (arity(map.fn) != 2) break;
      if (!absorb(map.fn, rest.code[map.operands[map.operands[0] == value ? 1 : 0]], next_step))
        break;
      value = *user;
    }
    if (rest.sinks.size() == 1 && rest.sinks[0].value == value) {
      destination_ = as_rows(rest.sinks[0].access, DType::Float32).value_or(Rows());
      if (destination_.buffer >= 0) return;
    }
    rest.code[value] = {.kind = Instruction::Product, .dtype = DType::Float32};
    rest.remove_dead_code();
  }
  rest_.emplace(std::move(rest), target.buffers, target.table, scratch);
}

std::optional<Epilogue::Rows> Epilogue::as_rows(const Access& access, DType dtype) {
  const Strided& positions = access.positions;
  const Strided rows = positions.sliced(positions.rank() - 1, 0, 1).coalesced();
  if (dtype != DType::Float32 || positions.strides.back() != 1 || rows.rank() > 1)
    return std::nullopt;
  return Rows{access.tensor, positions.offset, rows.rank() == 1 ? rows.strides[0] : 0};
}

bool Epilogue::absorb(Fn fn, const Instruction& operand, int& next_step) {
  const auto take = [&](FinishStep step) {
    if (step < next_step) return false;
    next_step = step + 1;
    return true;
  };
  if (operand.kind == Instruction::Literal) {
    float bound = 0;
    std::memcpy(&bound, &operand.bits, sizeof bound);
    if (std::isnan(bound) || (fn != Fn::Max && fn != Fn::Min) ||
        !take(fn == Fn::Max ? kLow : kHigh)) {
      return false;
    }
    (fn == Fn::Max ? finish_.low : finish_.high) = bound;
    (fn == Fn::Max ? finish_.has_low : finish_.has_high) = true;
    return true;
  }
  if (operand.kind != Instruction::Load || !operand.indices.empty()) return false;
  const std::optional<Rows> rows = as_rows(operand.access, operand.dtype);
  if (!rows) return false;
  const bool by_channel = rows->pitch == 0;
  Rows* place = fn == Fn::Mul && by_channel && take(kScale) ? &scale_
                : fn != Fn::Add                             ? nullptr
                : by_channel && take(kBias)                 ? &bias_
                : by_channel && take(kShift)                ? &shift_
                : take(kResidual)                           ? &residual_
                                                            : nullptr;
  if (place != nullptr) *place = *rows;
  return place != nullptr;
}

void Epilogue::reserve_tile(int64_t rows, int64_t columns, ScratchLayout& scratch) {
  const int64_t floats = rows * std::max(columns, lanes_) + kChunkVectors * lanes_;
  if (rest_) tile_ = scratch.add(floats * int64_t{sizeof(float)});
}

Epilogue::Writer::Writer(const Epilogue& epilogue, std::byte* const* addresses, std::byte* scratch)
    : epilogue_(epilogue), addresses_(addresses), scratch_(scratch) {
  if (epilogue.rest_) runner_.emplace(*epilogue.rest_, addresses, scratch);
}

Output Epilogue::Writer::output_for(const Part& part) const {
  const auto address = [&](const Rows& rows) -> float* {
    if (rows.buffer < 0) return nullptr;
    return reinterpret_cast<float*>(addresses_[rows.buffer]) +
           (rows.offset + part.first_row * rows.pitch + part.first_column);
  };
  Output output{address(epilogue_.destination_), epilogue_.destination_.pitch, epilogue_.finish_};
  output.finish.bias = address(epilogue_.bias_);
  output.finish.scale = address(epilogue_.scale_);
  output.finish.shift = address(epilogue_.shift_);
  output.finish.residual = address(epilogue_.residual_);
  output.finish.residual_pitch = epilogue_.residual_.pitch;
  if (runner_) {
    output.data = reinterpret_cast<float*>(scratch_ + epilogue_.tile_);
    output.pitch = std::max(part.columns, epilogue_.lanes_);
  }
  return output;
}

Output from_row(Output output, int64_t row) {
  if (output.finish.residual != nullptr)
    output.finish.residual += row * output.finish.residual_pitch;
  output.data += row * output.pitch;
  return output;
}

Output from_column(Output output, int64_t column) {
  Finish& finish = output.finish;
  for (const float** values : {&finish.bias, &finish.scale, &finish.shift, &finish.residual}) {
    if (*values != nullptr) *values += column;
  }
  output.data += column;
  return output;
}

}  // namespace ingot::cpu
