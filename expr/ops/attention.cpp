#include "expr/ops/table.h"

namespace ingot {

OpList attention_ops() { return {}; }

}  // namespace ingot
