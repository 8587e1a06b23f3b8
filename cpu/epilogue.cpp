#include "cpu/epilogue.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "cpu/requantizing.h"

namespace ingot::cpu {
namespace {

// The steps of `Finish`, in order.
enum FinishStep : uint8_t { kBias, kScale, kShift, kResidual, kLow, kHigh };

}  // namespace

Epilogue::Epilogue(const Stage& stage, const Target& target, int64_t run, ScratchLayout& scratch)
    : lanes_(target.table.lanes) {
  Stage rest{.domain = stage.domain, .code = stage.code, .sinks = stage.sinks};
  const auto product = std::ranges::find(rest.code, Instruction::Product, &Instruction::kind);
  auto value = static_cast<int>(product - rest.code.begin());

  // Kernels load and store whole vectors, which a row narrower than one has no room for.
  if (run >= lanes_) {
    const bool sums_integers =
        !stage.product.value().input_dtype.is_float() && stage.product->fn != Fn::Max;
    if (sums_integers) value = absorb_requantizing(stage, value);
    if (!requantize_ && product->dtype == DType::Float32) value = absorb_finish(stage, value);
    const DType dtype = rest.code[value].dtype;
    if (!dtype.is_half() && rest.sinks.size() == 1 && rest.sinks[0].value == value) {
      destination_ = as_rows(rest.sinks[0].access).value_or(Rows());
      if (destination_.buffer >= 0) return;
    }
    rest.code[value] = {.kind = Instruction::Product, .dtype = dtype};
    rest.remove_dead_code();
  }
  rest_.emplace(std::move(rest), target.buffers, target.table, scratch);
}

int Epilogue::absorb_finish(const Stage& stage, int product) {
  // A bias starts the sum, which a maximum does not have.
  int next_step = stage.product && stage.product->fn == Fn::Max ? kScale : kBias;
  int value = product;
  while (const std::optional<int> user = only_user(stage, value)) {
    const Instruction& map = stage.code[*user];
    if (arity(map.fn) != 2 ||
        !absorb(map.fn, stage.code[map.operands[map.operands[0] == value ? 1 : 0]], next_step))
      break;
    value = *user;
  }
  return value;
}

int Epilogue::absorb_requantizing(const Stage& stage, int product) {
  const std::optional<Requantizing> found = find_requantizing(stage, product);
  if (!found) return product;
  const auto by_channel = [](const Instruction* operand) -> std::optional<Rows> {
    if (operand == nullptr) return Rows();
    const std::optional<Rows> rows = operand->kind == Instruction::Load && operand->indices.empty()
                                         ? as_rows(operand->access)
                                         : std::nullopt;
    return rows && rows->pitch == 0 ? rows : std::nullopt;
  };
  const bool is_literal = found->scale != nullptr && found->scale->kind == Instruction::Literal;
  const std::optional<Rows> bias = by_channel(found->bias);
  const std::optional<Rows> scale = by_channel(is_literal ? nullptr : found->scale);
  if (!bias || !scale) return product;
  bias_ = *bias;
  scale_ = *scale;
  float literal = 1;
  if (is_literal) std::memcpy(&literal, &found->scale->bits, sizeof literal);
  if (scale_.buffer < 0) literal_scale_.assign(stage.domain.back(), literal);
  requantize_ = {nullptr,
                 nullptr,
                 static_cast<float>(found->low - found->zero_point),
                 static_cast<float>(found->high - found->zero_point),
                 found->zero_point,
                 stage.code[found->result].dtype == DType::Int8};
  return found->result;
}

std::optional<Epilogue::Rows> Epilogue::as_rows(const Access& access) {
  const Strided& positions = access.positions;
  const Strided rows = positions.sliced(positions.rank() - 1, 0, 1).coalesced();
  if (positions.strides.back() != 1 || rows.rank() > 1) return std::nullopt;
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
  const std::optional<Rows> rows = as_rows(operand.access);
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
  const auto address = [&]<typename T>(const Rows& rows, T) -> T* {
    if (rows.buffer < 0) return nullptr;
    return reinterpret_cast<T*>(addresses_[rows.buffer]) +
           (rows.offset + part.first_row * rows.pitch + part.first_column);
  };
  std::byte* tile = scratch_ + epilogue_.tile_;
  Output output{};
  output.pitch = runner_ ? std::max(part.columns, epilogue_.lanes_) : epilogue_.destination_.pitch;
  if (epilogue_.requantize_) {
    output.bytes = runner_ ? tile : address(epilogue_.destination_, std::byte());
    output.requantize = *epilogue_.requantize_;
    output.requantize.bias = address(epilogue_.bias_, int32_t());
    output.requantize.scale = epilogue_.literal_scale_.empty()
                                  ? address(epilogue_.scale_, 0.0F)
                                  : &epilogue_.literal_scale_[part.first_column];
    return output;
  }
  output.data = runner_ ? reinterpret_cast<float*>(tile) : address(epilogue_.destination_, 0.0F);
  output.finish = epilogue_.finish_;
  output.finish.bias = address(epilogue_.bias_, 0.0F);
  output.finish.scale = address(epilogue_.scale_, 0.0F);
  output.finish.shift = address(epilogue_.shift_, 0.0F);
  output.finish.residual = address(epilogue_.residual_, 0.0F);
  output.finish.residual_pitch = epilogue_.residual_.pitch;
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
  const auto advance = [column](auto*&... values) {
    ((values = values != nullptr ? values + column : nullptr), ...);
  };
  advance(finish.bias, finish.scale, finish.shift, finish.residual, output.data, output.bytes,
          output.requantize.bias, output.requantize.scale);
  return output;
}

}  // namespace ingot::cpu
