#include "expr/ops/table.h"

namespace ingot {

OpList scan_ops() { return {}; }

}  // namespace ingot
