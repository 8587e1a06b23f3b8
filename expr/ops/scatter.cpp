#include "expr/ops/table.h"

namespace ingot {

OpList scatter_ops() { return {}; }

}  // namespace ingot
