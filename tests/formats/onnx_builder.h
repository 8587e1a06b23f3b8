#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/ingot.h"

// Writes small ONNX models. The field and type numbers are those of `onnx.proto`.
namespace ingot::onnx_builder {

enum ElementType : int32_t {
  kFloat = 1,
  kUInt8 = 2,
  kInt8 = 3,
  kUInt16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kString = 8,
  kBool = 9,
  kFloat16 = 10,
  kDouble = 11,
  kUInt32 = 12,
  kUInt64 = 13,
  kBFloat16 = 16,
  kInt4 = 22,
};

// A message is its fields, one after another.
std::string integer_field(uint32_t number, int64_t value);
std::string bytes_field(uint32_t number, std::string_view bytes);
std::string float_field(uint32_t number, float value);
std::string packed_field(uint32_t number, const std::vector<int64_t>& values);

template <typename T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

/// A `TensorProto` whose contents are the fields in `data`.
std::string tensor_proto(std::string_view name, int32_t type, const Shape& dims,
                         const std::string& data);
std::string floats(std::string_view name, const Shape& dims, const std::vector<float>& values);
std::string int64s(std::string_view name, const std::vector<int64_t>& values);

/// A `TensorProto` of two floats that lie in another file.
std::string external_pair(std::string_view name, std::string_view location,
                          std::string_view offset);

/// An `AttributeProto` that holds the field `value`.
std::string attribute_proto(std::string_view name, int32_t type, const std::string& value);
std::string tensor_attribute(std::string_view name, const std::string& tensor);

using Names = std::vector<std::string>;

class Model {
 public:
  explicit Model(int64_t opset) { import("", opset); }

  Model& import(std::string_view domain, int64_t version);
  /// Each of `dims` is a number, the name of a free dimension, or empty.
  Model& input(std::string_view name, int32_t type, const Names& dims);
  /// An input of any shape.
  Model& input(std::string_view name, int32_t type = kFloat);
  Model& output(std::string_view name, int32_t type = kFloat);
  Model& weight(const std::string& tensor);
  /// `fields` are added to the `NodeProto` as they are.
  Model& node(std::string_view op_type, const Names& inputs, const Names& outputs,
              const Attributes& attributes = {}, const std::string& fields = {});

  /// A function with the nodes of `body`. `fields` are added to the `FunctionProto` as they are.
  Model& function(std::string_view domain, std::string_view name, const Names& inputs,
                  const Names& outputs, const Model& body, const std::string& fields = {});
  /// The graph, as a field for `node`.
  std::string as_attribute(std::string_view name) const;

  std::string bytes() const;
  Module load() const;

 private:
  std::string graph_;
  Names nodes_;
  std::string imports_;
};

Module load_bytes(std::string_view bytes);

/// The first output of a model of one node, whose first input is `x` and whose others are weights.
/// An empty weight is an absent input.
Var run_node(int64_t opset, std::string_view op_type, const Var& x,
             const Attributes& attributes = {}, const std::vector<std::string>& weights = {});

}  // namespace ingot::onnx_builder
