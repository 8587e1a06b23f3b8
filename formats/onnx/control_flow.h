#pragma once

#include <absl/functional/function_ref.h>

#include "formats/onnx/node.h"

namespace ingot::onnx {

/// A subgraph as a program. Its inputs are the graph's own, and then those that it captures.
struct Subgraph {
  Program program;
  /// Values of the enclosing program.
  ValueIds captured;
};

using SubgraphReader = absl::FunctionRef<Subgraph(const GraphProto&)>;

inline constexpr std::string_view kFlexAttention = "ai.onnx.preview.FlexAttention";

/// Adds the statements of a node with subgraphs: an `If`, a `Loop`, a `Scan` or a `FlexAttention`.
/// False for any other. `type` includes the node's domain.
bool read_control_flow(NodeCall& call, std::string_view type, int64_t opset,
                       SubgraphReader read_subgraph);

}  // namespace ingot::onnx
