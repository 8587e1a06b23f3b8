#pragma once

#include <string_view>
#include <vector>

#include "backend/fail.h"
#include "ingot/call.h"
#include "ingot/express.h"

// How MNN's arguments become those of the ops.
namespace ingot {

inline const char* layout_name(Dimensionformat order) { return order == NHWC ? "NHWC" : "NCHW"; }

/// Tells an op where the channels of `x` are.
inline Attribute layout_of(const Var& x) { return {"layout", layout_name(x->order())}; }

/// Null where there are no values.
inline Var float_list(const std::vector<float>& values) {
  return values.empty() ? nullptr : _Const(values.data(), {std::ssize(values)}, NCHW);
}

/// Floats that the caller wrote out take the type of the tensor that they meet, as scalars do.
inline Var list_like(const Var& x, const std::vector<float>& values) {
  return values.empty() ? nullptr : call("cast_like", {float_list(values), x});
}

inline const Shape& checked_pair(std::string_view op, std::string_view name, const Ints& list) {
  if (list.values.size() != 2)
    fail(op, ": ", name, " needs 2 numbers but has ", list.values.size());
  return list.values;
}

/// MNN lists the width first, and the ops the height.
inline Shape height_first(std::string_view op, std::string_view name, const Ints& pair) {
  const Shape& xy = checked_pair(op, name, pair);
  return {xy[1], xy[0]};
}

/// `x[start:end]` along one axis.
inline Var between(const Var& x, int axis, int64_t start, int64_t end) {
  return call("slice", {x}, {{"axes", axis}, {"starts", start}, {"ends", end}});
}

}  // namespace ingot
