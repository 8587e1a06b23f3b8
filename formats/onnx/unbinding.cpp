#include "formats/onnx/unbinding.h"

#include <algorithm>
#include <map>

#include "formats/onnx/dependencies.h"

namespace ingot::onnx {
namespace {

bool is_standard(const NodeProto& node, std::string_view op_type, size_t inputs) {
  return node.domain.empty() && node.op_type == op_type && node.inputs.size() == inputs &&
         node.outputs.size() == 1;
}

bool drops_the_axis(const AttributeProto& attribute) {
  const auto* value = std::get_if<int64_t>(std::get_if<Attribute::Value>(&attribute.value));
  return attribute.name == "keepdims" && value != nullptr && *value == 0;
}

bool unbinds(const NodeProto& node) {
  return is_standard(node, "SplitToSequence", 1) &&
         std::ranges::any_of(node.attributes, drops_the_axis);
}

}  // namespace

void gather_unbound_slices(GraphProto& graph) {
  std::map<std::string_view, const NodeProto*> sequences;
  for (const NodeProto& node : graph.nodes) {
    if (unbinds(node)) sequences[node.outputs[0]] = &node;
  }
  if (sequences.empty()) return;

  for (NodeProto& node : graph.nodes) {
    if (!is_standard(node, "SequenceAt", 2) || !sequences.contains(node.inputs[0])) continue;
    const NodeProto& split = *sequences[node.inputs[0]];
    node.op_type = "Gather";
    node.inputs[0] = split.inputs[0];
    node.attributes = split.attributes;
    std::erase_if(node.attributes, drops_the_axis);
  }
  const std::set<std::string_view> used = Dependencies(graph).used;
  std::erase_if(graph.nodes, [&](const NodeProto& node) {
    return unbinds(node) && !used.contains(node.outputs[0]);
  });
}

}  // namespace ingot::onnx
