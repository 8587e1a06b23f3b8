#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "ingot/call.h"

// The parts of `onnx.proto` that inference needs. Every view points into the file's bytes.
namespace ingot::onnx {

struct TensorProto {
  std::string_view name;
  int64_t data_type = 0;
  Shape dims;
  /// Runs of little-endian elements: `raw_data`, `float_data` or `double_data`.
  std::vector<std::string_view> fixed_data;
  /// Runs of varints: `int32_data`, `int64_data` or `uint64_data`.
  std::vector<std::string_view> varint_data;
  bool is_external = false;
  std::map<std::string_view, std::string_view> external_data;
};

struct SparseTensorProto {
  TensorProto values;
  TensorProto indices;
  Shape dims;
};

struct GraphProto;

/// An attribute whose contents are not read, such as a type.
struct OpaqueAttribute {
  std::string_view kind;
};

struct AttributeProto {
  std::string_view name;
  /// A list of strings is one string, with commas between them.
  std::variant<OpaqueAttribute, Attribute::Value, TensorProto, SparseTensorProto,
               std::shared_ptr<const GraphProto>>
      value;
  /// In a function, the caller's attribute that gives its value.
  std::string_view reference = {};

  /// Null unless it is one.
  const GraphProto* graph() const {
    const auto* held = std::get_if<std::shared_ptr<const GraphProto>>(&value);
    return held != nullptr ? held->get() : nullptr;
  }
};

struct NodeProto {
  std::string_view name;
  std::string_view op_type;
  std::string_view domain;
  /// Tells apart functions of one name.
  std::string_view overload;
  /// An empty name stands for an absent input or an unwanted output.
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<AttributeProto> attributes;
};

struct ValueInfoProto {
  struct Dimension {
    int64_t value = -1;
    std::string_view param;
  };

  std::string_view name;
  /// Zero for all but a dense tensor.
  int64_t elem_type = 0;
  std::optional<std::vector<Dimension>> shape;
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  std::vector<TensorProto> initializers;
  std::vector<SparseTensorProto> sparse_initializers;
  std::vector<ValueInfoProto> inputs;
  std::vector<ValueInfoProto> outputs;
};

/// The version of each imported domain. ONNX's own domain is the empty one, in nodes too.
using Opsets = std::map<std::string_view, int64_t>;

struct FunctionProto {
  /// Its inputs and outputs have only names.
  GraphProto body;
  std::vector<AttributeProto> defaults;
  Opsets opsets;
};

/// A function's domain, name and overload.
using FunctionKey = std::array<std::string_view, 3>;

/// How deep graphs and calls of functions may nest.
inline constexpr int kMostNesting = 64;

struct ModelProto {
  Opsets opsets;
  std::map<FunctionKey, FunctionProto> functions;
  std::optional<GraphProto> graph;
};

ModelProto parse_model(std::string_view bytes);

/// Removes the first varint from `run`.
uint64_t take_varint(std::string_view& run);

}  // namespace ingot::onnx
