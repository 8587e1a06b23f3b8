#include "expr/ops/table.h"

namespace ingot {

OpList selection_ops() { return {}; }

}  // namespace ingot
