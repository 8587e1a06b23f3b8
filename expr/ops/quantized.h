#pragma once

#include "expr/value.h"

namespace ingot {

/// The last step of quantising: rounds the float `steps` to even, adds the zero point if there is
/// one, and saturates to `dtype`.
Value to_quantized(const Value& steps, const Value& zero_point, DType dtype);

}  // namespace ingot
