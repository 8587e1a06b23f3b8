#include "formats/encoding.h"

#include <algorithm>
#include <cmath>

#include "formats/data_movement.h"

namespace ingot {
namespace {

using Statement = Program::Statement;
using ValueId = Program::ValueId;

void record(Program& program, ValueId id, std::optional<Encoding> encoding) {
  if (!encoding || id == Program::kAbsent) return;
  const auto [lowest, highest] = encoding->limits();
  for (size_t i = 0; i < encoding->scale.size(); ++i) {
    const int64_t zero = encoding->zero_point[i];
    encoding->minimum.push_back(encoding->scale[i] * static_cast<float>(lowest - zero));
    encoding->maximum.push_back(encoding->scale[i] * static_cast<float>(highest - zero));
  }
  program.quantization.try_emplace(id, *encoding);
}

// In these ops each operand is followed by its scale and its zero point, and the result's come
// next.
void record_qlinear(Program& program, const ConstantValues& constants, const Statement& call) {
  size_t first = 0;
  for (; call.op->inputs[first].name != "y_scale"; first += 3) {
    const ValueId id = input_of(call, first);
    std::optional<Encoding> encoding =
        read_encoding(constants, input_of(call, first + 1), input_of(call, first + 2),
                      declared_dtype(program, constants, id));
    if (encoding && !encoding->is_per_tensor() && calls(call, "qlinear_matmul")) {
      const bool is_transposed =
          attributes_of(call).flag(first == 0 ? "transpose_a" : "transpose_b");
      encoding->axis = (first == 0) == is_transposed ? -1 : -2;
    }
    record(program, id, encoding);
  }
  record(program, call.outputs[0],
         read_encoding(constants, input_of(call, first), input_of(call, first + 1), {}));
}

// Moved integers keep their meaning, whichever end of the move it is known at.
void share_across(Program& program, const Statement& statement) {
  const Movement movement = movement_of(statement);
  if (movement.inputs.size() != 1 || movement.adds_zeros) return;
  const auto copy = [&](ValueId from, ValueId to) {
    const auto known = program.quantization.find(from);
    if (known != program.quantization.end() && known->second.scale.size() == 1 &&
        to != Program::kAbsent) {
      program.quantization.try_emplace(to, known->second);
    }
  };
  for (size_t i = 0; i < std::min(movement.results, statement.outputs.size()); ++i) {
    copy(statement.inputs[0], statement.outputs[i]);
    copy(statement.outputs[i], statement.inputs[0]);
  }
}

void describe(const Program& program, const std::vector<ValueId>& ids,
              std::vector<TensorInfo>& infos) {
  for (size_t i = 0; i < infos.size(); ++i) {
    const auto known = program.quantization.find(ids[i]);
    if (known == program.quantization.end()) continue;
    Quantization& copy = infos[i].quantization.emplace(known->second);
    if (copy.axis < 0) copy.axis += static_cast<int>(infos[i].shape.size());
  }
}

}  // namespace

std::pair<int64_t, int64_t> Encoding::limits() const {
  const int64_t levels = int64_t{1} << (8 * dtype.bytes());
  const int64_t lowest = dtype.is_unsigned() ? 0 : -levels / 2;
  return {lowest, lowest + levels - 1};
}

std::optional<Encoding> read_encoding(const ConstantValues& constants, ValueId scale,
                                      ValueId zero_point, std::optional<DType> dtype) {
  const std::optional<Tensor> scales = constants.contents(scale);
  if (!scales || scales->type.dtype != DType::Float32) return std::nullopt;
  Encoding encoding;
  encoding.scale = scales->to_vector<float>();
  // A filter of zeros may have a scale of zero.
  const auto is_valid = [&](float s) {
    return std::isfinite(s) && (encoding.is_per_tensor() ? s > 0 : s >= 0);
  };
  if (encoding.scale.empty() || (!encoding.is_per_tensor() && scales->type.shape.size() != 1) ||
      !std::ranges::all_of(encoding.scale, is_valid)) {
    return std::nullopt;
  }
  encoding.zero_point = {0};
  if (zero_point != Program::kAbsent) {
    const std::optional<Tensor> zeros = constants.contents(zero_point);
    if (!zeros || dtype.value_or(zeros->type.dtype) != zeros->type.dtype) return std::nullopt;
    dtype = zeros->type.dtype;
    encoding.zero_point = zeros->to_vector<int64_t>();
  }
  if (encoding.zero_point.size() == 1)
    encoding.zero_point = Shape(encoding.scale.size(), encoding.zero_point[0]);
  if (!dtype || !dtype->is_integer() || dtype->bytes() > 4 ||
      encoding.zero_point.size() != encoding.scale.size()) {
    return std::nullopt;
  }
  encoding.dtype = *dtype;
  return encoding;
}

std::optional<Encoding> read_encoding(const ConstantValues& constants, const Statement& call,
                                      std::optional<DType> dtype) {
  const AttributeValues attributes = attributes_of(call);
  const bool quantizes = calls(call, "quantize");
  if (attributes.dtype(quantizes ? "precision" : "dtype", DType::Float32) != DType::Float32 ||
      attributes.integer("block_size") != 0) {
    return std::nullopt;
  }
  if (quantizes && (attributes.has("dtype") || input_of(call, 2) == Program::kAbsent))
    dtype = attributes.dtype("dtype", DType::UInt8);
  std::optional<Encoding> encoding =
      read_encoding(constants, input_of(call, 1), input_of(call, 2), dtype);
  if (!encoding || encoding->is_per_tensor()) return encoding;
  const int64_t axis = attributes.integer("axis");
  encoding->axis = static_cast<int>(std::clamp<int64_t>(axis, INT16_MIN, INT16_MAX));
  // A vector has only one axis to choose, whatever the default.
  const TensorType* type = constants.type(input_of(call, 0));
  if (type != nullptr && type->shape.size() == 1 && !attributes.has("axis")) encoding->axis = 0;
  return encoding;
}

std::optional<DType> declared_dtype(const Program& program, const ConstantValues& constants,
                                    ValueId id) {
  if (const TensorType* type = constants.type(id)) return type->dtype;
  for (size_t i = 0; i < program.inputs.size(); ++i) {
    if (program.input_values[i] == id) return program.inputs[i].dtype;
  }
  return std::nullopt;
}

void describe_quantization(Program& program) {
  if (!std::ranges::any_of(program.statements, is_quantized_call)) return;
  ConstantValues constants(program);
  for (const Statement& call : program.statements) {
    constants.follow(call);
    if (!is_quantized_call(call) || call.outputs.empty()) continue;
    if (calls(call, "quantize")) {
      record(program, call.outputs[0], read_encoding(constants, call, {}));
    } else if (calls(call, "dequantize")) {
      const ValueId id = input_of(call, 0);
      record(program, id, read_encoding(constants, call, declared_dtype(program, constants, id)));
    } else {
      record_qlinear(program, constants, call);
    }
  }
  for (const Statement& statement : program.statements) share_across(program, statement);
  for (auto last = program.statements.rbegin(); last != program.statements.rend(); ++last)
    share_across(program, *last);
  for (auto& [id, quantization] : program.quantization) {
    const TensorType* type = constants.type(id);
    if (type != nullptr && quantization.axis < 0)
      quantization.axis += static_cast<int>(type->shape.size());
  }
  describe(program, program.input_values, program.inputs);
  describe(program, program.output_values, program.outputs);
}

bool is_quantized_call(const Statement& statement) {
  return calls(statement, "quantize") || calls(statement, "dequantize") ||
         (statement.op != nullptr && statement.op->group != kCustomGroup &&
          statement.op->name.starts_with("qlinear_"));
}

}  // namespace ingot
