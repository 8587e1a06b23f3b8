#include "formats/onnx/dependencies.h"

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <queue>

#include "backend/fail.h"
#include "formats/onnx/refusals.h"

namespace ingot::onnx {
namespace {

// Its inputs, and what its subgraphs take from outside themselves.
std::set<std::string_view> names_used(const NodeProto& node) {
  std::set<std::string_view> names(node.inputs.begin(), node.inputs.end());
  for (const AttributeProto& attribute : node.attributes) {
    const GraphProto* graph = attribute.graph();
    if (graph == nullptr) continue;
    std::set<std::string_view> inner;
    for (const ValueInfoProto& output : graph->outputs) inner.insert(output.name);
    for (const NodeProto& member : graph->nodes) inner.merge(names_used(member));
    for (const ValueInfoProto& input : graph->inputs) inner.erase(input.name);
    for (const TensorProto& weight : graph->initializers) inner.erase(weight.name);
    for (const NodeProto& member : graph->nodes) {
      for (const std::string_view name : member.outputs) inner.erase(name);
    }
    names.merge(inner);
  }
  names.erase("");
  return names;
}

}  // namespace

// ONNX asks for sorted nodes, but tools that edit a graph often append. Taking the earliest node
// that is ready leaves a sorted file as it is.
Dependencies::Dependencies(const GraphProto& graph) {
  const size_t count = graph.nodes.size();
  absl::flat_hash_map<std::string_view, size_t> producers;
  for (size_t node = 0; node < count; ++node) {
    for (const std::string_view name : graph.nodes[node].outputs) producers.emplace(name, node);
  }
  for (const ValueInfoProto& output : graph.outputs) used.insert(output.name);

  std::vector<std::vector<size_t>> consumers(count);
  std::vector<int> waiting(count);
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t node = 0; node < count; ++node) {
    for (const std::string_view name : names_used(graph.nodes[node])) {
      used.insert(name);
      if (const auto producer = producers.find(name); producer != producers.end()) {
        consumers[producer->second].push_back(node);
        ++waiting[node];
      }
    }
    if (waiting[node] == 0) ready.push(node);
  }
  while (!ready.empty()) {
    const size_t node = ready.top();
    ready.pop();
    nodes.push_back(&graph.nodes[node]);
    for (const size_t consumer : consumers[node]) {
      if (--waiting[consumer] == 0) ready.push(consumer);
    }
  }
  for (size_t node = 0; node < count; ++node) {
    if (waiting[node] == 0) continue;
    fail("the graph has a cycle, in or before ", describe(graph.nodes[node]), " \"",
         graph.nodes[node].name, "\"");
  }
}

}  // namespace ingot::onnx
