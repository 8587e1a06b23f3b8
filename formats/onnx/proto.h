#pragma once

#include <cstdint>
#include <map>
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

/// An attribute whose contents are not read, such as a graph.
struct OpaqueAttribute {
  std::string_view kind;
};

struct AttributeProto {
  std::string_view name;
  std::variant<OpaqueAttribute, Attribute::Value, TensorProto, SparseTensorProto> value;
};

struct NodeProto {
  std::string_view name;
  std::string_view op_type;
  std::string_view domain;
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

struct ModelProto {
  /// The version of each imported domain. ONNX's own domain is the empty one, in nodes too.
  std::map<std::string_view, int64_t> opsets;
  std::optional<GraphProto> graph;
};

ModelProto parse_model(std::string_view bytes);

/// Removes the first varint from `run`.
uint64_t take_varint(std::string_view& run);

}  // namespace ingot::onnx
