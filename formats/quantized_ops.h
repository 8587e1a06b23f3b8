#pragma once

#include "expr/program.h"

namespace ingot {

/// Turns each op that stands between `dequantize` and `quantize` calls into a quantised op, in the
/// bodies of branches and loops and in signatures too, and drops the calls that nothing uses.
void fuse_quantized_ops(Program& program);

}  // namespace ingot
