#include "expr/ops/table.h"

namespace ingot {

OpList rearrange_ops() { return {}; }

}  // namespace ingot
