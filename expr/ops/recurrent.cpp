#include "expr/ops/table.h"

namespace ingot {

OpList recurrent_ops() { return {}; }

}  // namespace ingot
