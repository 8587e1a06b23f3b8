#pragma once

#include <string_view>
#include <variant>

#include "expr/op.h"

namespace ingot {

/// The attribute `name` as a scalar of `like`'s type. An integer stays exact, which it would not
/// as a `real`.
inline Value number_attribute(const OpCall& call, std::string_view name, const Value& like) {
  for (const Attribute& attribute : call.given()) {
    const auto* const integer = std::get_if<int64_t>(&attribute.value);
    if (attribute.name == name && integer != nullptr) return scalar_like(like, *integer);
  }
  return scalar_like(like, call.real(name));
}

}  // namespace ingot
