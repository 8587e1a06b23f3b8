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

/// Adds the statements of an `If`, a `Loop` or a `Scan`. False for any other node.
bool read_control_flow(NodeCall& call, int64_t opset, SubgraphReader read_subgraph);

}  // namespace ingot::onnx
