#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "backend/fail.h"
#include "expr/program.h"
#include "formats/onnx/proto.h"
#include "formats/onnx/tensors.h"

namespace ingot::onnx {

using ValueId = Program::ValueId;
using ValueIds = std::vector<ValueId>;

/// One ONNX node on its way to becoming op calls. An adapter edits these fields, and the reader
/// then adds the call that they describe.
class NodeCall {
 public:
  NodeCall(const NodeProto& node, Program& program, TensorReader& tensors)
      : node_(node), program_(program), tensors_(tensors) {}

  /// An op of the table. Empty where the adapter defines the outputs itself.
  std::string_view op;
  ValueIds inputs;
  /// Under the op's names for them.
  Attributes attributes;
  /// One for each that the node lists, with `kAbsent` where nothing uses it.
  ValueIds outputs;

  const NodeProto& node() const { return node_; }
  /// The node's name, or else that of its first output.
  std::string label() const;

  ValueId input(size_t index) const;
  ValueId output(size_t index) const;
  /// The contents of an input that is a weight or a `Constant`.
  std::optional<Tensor> constant_input(size_t index) const;

  /// The call that gives `result`, if it is of the op `name` and has inputs. Adding to the program
  /// invalidates it.
  const Program::Statement* find_call(std::string_view name, ValueId result) const;

  /// The node's own attribute of that name, or null.
  const AttributeProto* find(std::string_view name) const;
  /// The node's own attribute, which is an error if it is of another kind.
  template <typename T>
  T get(std::string_view name, T fallback) const {
    const AttributeProto* attribute = find(name);
    if (attribute == nullptr) return fallback;
    const T* value = std::get_if<T>(std::get_if<Attribute::Value>(&attribute->value));
    if (value == nullptr) throw Unsupported(text("this kind of value for ", name));
    return *value;
  }
  /// A tensor, a number or a list of numbers, as a tensor.
  Tensor read_tensor(const AttributeProto& attribute) const;

  // These add to the program ahead of the node's own call.
  ValueId new_value() { return program_.new_value(); }
  ValueId constant(Tensor tensor);
  void define_constant(ValueId result, Tensor tensor);
  /// A rank-0 constant of the type of `like`.
  ValueId scalar(double number, ValueId like);
  ValueId call(std::string_view name, ValueIds operands, Attributes settings = {});
  void define(ValueIds results, std::string_view name, ValueIds operands, Attributes settings = {});

  /// Adds a branch or a loop, under the node's name.
  void add(Program::Statement statement);

 private:
  const NodeProto& node_;
  Program& program_;
  TensorReader& tensors_;
};

}  // namespace ingot::onnx
