#include "backend/stored_nodes.h"

#include <algorithm>

namespace ingot {

NodeId behind_views(const Graph& graph, NodeId id) {
  while (graph[id].prim == Prim::View) id = graph[id].operands[0];
  return id;
}

std::vector<bool> find_cheap(const Graph& graph, const std::vector<bool>& given) {
  std::vector<bool> cheap(graph.size());
  std::vector<bool> is_reduced(graph.size());
  std::vector<bool> widens(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.prim == Prim::Reduce) is_reduced[node.operands[0]] = true;
    cheap[id] = node.prim == Prim::View || node.prim == Prim::Iota;
    if (node.prim != Prim::Map) continue;
    const NodeId last = behind_views(graph, node.operands.back());
    const bool centres = node.fn == Fn::Sub && is_reduced[node.operands[0]] &&
                         graph[last].type.size() < node.type.size();
    const bool scales = (node.fn == Fn::Sub || node.fn == Fn::Mul) && widens[node.operands[0]] &&
                        given[last] && graph[node.operands[0]].fn < node.fn;
    widens[id] = scales || (node.fn == Fn::Cast && graph[last].type.dtype.is_integer() &&
                            graph[last].type.dtype.bytes() == 1);
    cheap[id] = centres || widens[id] || (node.fn == Fn::Cast && given[last]);
  }
  return cheap;
}

std::vector<bool> find_epilogues(const Graph& graph) {
  std::vector<bool> follows(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const auto leads = [&](NodeId operand) {
      const NodeId base = behind_views(graph, operand);
      return (follows[base] || graph[base].is_product()) &&
             graph[base].type.size() == graph[id].type.size();
    };
    follows[id] = graph[id].prim == Prim::Map && std::ranges::any_of(graph[id].operands, leads);
  }
  return follows;
}

std::vector<bool> find_stored(const Graph& graph, const std::vector<bool>& given,
                              const std::vector<bool>& cheap,
                              const std::vector<bool>& follows_product, bool fuse) {
  constexpr NodeId kNone = -1;
  constexpr NodeId kSeveral = -2;
  std::vector<bool> stored = given;
  std::vector<NodeId> owner(graph.size(), kNone);
  std::vector<int> members(graph.size());
  for (const NodeId output : graph.outputs) {
    stored[output] = true;
    owner[output] = kSeveral;
  }
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    if (owner[id] == kNone || given[id]) continue;
    const bool is_routine = node.prim == Prim::Routine;
    if (node.is_product() || node.prim == Prim::Reduce || is_routine || node.prim == Prim::Result)
      stored[id] = true;
    // A product's epilogue is the quickest place to requantise, and bytes the least to store.
    if (node.fn == Fn::Cast && node.type.dtype.is_integer() && node.type.dtype.bytes() == 1 &&
        follows_product[id] && owner[id] >= 0 && graph[owner[id]].prim == Prim::Reduce) {
      stored[id] = true;
    }
    if (!stored[id] && node.prim != Prim::View) {
      // Even unfused, the terms of a product that was spelt out are too many to store.
      const bool is_term = owner[id] >= 0 && node.fn == Fn::Mul &&
                           graph[owner[id]].prim == Prim::Reduce &&
                           graph[owner[id]].origin == node.origin;
      const bool fits = owner[id] >= 0 && ++members[owner[id]] < kMostNodesInALoop;
      stored[id] = fuse ? !fits && !cheap[id] : !is_term;
    }
    const NodeId root = stored[id] ? id : owner[id];
    for (const NodeId& operand : node.operands) {
      owner[operand] = owner[operand] == kNone || owner[operand] == root ? root : kSeveral;
      if (!node.is_product() && node.prim != Prim::Gather && !is_routine) continue;
      // A gather that picks few of a map's elements may compute just those.
      const NodeId base = behind_views(graph, operand);
      const bool picks_few = node.prim == Prim::Gather && &operand == &node.operands[0] &&
                             graph[base].prim == Prim::Map && !follows_product[base] &&
                             node.type.size() * kGatheredCost <= graph[base].type.size();
      if (!picks_few) stored[base] = true;
    }
  }
  return stored;
}

}  // namespace ingot
