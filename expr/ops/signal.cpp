#include "expr/ops/table.h"

namespace ingot {

OpList signal_ops() { return {}; }

}  // namespace ingot
