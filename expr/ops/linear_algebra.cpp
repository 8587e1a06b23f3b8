#include "expr/ops/table.h"

namespace ingot {

OpList linear_algebra_ops() { return {}; }

}  // namespace ingot
