#pragma once

#include "expr/value.h"

namespace ingot {

struct Ranked {
  Value values;
  /// Where they lay along the axis, as `int64`.
  Value indices;
};

/// The `k` largest or smallest elements along `axis`, the most extreme first. With all of them, it
/// is a sort. Equal elements keep their order, and a NaN is larger than any number.
Ranked top_k(const Value& x, int64_t k, int axis, bool largest);

}  // namespace ingot
