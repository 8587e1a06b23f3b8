#pragma once

#include <vector>

#include "backend/graph.h"

// What a graph's structure says about which nodes to keep in memory. Each gives a flag for each
// node.
namespace ingot {

inline constexpr int kMostNodesInALoop = 96;
/// Computing an element behind a gather costs about as much as computing this many in a row.
inline constexpr int64_t kGatheredCost = 4;

NodeId behind_views(const Graph& graph, NodeId id);

/// The nodes that cost less to compute again than to store: conversions of an input, dequantised
/// bytes, and centrings, whose operand is in memory anyway for the sake of its own reduction.
std::vector<bool> find_cheap(const Graph& graph, const std::vector<bool>& given);

/// The maps that follow a product point by point.
std::vector<bool> find_epilogues(const Graph& graph);

/// The nodes that must be in memory: those that a kernel cannot compute in passing, and those that
/// several loops would each compute.
std::vector<bool> find_stored(const Graph& graph, const std::vector<bool>& given,
                              const std::vector<bool>& cheap,
                              const std::vector<bool>& follows_product, bool fuse);

}  // namespace ingot
