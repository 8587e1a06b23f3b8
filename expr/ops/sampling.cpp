#include "expr/ops/table.h"

namespace ingot {

OpList sampling_ops() { return {}; }

}  // namespace ingot
