#include "tests/formats/onnx_builder.h"

#include <cctype>
#include <protozero/pbf_writer.hpp>
#include <span>

namespace ingot::onnx_builder {
namespace {

std::string encode(const Attribute& attribute) {
  const std::string& name = attribute.name;
  if (const auto* real = std::get_if<double>(&attribute.value)) {
    return attribute_proto(name, 1, float_field(2, static_cast<float>(*real)));
  }
  if (const auto* integer = std::get_if<int64_t>(&attribute.value)) {
    return attribute_proto(name, 2, integer_field(3, *integer));
  }
  if (const auto* text = std::get_if<std::string>(&attribute.value)) {
    return attribute_proto(name, 3, bytes_field(4, *text));
  }
  std::string list;
  if (const auto* reals = std::get_if<std::vector<double>>(&attribute.value)) {
    for (const double real : *reals) list += float_field(7, static_cast<float>(real));
    return attribute_proto(name, 6, list);
  }
  for (const int64_t integer : std::get<std::vector<int64_t>>(attribute.value)) {
    list += integer_field(8, integer);
  }
  return attribute_proto(name, 7, list);
}

std::string value_info(std::string_view name, int32_t type, const std::string& shape = {}) {
  return bytes_field(1, name) + bytes_field(2, bytes_field(1, integer_field(1, type) + shape));
}

int32_t number_of(DType dtype) {
  for (int32_t number = kFloat; number <= kUInt64; ++number) {
    if (number != kString && DType::from_onnx(number) == dtype) return number;
  }
  return kBFloat16;
}

}  // namespace

std::string integer_field(uint32_t number, int64_t value) {
  std::string field;
  protozero::pbf_writer(field).add_int64(number, value);
  return field;
}

std::string bytes_field(uint32_t number, std::string_view bytes) {
  std::string field;
  protozero::pbf_writer(field).add_bytes(number, std::string(bytes));
  return field;
}

std::string float_field(uint32_t number, float value) {
  std::string field;
  protozero::pbf_writer(field).add_float(number, value);
  return field;
}

std::string packed_field(uint32_t number, const std::vector<int64_t>& values) {
  std::string field;
  protozero::pbf_writer(field).add_packed_int64(number, values.begin(), values.end());
  return field;
}

std::string tensor_proto(std::string_view name, int32_t type, const Shape& dims,
                         const std::string& data) {
  return packed_field(1, dims) + integer_field(2, type) + bytes_field(8, name) + data;
}

std::string floats(std::string_view name, const Shape& dims, const std::vector<float>& values) {
  return tensor_proto(name, kFloat, dims, bytes_field(9, bytes_of(values)));
}

std::string int64s(std::string_view name, const std::vector<int64_t>& values) {
  return tensor_proto(name, kInt64, {std::ssize(values)}, packed_field(7, values));
}

std::string external_pair(std::string_view name, std::string_view location,
                          std::string_view offset) {
  const auto entry = [](std::string_view key, std::string_view value) {
    return bytes_field(13, bytes_field(1, key) + bytes_field(2, value));
  };
  return tensor_proto(name, kFloat, {2},
                      entry("location", location) + entry("offset", offset) + integer_field(14, 1));
}

std::string attribute_proto(std::string_view name, int32_t type, const std::string& value) {
  return bytes_field(5, bytes_field(1, name) + value + integer_field(20, type));
}

std::string tensor_attribute(std::string_view name, const std::string& tensor) {
  return attribute_proto(name, 4, bytes_field(5, tensor));
}

Model& Model::import(std::string_view domain, int64_t version) {
  imports_ += bytes_field(8, bytes_field(1, domain) + integer_field(2, version));
  return *this;
}

Model& Model::input(std::string_view name, int32_t type, const Names& dims) {
  std::string shape;
  for (const std::string& dim : dims) {
    const bool is_number = std::isdigit(dim[0]) != 0 || dim[0] == '-';
    shape += bytes_field(1, is_number ? integer_field(1, std::stoll(dim)) : bytes_field(2, dim));
  }
  graph_ += bytes_field(11, value_info(name, type, bytes_field(2, shape)));
  return *this;
}

Model& Model::input(std::string_view name, int32_t type) {
  graph_ += bytes_field(11, value_info(name, type));
  return *this;
}

Model& Model::output(std::string_view name, int32_t type) {
  graph_ += bytes_field(12, value_info(name, type));
  return *this;
}

Model& Model::weight(const std::string& tensor) {
  graph_ += bytes_field(5, tensor);
  return *this;
}

Model& Model::node(std::string_view op_type, const Names& inputs, const Names& outputs,
                   const Attributes& attributes, const std::string& fields) {
  std::string node = bytes_field(4, op_type) + fields;
  for (const std::string& name : inputs) node += bytes_field(1, name);
  for (const std::string& name : outputs) node += bytes_field(2, name);
  for (const Attribute& attribute : attributes) node += encode(attribute);
  graph_ += bytes_field(1, node);
  nodes_.push_back(node);
  return *this;
}

Model& Model::function(std::string_view domain, std::string_view name, const Names& inputs,
                       const Names& outputs, const Model& body, const std::string& fields) {
  std::string function = bytes_field(1, name) + bytes_field(10, domain) + fields;
  for (const std::string& input : inputs) function += bytes_field(4, input);
  for (const std::string& output : outputs) function += bytes_field(5, output);
  for (const std::string& node : body.nodes_) function += bytes_field(7, node);
  imports_ += bytes_field(25, function);
  return *this;
}

std::string Model::as_attribute(std::string_view name) const {
  return attribute_proto(name, 5, bytes_field(6, graph_));
}

std::string Model::bytes() const { return integer_field(1, 8) + bytes_field(7, graph_) + imports_; }

Module Model::load() const { return load_bytes(bytes()); }

Module load_bytes(std::string_view bytes) { return Module::load(std::as_bytes(std::span(bytes))); }

Var run_node(int64_t opset, std::string_view op_type, const Var& x, const Attributes& attributes,
             const std::vector<std::string>& weights) {
  Model model(opset);
  Names inputs = {"x"};
  for (const std::string& weight : weights) {
    inputs.push_back(weight.empty() ? "" : "w" + std::to_string(inputs.size()));
    // A later name replaces the one that the tensor has.
    if (!weight.empty()) model.weight(weight + bytes_field(8, inputs.back()));
  }
  model.input("x", number_of(x->dtype())).node(op_type, inputs, {"y"}, attributes).output("y");
  return model.load()({x})[0];
}

}  // namespace ingot::onnx_builder
