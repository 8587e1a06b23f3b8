#pragma once

#include <string_view>

#include "expr/op.h"

namespace ingot {

/// The first result of a built-in op, for a definition that builds on another. Plans and errors
/// name only the caller's op.
inline Value apply_op(std::string_view name, const Values& inputs,
                      const Attributes& attributes = {}) {
  const Op& op = *find_op(name);
  return op.define(OpCall(op, inputs[0].trace(), inputs, attributes)).values[0];
}

}  // namespace ingot
