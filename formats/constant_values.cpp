#include "formats/constant_values.h"

#include <algorithm>
#include <string_view>

namespace ingot {
namespace {

constexpr std::string_view kPlainOps[] = {"cast",     "cast_like", "dequantize", "full",
                                          "identity", "multiply",  "quantize",   "reshape",
                                          "squeeze",  "transpose", "unsqueeze"};
// A small file could otherwise ask for any amount of memory.
constexpr int64_t kMostNewElements = 1 << 20;

}  // namespace

ConstantValues::ConstantValues(Program& program) : program_(program) {
  for (const auto& [id, tensor] : program.constants) values_[id] = constant(trace_, tensor);
}

void ConstantValues::follow(const Program::Statement& statement) {
  if (statement.op == nullptr || statement.outputs.size() != 1) return;
  if (std::ranges::count(kPlainOps, statement.op->name) == 0) return;
  Values inputs;
  int64_t limit = kMostNewElements;
  for (const Program::ValueId id : statement.inputs) {
    if (id != Program::kAbsent && !values_.contains(id)) return;
    inputs.push_back(id == Program::kAbsent ? Value() : values_.at(id));
    if (inputs.back()) limit = std::max(limit, inputs.back().size());
  }
  try {
    const Value result = expand(*statement.op, trace_, inputs, statement.attributes, "")[0];
    if (result.size() <= limit && statement.outputs[0] != Program::kAbsent)
      values_[statement.outputs[0]] = result;
  } catch (const Error&) {
    // The call stays in the program, and reports its fault when the model is called.
    return;
  }
}

Program::ValueId ConstantValues::add(Tensor tensor) {
  const Program::ValueId id = program_.new_value();
  values_[id] = constant(trace_, tensor);
  program_.constants.emplace(id, std::move(tensor));
  return id;
}

const TensorType* ConstantValues::type(Program::ValueId id) const {
  return values_.contains(id) ? &values_.at(id).type() : nullptr;
}

std::optional<Tensor> ConstantValues::contents(Program::ValueId id) const {
  if (!values_.contains(id)) return std::nullopt;
  const Node& node = trace_.graph[values_.at(id).id()];
  return node.prim == Prim::Constant ? node.tensor() : read(values_.at(id));
}

std::optional<double> ConstantValues::number(Program::ValueId id) const {
  if (type(id) == nullptr || type(id)->size() != 1) return std::nullopt;
  const std::optional<Tensor> tensor = contents(id);
  return tensor ? std::optional(tensor->to_vector<double>()[0]) : std::nullopt;
}

}  // namespace ingot
