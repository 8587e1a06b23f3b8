#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "formats/onnx/proto.h"

namespace ingot::onnx {

/// What the nodes of a graph need of each other.
struct Dependencies {
  explicit Dependencies(const GraphProto& graph);

  /// Each follows the nodes whose outputs it uses, also from inside its subgraphs.
  std::vector<const NodeProto*> nodes;
  /// The names that a node or an output uses.
  std::set<std::string_view> used;
};

}  // namespace ingot::onnx
