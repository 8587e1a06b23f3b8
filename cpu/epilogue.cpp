#include "cpu/epilogue.h"

#include <algorithm>
#include <cstring>

#include "cpu/activations.h"
#include "cpu/requantizing.h"

namespace ingot::cpu {
namespace {

// The steps of `Finish`, in order.
enum FinishStep : uint8_t { kBias, kScale, kShift, kResidual };

}  // namespace

Epilogue::Epilogue(const Stage& stage, const Target& target, int64_t run, ScratchLayout& scratch)
    : table_(&target.table), lanes_(target.table.lanes) {
  Stage rest{.domain = stage.domain, .code = stage.code, .sinks = stage.sinks};
  const auto product = std::ranges::find(rest.code, Instruction::Product, &Instruction::kind);
  auto value = static_cast<int>(product - rest.code.begin());

  // Kernels load and store whole vectors, which a row narrower than one has no room for.
  if (run >= lanes_) {
    const bool sums_integers =
        !stage.product.value().input_dtype.is_float() && stage.product->fn != Fn::Max;
    if (sums_integers) value = absorb_requantizing(stage, value);
    if (!requantize_ && product->dtype == DType::Float32)
      value = absorb_activation(stage, absorb_finish(stage, value), target.table);
    const DType dtype = rest.code[value].dtype;
    const auto is_plain = [&](const Sink& sink) {
      return sink.value == value && as_rows(sink.access);
    };
    if (!dtype.is_half() && std::ranges::all_of(rest.sinks, is_plain)) {
      for (const Sink& sink : rest.sinks) copies_.push_back(as_rows(sink.access).value());
      destination_ = copies_.back();
      copies_.pop_back();
      return;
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

int Epilogue::absorb_activation(const Stage& stage, int value, const KernelTable& table) {
  const FoundActivation found = find_activation(stage, value, table.finishes_gates);
  if (found.slope != nullptr && !absorb_factor(stage, found.slope, slope_)) return value;
  finish_.activation = found.activation;
  return found.result;
}

bool Epilogue::absorb_factor(const Stage& stage, const Instruction* operand, Rows& rows) {
  if (operand != nullptr && operand->kind != Instruction::Literal) {
    rows = by_channel(*operand).value_or(Rows());
    return rows.buffer >= 0;
  }
  float literal = 1;
  if (operand != nullptr) std::memcpy(&literal, &operand->bits, sizeof literal);
  literal_factor_.assign(stage.domain.back(), literal);
  return true;
}

int Epilogue::absorb_requantizing(const Stage& stage, int product) {
  const std::optional<Requantizing> found = find_requantizing(stage, product);
  if (!found) return product;
  const std::optional<Rows> bias = found->bias != nullptr ? by_channel(*found->bias) : Rows();
  if (!bias || !absorb_factor(stage, found->scale, scale_)) return product;
  bias_ = *bias;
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

std::optional<Epilogue::Rows> Epilogue::by_channel(const Instruction& operand) {
  if (operand.kind != Instruction::Load || !operand.indices.empty()) return std::nullopt;
  const std::optional<Rows> rows = as_rows(operand.access);
  return rows && rows->pitch == 0 ? rows : std::nullopt;
}

bool Epilogue::absorb(Fn fn, const Instruction& operand, int& next_step) {
  const auto take = [&](FinishStep step) {
    if (step < next_step) return false;
    next_step = step + 1;
    return true;
  };
  if (operand.kind != Instruction::Load || !operand.indices.empty()) return false;
  const std::optional<Rows> rows = as_rows(operand.access);
  if (!rows) return false;
  const bool is_by_channel = rows->pitch == 0;
  Rows* place = fn == Fn::Mul && is_by_channel && take(kScale) ? &scale_
                : fn != Fn::Add                                ? nullptr
                : is_by_channel && take(kBias)                 ? &bias_
                : is_by_channel && take(kShift)                ? &shift_
                : take(kResidual)                              ? &residual_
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
  const auto factor = [&](const Rows& rows) -> const float* {
    const std::vector<float>& literal = epilogue_.literal_factor_;
    return literal.empty() ? address(rows, 0.0F) : &literal[part.first_column];
  };
  std::byte* tile = scratch_ + epilogue_.tile_;
  Output output{};
  output.pitch = runner_ ? std::max(part.columns, epilogue_.lanes_) : epilogue_.destination_.pitch;
  if (epilogue_.requantize_) {
    output.bytes = runner_ ? tile : address(epilogue_.destination_, std::byte());
    output.requantize = *epilogue_.requantize_;
    output.requantize.bias = address(epilogue_.bias_, int32_t());
    output.requantize.scale = factor(epilogue_.scale_);
    return output;
  }
  output.data = runner_ ? reinterpret_cast<float*>(tile) : address(epilogue_.destination_, 0.0F);
  output.finish = epilogue_.finish_;
  output.finish.bias = address(epilogue_.bias_, 0.0F);
  output.finish.scale = address(epilogue_.scale_, 0.0F);
  output.finish.shift = address(epilogue_.shift_, 0.0F);
  output.finish.residual = address(epilogue_.residual_, 0.0F);
  output.finish.slope = factor(epilogue_.slope_);
  output.finish.residual_pitch = epilogue_.residual_.pitch;
  return output;
}

void Epilogue::Writer::pass_on(const Part& part, const Output& output) {
  const bool are_bytes = output.bytes != nullptr;
  std::byte* results = are_bytes ? output.bytes : reinterpret_cast<std::byte*>(output.data);
  const int bytes = are_bytes ? 1 : sizeof(float);
  if (runner_) {
    return runner_->run_on_product(results, bytes, output.pitch, part.first_row, part.rows,
                                   part.first_column, part.columns);
  }
  for (const Rows& rows : epilogue_.copies_) {
    const int64_t start = rows.offset + part.first_row * rows.pitch + part.first_column;
    epilogue_.table_->copy({results, output.pitch, 1},
                           {addresses_[rows.buffer] + start * bytes, rows.pitch, 1}, part.rows,
                           part.columns, bytes);
  }
}

Output from_row(Output output, int64_t row) {
  if (output.finish.residual != nullptr)
    output.finish.residual += row * output.finish.residual_pitch;
  output.data += row * output.pitch;
  return output;
}

}  // namespace ingot::cpu
