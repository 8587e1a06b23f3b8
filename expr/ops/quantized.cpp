#include "expr/ops/table.h"

namespace ingot {

OpList quantized_ops() { return {}; }

}  // namespace ingot
