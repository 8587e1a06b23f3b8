#include "formats/onnx/proto.h"

#include <absl/strings/str_join.h>

#include <cstring>
#include <protozero/pbf_reader.hpp>
#include <string>
#include <utility>

#include "backend/fail.h"

// The field numbers are those of `onnx.proto`.
namespace ingot::onnx {
namespace {

using protozero::pbf_wire_type;

[[noreturn]] void fail_damaged(std::string_view cause) {
  fail("the file is damaged, or is not an ONNX model: ", cause);
}

/// One field of a message. A repeated field may be packed or not, so `payload` is the same for
/// both: a run of one or more encoded values.
struct Field {
  uint32_t number = 0;
  pbf_wire_type wire_type = pbf_wire_type::unknown;
  std::string_view payload;

  std::string_view run_of(pbf_wire_type element) const {
    if (wire_type != element && wire_type != pbf_wire_type::length_delimited) {
      fail_damaged("a field has the wrong wire type");
    }
    return payload;
  }
  std::string_view bytes() const { return run_of(pbf_wire_type::length_delimited); }

  int64_t integer() const {
    if (wire_type != pbf_wire_type::varint) fail_damaged("a field has the wrong wire type");
    std::string_view run = payload;
    return static_cast<int64_t>(take_varint(run));
  }

  void append_to(std::vector<int64_t>& list) const {
    for (std::string_view run = run_of(pbf_wire_type::varint); !run.empty();) {
      list.push_back(static_cast<int64_t>(take_varint(run)));
    }
  }

  void append_to(std::vector<double>& list) const {
    const std::string_view run = run_of(pbf_wire_type::fixed32);
    if (run.size() % sizeof(float) != 0) fail_damaged("a list of floats ends inside one");
    for (size_t offset = 0; offset < run.size(); offset += sizeof(float)) {
      float value = 0;
      std::memcpy(&value, run.data() + offset, sizeof value);
      list.push_back(value);
    }
  }
};

/// Steps through the fields of a message.
class Fields {
 public:
  explicit Fields(std::string_view message) : reader_(message.data(), message.size()) {}

  std::optional<Field> next() try {
    if (!reader_.next()) return std::nullopt;
    Field field{reader_.tag(), reader_.wire_type(), {}};
    if (field.wire_type == pbf_wire_type::length_delimited) {
      const protozero::data_view view = reader_.get_view();
      field.payload = {view.data(), view.size()};
    } else {
      const char* const start = reader_.data().data();
      reader_.skip();
      field.payload = {start, reader_.data().data()};
    }
    return field;
  } catch (const protozero::end_of_buffer_exception&) {
    fail("the file is truncated or damaged, or is not an ONNX model: it ends inside a field");
  } catch (const protozero::exception&) {
    fail_damaged("it is not valid protobuf");
  }

 private:
  protozero::pbf_reader reader_;
};

std::string_view canonical_domain(std::string_view domain) {
  return domain == "ai.onnx" ? "" : domain;
}

std::pair<std::string_view, std::string_view> parse_entry(std::string_view message) {
  std::pair<std::string_view, std::string_view> entry;
  for (Fields fields(message); const auto field = fields.next();) {
    if (field->number == 1) entry.first = field->bytes();
    if (field->number == 2) entry.second = field->bytes();
  }
  return entry;
}

TensorProto parse_tensor(std::string_view message) {
  TensorProto tensor;
  for (Fields fields(message); const auto field = fields.next();) {
    switch (field->number) {
      case 1:
        field->append_to(tensor.dims);
        break;
      case 2:
        tensor.data_type = field->integer();
        break;
      case 4:
        tensor.fixed_data.push_back(field->run_of(pbf_wire_type::fixed32));
        break;
      case 5:
      case 7:
      case 11:
        tensor.varint_data.push_back(field->run_of(pbf_wire_type::varint));
        break;
      case 8:
        tensor.name = field->bytes();
        break;
      case 9:
        tensor.fixed_data.push_back(field->bytes());
        break;
      case 10:
        tensor.fixed_data.push_back(field->run_of(pbf_wire_type::fixed64));
        break;
      case 13:
        tensor.external_data.insert(parse_entry(field->bytes()));
        break;
      case 14:
        tensor.is_external = field->integer() == 1;
        break;
      default:
        break;
    }
  }
  return tensor;
}

SparseTensorProto parse_sparse_tensor(std::string_view message) {
  SparseTensorProto tensor;
  for (Fields fields(message); const auto field = fields.next();) {
    if (field->number == 1) tensor.values = parse_tensor(field->bytes());
    if (field->number == 2) tensor.indices = parse_tensor(field->bytes());
    if (field->number == 3) field->append_to(tensor.dims);
  }
  return tensor;
}

GraphProto parse_graph(std::string_view message, int depth);

AttributeProto parse_attribute(std::string_view message, int depth) {
  enum Type : int64_t {
    kUndefined = 0,
    kFloat = 1,
    kInt = 2,
    kString = 3,
    kFloats = 6,
    kInts = 7,
    kStrings = 8
  };
  AttributeProto attribute{{}, OpaqueAttribute{"unknown"}};
  // A zero or an empty list may be left out, and then only the declared type tells what it is. The
  // oldest files declare none.
  int64_t declared = kUndefined;
  Type found = kUndefined;
  int64_t integer = 0;
  std::string_view string;
  std::vector<std::string> strings;
  std::vector<int64_t> integers;
  std::vector<double> reals;
  for (Fields fields(message); const auto field = fields.next();) {
    switch (field->number) {
      case 1:
        attribute.name = field->bytes();
        break;
      case 2:
      case 7:
        field->append_to(reals);
        found = field->number == 2 ? kFloat : kFloats;
        break;
      case 3:
        integer = field->integer();
        found = kInt;
        break;
      case 4:
        string = field->bytes();
        found = kString;
        break;
      case 5:
        attribute.value = parse_tensor(field->bytes());
        break;
      case 6:
        attribute.value =
            std::make_shared<const GraphProto>(parse_graph(field->bytes(), depth + 1));
        break;
      case 8:
        field->append_to(integers);
        found = kInts;
        break;
      case 9:
        strings.emplace_back(field->bytes());
        found = kStrings;
        break;
      case 14:
        attribute.value = OpaqueAttribute{"type"};
        break;
      case 20:
        declared = field->integer();
        break;
      case 21:
        attribute.reference = field->bytes();
        break;
      case 22:
        attribute.value = parse_sparse_tensor(field->bytes());
        break;
      default:
        break;
    }
  }
  switch (declared == kUndefined ? found : declared) {
    case kFloat:
      attribute.value = Attribute::Value(reals.empty() ? 0.0 : reals.back());
      break;
    case kInt:
      attribute.value = Attribute::Value(integer);
      break;
    case kString:
      attribute.value = Attribute::Value(std::string(string));
      break;
    case kStrings:
      attribute.value = Attribute::Value(absl::StrJoin(strings, ","));
      break;
    case kFloats:
      attribute.value = Attribute::Value(std::move(reals));
      break;
    case kInts:
      attribute.value = Attribute::Value(std::move(integers));
      break;
    default:
      break;
  }
  return attribute;
}

NodeProto parse_node(std::string_view message, int depth) {
  NodeProto node;
  for (Fields fields(message); const auto field = fields.next();) {
    switch (field->number) {
      case 1:
        node.inputs.push_back(field->bytes());
        break;
      case 2:
        node.outputs.push_back(field->bytes());
        break;
      case 3:
        node.name = field->bytes();
        break;
      case 4:
        node.op_type = field->bytes();
        break;
      case 5:
        node.attributes.push_back(parse_attribute(field->bytes(), depth));
        break;
      case 7:
        node.domain = canonical_domain(field->bytes());
        break;
      case 8:
        node.overload = field->bytes();
        break;
      default:
        break;
    }
  }
  return node;
}

ValueInfoProto::Dimension parse_dimension(std::string_view message) {
  ValueInfoProto::Dimension dimension;
  for (Fields fields(message); const auto field = fields.next();) {
    if (field->number == 1) dimension.value = field->integer();
    if (field->number == 2) dimension.param = field->bytes();
  }
  return dimension;
}

std::vector<ValueInfoProto::Dimension> parse_shape(std::string_view message) {
  std::vector<ValueInfoProto::Dimension> shape;
  for (Fields fields(message); const auto field = fields.next();) {
    if (field->number == 1) shape.push_back(parse_dimension(field->bytes()));
  }
  return shape;
}

// The `tensor_type` of a `TypeProto`, which is empty for a sequence, a map and the like.
std::string_view find_tensor_type(std::string_view message) {
  for (Fields fields(message); const auto field = fields.next();) {
    if (field->number == 1) return field->bytes();
  }
  return {};
}

ValueInfoProto parse_value_info(std::string_view message) {
  ValueInfoProto info;
  const auto [name, type] = parse_entry(message);
  info.name = name;
  for (Fields fields(find_tensor_type(type)); const auto field = fields.next();) {
    if (field->number == 1) info.elem_type = field->integer();
    if (field->number == 2) info.shape = parse_shape(field->bytes());
  }
  return info;
}

GraphProto parse_graph(std::string_view message, int depth) {
  if (depth > kMostNesting) fail("its graphs nest more than ", kMostNesting, " deep");
  GraphProto graph;
  for (Fields fields(message); const auto field = fields.next();) {
    switch (field->number) {
      case 1:
        graph.nodes.push_back(parse_node(field->bytes(), depth));
        break;
      case 5:
        graph.initializers.push_back(parse_tensor(field->bytes()));
        break;
      case 11:
        graph.inputs.push_back(parse_value_info(field->bytes()));
        break;
      case 12:
        graph.outputs.push_back(parse_value_info(field->bytes()));
        break;
      case 15:
        graph.sparse_initializers.push_back(parse_sparse_tensor(field->bytes()));
        break;
      default:
        break;
    }
  }
  return graph;
}

std::pair<std::string_view, int64_t> parse_opset(std::string_view message) {
  std::pair<std::string_view, int64_t> opset;
  for (Fields fields(message); const auto field = fields.next();) {
    if (field->number == 1) opset.first = canonical_domain(field->bytes());
    if (field->number == 2) opset.second = field->integer();
  }
  return opset;
}

std::pair<FunctionKey, FunctionProto> parse_function(std::string_view message) {
  FunctionKey key;
  FunctionProto function;
  for (Fields fields(message); const auto field = fields.next();) {
    if (field->number == 1) key[1] = field->bytes();
    if (field->number == 4) function.body.inputs.emplace_back().name = field->bytes();
    if (field->number == 5) function.body.outputs.emplace_back().name = field->bytes();
    if (field->number == 7) function.body.nodes.push_back(parse_node(field->bytes(), 0));
    if (field->number == 9) function.opsets.insert(parse_opset(field->bytes()));
    if (field->number == 10) key[0] = canonical_domain(field->bytes());
    if (field->number == 11) function.defaults.push_back(parse_attribute(field->bytes(), 0));
    if (field->number == 13) key[2] = field->bytes();
  }
  return {key, std::move(function)};
}

}  // namespace

uint64_t take_varint(std::string_view& run) try {
  const char* position = run.data();
  const uint64_t value = protozero::decode_varint(&position, run.data() + run.size());
  run.remove_prefix(position - run.data());
  return value;
} catch (const protozero::exception&) {
  fail_damaged("an integer is not valid protobuf");
}

ModelProto parse_model(std::string_view bytes) {
  ModelProto model;
  for (Fields fields(bytes); const auto field = fields.next();) {
    if (field->number == 7) model.graph = parse_graph(field->bytes(), 0);
    if (field->number == 25) model.functions.insert(parse_function(field->bytes()));
    if (field->number == 8) model.opsets.insert(parse_opset(field->bytes()));
  }
  return model;
}

}  // namespace ingot::onnx
