#include "formats/onnx/reader.h"

#include <algorithm>
#include <functional>
#include <map>
#include <queue>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "formats/onnx/node.h"
#include "formats/onnx/rules.h"

namespace ingot::onnx {
namespace {

std::string describe(const AttributeProto& attribute) {
  if (const auto* value = std::get_if<Attribute::Value>(&attribute.value)) {
    Attributes one;
    one.emplace_back(std::string(attribute.name), 0).value = *value;
    return to_string(one);
  }
  const auto* opaque = std::get_if<OpaqueAttribute>(&attribute.value);
  return text(attribute.name, "=<", opaque != nullptr ? opaque->kind : "tensor", ">");
}

// As in `com.microsoft.Attention(num_heads=12)`.
std::string describe(const NodeProto& node) {
  std::string attributes;
  for (const AttributeProto& attribute : node.attributes) {
    attributes += text(attributes.empty() ? "" : ", ", describe(attribute));
  }
  return text(node.domain, node.domain.empty() ? "" : ".", node.op_type, "(", attributes, ")");
}

/// Everything in a model that Ingot lacks, so that the user learns of it all at once.
class Refusals {
 public:
  void add(const std::string& what, const Unsupported& reason, const std::string& where) {
    const std::string_view cause = reason.what();
    Places& places = entries_[cause.empty() ? what : text(what, ", for ", cause)];
    if (places.count++ == 0) places.first = where;
  }

  void throw_if_any() const {
    if (entries_.empty()) return;
    std::string list;
    for (const auto& [what, places] : entries_) {
      list += text("\n  ", what);
      if (!places.first.empty()) list += text(", at \"", places.first, "\"");
      if (places.count > 1) list += text(" and ", places.count - 1, " more");
    }
    fail("these are not supported:", list);
  }

 private:
  struct Places {
    std::string first;
    int count = 0;
  };
  std::map<std::string, Places> entries_;
};

class GraphReader {
 public:
  GraphReader(const ModelProto& model, const std::optional<std::filesystem::path>& path)
      : model_(model), graph_(*model.graph), tensors_(path) {}

  Program read() && {
    declare_names();
    for (const size_t node : sorted_nodes()) read_node(graph_.nodes[node]);
    for (const ValueInfoProto& output : graph_.outputs) read_output(output);
    refusals_.throw_if_any();
    return std::move(program_);
  }

 private:
  /// What the graph says about one of its names.
  struct Definition {
    ValueId id = Program::kAbsent;
    std::optional<size_t> producer;
    /// Set for a weight until its first use, so that an unused one is never copied.
    std::function<Tensor()> read_weight;
    bool used = false;
  };

  Definition& declare(std::string_view name) {
    const auto [entry, is_new] = names_.try_emplace(name);
    if (!is_new) fail("\"", name, "\" is defined twice");
    entry->second.id = program_.new_value();
    return entry->second;
  }

  Definition& look_up(std::string_view name) {
    const auto entry = names_.find(name);
    if (entry == names_.end()) fail("\"", name, "\" is used, but nothing defines it");
    return entry->second;
  }

  void declare_names() {
    for (const TensorProto& weight : graph_.initializers) {
      declare(weight.name).read_weight = [&] { return tensors_.read(weight); };
    }
    for (const SparseTensorProto& weight : graph_.sparse_initializers) {
      declare(weight.values.name).read_weight = [&] { return tensors_.read(weight); };
    }
    for (const ValueInfoProto& input : graph_.inputs) {
      // Before IR version 4, every weight had to be listed as an input too.
      if (!names_.contains(input.name) || !look_up(input.name).read_weight) read_input(input);
    }
    for (size_t node = 0; node < graph_.nodes.size(); ++node) {
      for (const std::string_view name : graph_.nodes[node].outputs) {
        if (!name.empty()) declare(name).producer = node;
      }
    }
    for (const NodeProto& node : graph_.nodes) {
      for (const std::string_view name : node.inputs) {
        if (!name.empty()) look_up(name).used = true;
      }
    }
    for (const ValueInfoProto& output : graph_.outputs) look_up(output.name).used = true;
  }

  // ONNX asks for sorted nodes, but tools that edit a graph often append. Taking the earliest node
  // that is ready leaves a sorted file as it is.
  std::vector<size_t> sorted_nodes() {
    const size_t count = graph_.nodes.size();
    std::vector<std::vector<size_t>> consumers(count);
    std::vector<int> waiting(count);
    std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
    for (size_t node = 0; node < count; ++node) {
      for (const std::string_view name : graph_.nodes[node].inputs) {
        if (const auto producer = name.empty() ? std::nullopt : look_up(name).producer) {
          consumers[*producer].push_back(node);
          ++waiting[node];
        }
      }
      if (waiting[node] == 0) ready.push(node);
    }
    std::vector<size_t> order;
    while (!ready.empty()) {
      order.push_back(ready.top());
      ready.pop();
      for (const size_t consumer : consumers[order.back()]) {
        if (--waiting[consumer] == 0) ready.push(consumer);
      }
    }
    for (size_t node = 0; node < count; ++node) {
      if (waiting[node] == 0) continue;
      fail("the graph has a cycle, in or before ", describe(graph_.nodes[node]), " \"",
           graph_.nodes[node].name, "\"");
    }
    return order;
  }

  ValueId use(std::string_view name) {
    if (name.empty()) return Program::kAbsent;
    Definition& definition = look_up(name);
    if (definition.read_weight) {
      program_.constants.emplace_back(definition.id, definition.read_weight());
      definition.read_weight = nullptr;
    }
    return definition.id;
  }

  static TensorInfo tensor_info(const ValueInfoProto& proto) {
    TensorInfo info{std::string(proto.name), {}, {}, {}, proto.shape.has_value()};
    if (proto.elem_type != 0) info.dtype = element_type(proto.elem_type);
    if (!proto.shape) return info;
    for (const ValueInfoProto::Dimension& dimension : *proto.shape) {
      info.shape.push_back(std::max<int64_t>(dimension.value, -1));
      info.dim_names.emplace_back(dimension.value < 0 ? dimension.param : "");
    }
    return info;
  }

  void read_input(const ValueInfoProto& input) try {
    program_.input_values.push_back(declare(input.name).id);
    if (input.elem_type == 0) throw Unsupported("a type that is not a tensor");
    program_.inputs.push_back(tensor_info(input));
  } catch (const Unsupported& reason) {
    refusals_.add("an input", reason, std::string(input.name));
  }

  void read_output(const ValueInfoProto& output) try {
    if (output.name.empty()) fail("an output has no name");
    program_.output_values.push_back(use(output.name));
    program_.outputs.push_back(tensor_info(output));
  } catch (const Unsupported& reason) {
    refusals_.add("an output", reason, std::string(output.name));
  }

  // Only a node needs it, so an import that nothing uses may be of any version.
  int64_t onnx_opset() const {
    const auto opset = model_.opsets.find("");
    if (opset == model_.opsets.end()) fail("the file is truncated or damaged: it imports no opset");
    if (opset->second > kNewestOpset) {
      fail("opset ", opset->second, " is not supported; export the model for opset ", kNewestOpset,
           " or an older one");
    }
    return opset->second;
  }

  void read_node(const NodeProto& node) {
    NodeCall call(node, program_, tensors_);
    try {
      if (!node.domain.empty()) throw Unsupported("");
      const Rule& rule = find_rule(node.op_type, onnx_opset());
      for (const std::string_view name : node.inputs) call.inputs.push_back(use(name));
      for (const std::string_view name : node.outputs) {
        const bool used = !name.empty() && look_up(name).used;
        call.outputs.push_back(used ? look_up(name).id : Program::kAbsent);
      }
      apply_rule(rule, call);
    } catch (const Unsupported& reason) {
      refusals_.add(describe(node), reason, call.label());
    }
  }

  const ModelProto& model_;
  const GraphProto& graph_;
  TensorReader tensors_;
  std::unordered_map<std::string_view, Definition> names_;
  Refusals refusals_;
  Program program_;
};

}  // namespace

Program read_program(std::string_view bytes, const std::optional<std::filesystem::path>& path) {
  const ModelProto model = parse_model(bytes);
  if (!model.graph) fail("the file is truncated, or is not an ONNX model: it holds no graph");
  if (model.graph->outputs.empty()) fail("the graph has no outputs");
  return GraphReader(model, path).read();
}

}  // namespace ingot::onnx
