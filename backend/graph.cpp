#include "backend/graph.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "backend/routine.h"

namespace ingot {

// Definitions make their small literals afresh in each trace, so those go by their contents.
Fingerprint fingerprint(const Tensor& constant) {
  constexpr int64_t kSmallBytes = 256;
  Fingerprint print;
  if (constant.type.bytes() <= kSmallBytes) return print.add(constant.type, constant.bytes());
  return print.add(constant.type, constant.storage->id());
}

Fingerprint fingerprint(const Node& node) {
  Fingerprint print;
  print.add(node.prim, node.type, node.fn);
  switch (node.prim) {
    case Prim::Routine:
      return print.add(node.routine()->identity);
    case Prim::Input:
    case Prim::Result:
    case Prim::Concat:
      return print.add(node.index());
    case Prim::Constant:
      return print.add(fingerprint(node.tensor()));
    case Prim::View:
    case Prim::Gather:
      return print.add(node.view());
    case Prim::Pad:
      return print.add(node.before());
    case Prim::Pool:
    case Prim::Conv:
    case Prim::MatMul: {
      const auto* given = std::get_if<Window>(&node.detail);
      const Window& window = given != nullptr ? *given : Window();
      return print.add(window.size, window.stride, window.dilation, window.pad_before,
                       window.groups, window.zero_point);
    }
    default:
      return print;
  }
}

NodeId Graph::add(Node node) {
  for (const NodeId operand : node.operands) {
    node.known = std::max(node.known, nodes_[operand].known);
  }
  node.origin = current_origin;
  nodes_.push_back(std::move(node));
  return size() - 1;
}

NodeId Graph::add_input(TensorType type, int index, Known known) {
  return add({.prim = Prim::Input, .type = std::move(type), .detail = index, .known = known});
}

NodeId Graph::add_constant(Tensor tensor) {
  TensorType type = tensor.type;
  return add({.prim = Prim::Constant, .type = std::move(type), .detail = std::move(tensor)});
}

std::vector<NodeId> Graph::ancestors(const std::vector<NodeId>& roots) const {
  std::vector<NodeId> found;
  if (&roots == &outputs) {
    std::vector<bool> is_needed(nodes_.size());
    for (const NodeId root : roots) is_needed[root] = true;
    for (NodeId id = size() - 1; id >= 0; --id) {
      if (!is_needed[id]) continue;
      found.push_back(id);
      for (const NodeId operand : nodes_[id].operands) is_needed[operand] = true;
    }
    std::ranges::reverse(found);
    return found;
  }
  // For a part of the graph, a set keeps the time in step with the size of the answer.
  absl::flat_hash_set<NodeId> seen;
  const auto visit = [&](NodeId id) {
    if (seen.insert(id).second) found.push_back(id);
  };
  std::ranges::for_each(roots, visit);
  for (size_t next = 0; next < found.size(); ++next) {
    std::ranges::for_each(nodes_[found[next]].operands, visit);
  }
  std::ranges::sort(found);
  return found;
}

Graph Graph::extract(NodeId root) const {
  const std::vector<NodeId> kept = ancestors({root});
  Graph part;
  for (const NodeId id : kept) {
    Node node = nodes_[id];
    for (NodeId& operand : node.operands) {
      operand = static_cast<NodeId>(std::ranges::lower_bound(kept, operand) - kept.begin());
    }
    part.add(std::move(node));
  }
  part.outputs = {part.size() - 1};
  return part;
}

}  // namespace ingot
