#pragma once

#include "formats/onnx/proto.h"

namespace ingot::onnx {

/// PyTorch may export `unbind` as a sequence of slices, which only `SequenceAt` then reads. This
/// turns each of those reads into a `Gather`, and drops the sequence unless something else uses it.
void gather_unbound_slices(GraphProto& graph);

}  // namespace ingot::onnx
