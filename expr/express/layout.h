#pragma once

#include "ingot/call.h"

namespace ingot {

inline const char* layout_name(Dimensionformat order) { return order == NHWC ? "NHWC" : "NCHW"; }

/// Tells an op where the channels of `x` are.
inline Attribute layout_of(const Var& x) { return {"layout", layout_name(x->order())}; }

}  // namespace ingot
