#include "expr/ops/table.h"

namespace ingot {

OpList loss_ops() { return {}; }

}  // namespace ingot
