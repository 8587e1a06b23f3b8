#include "formats/onnx/node.h"

#include <algorithm>
#include <utility>

namespace ingot::onnx {

std::string NodeCall::label() const {
  return std::string(node_.name.empty() && !node_.outputs.empty() ? node_.outputs[0] : node_.name);
}

ValueId NodeCall::input(size_t index) const {
  return index < inputs.size() ? inputs[index] : Program::kAbsent;
}

ValueId NodeCall::output(size_t index) const {
  return index < outputs.size() ? outputs[index] : Program::kAbsent;
}

std::optional<Tensor> NodeCall::constant_input(size_t index) const {
  const Tensor* tensor = program_.find_constant(input(index));
  return tensor != nullptr ? std::optional(*tensor) : std::nullopt;
}

const Program::Statement* NodeCall::find_call(std::string_view name, ValueId result) const {
  const auto& statements = program_.statements;
  // The nodes of a spelt-out op lie together, and a bound keeps the time to load linear.
  constexpr ptrdiff_t kMostSearched = 256;
  const auto end = statements.rbegin() + std::min(std::ssize(statements), kMostSearched);
  const auto found = std::find_if(statements.rbegin(), end, [&](const auto& earlier) {
    return std::ranges::count(earlier.outputs, result) > 0;
  });
  const bool fits = found != end && found->op != nullptr && found->op->name == name;
  return fits && !found->inputs.empty() ? &*found : nullptr;
}

const AttributeProto* NodeCall::find(std::string_view name) const {
  for (const AttributeProto& attribute : node_.attributes) {
    if (attribute.name == name) return &attribute;
  }
  return nullptr;
}

Tensor NodeCall::read_tensor(const AttributeProto& attribute) const {
  if (const auto* dense = std::get_if<TensorProto>(&attribute.value)) return tensors_.read(*dense);
  if (const auto* sparse = std::get_if<SparseTensorProto>(&attribute.value)) {
    return tensors_.read(*sparse);
  }
  const auto* value = std::get_if<Attribute::Value>(&attribute.value);
  if (const auto* integer = std::get_if<int64_t>(value)) return Tensor::of<int64_t>({}, {*integer});
  if (const auto* real = std::get_if<double>(value)) return scalar_tensor(*real, DType::Float32);
  if (const auto* integers = std::get_if<std::vector<int64_t>>(value)) {
    return Tensor::of({std::ssize(*integers)}, *integers);
  }
  if (const auto* reals = std::get_if<std::vector<double>>(value)) {
    return Tensor::of({std::ssize(*reals)}, *reals).cast(DType::Float32);
  }
  throw Unsupported(text("this kind of value for ", attribute.name));
}

ValueId NodeCall::constant(Tensor tensor) {
  const ValueId result = new_value();
  define_constant(result, std::move(tensor));
  return result;
}

void NodeCall::define_constant(ValueId result, Tensor tensor) {
  if (result != Program::kAbsent) program_.constants.emplace(result, std::move(tensor));
}

ValueId NodeCall::scalar(double number, ValueId like) {
  return call("cast_like", {constant(scalar_tensor(number, DType::Float64)), like});
}

ValueId NodeCall::call(std::string_view name, ValueIds operands, Attributes settings) {
  const ValueId result = new_value();
  define({result}, name, std::move(operands), std::move(settings));
  return result;
}

void NodeCall::define(ValueIds results, std::string_view name, ValueIds operands,
                      Attributes settings) {
  const Op* const row = find_op(name);
  if (row == nullptr) throw Unsupported(text("the table has no op ", name));
  while (!operands.empty() && operands.back() == Program::kAbsent) operands.pop_back();
  while (!results.empty() && results.back() == Program::kAbsent) results.pop_back();
  if (results.size() > 1 && !row->count_outputs) {
    throw Unsupported(text("its output number ", results.size() - 1));
  }
  program_.statements.push_back(
      {row, std::move(operands), std::move(settings), std::move(results), label()});
}

void NodeCall::add(Program::Statement statement) {
  statement.label = label();
  program_.statements.push_back(std::move(statement));
}

}  // namespace ingot::onnx
