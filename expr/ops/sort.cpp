#include "expr/ops/table.h"

namespace ingot {

OpList sort_ops() { return {}; }

}  // namespace ingot
