#pragma once

#include <string_view>

#include "expr/op.h"

namespace ingot {

/// The first result of a built-in op, for a definition that builds on another.
inline Value apply_op(std::string_view name, const Values& inputs,
                      const Attributes& attributes = {}) {
  return expand(*find_op(name), inputs[0].trace(), inputs, attributes, "")[0];
}

}  // namespace ingot
