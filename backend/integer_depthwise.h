#pragma once

#include "backend/graph.h"

namespace ingot {

inline bool is_depthwise(const Node& product, const Node& weights) {
  if (product.prim != Prim::Conv) return false;
  const int64_t groups = product.window().groups;
  return groups > 1 && groups == product.type.shape[1] && weights.type.shape[1] == 1;
}

/// Whether it sums narrow integers in `int32`. A device that refuses that is offered `float32`.
inline bool is_integer_depthwise(const Node& product, const Node& input, const Node& weights) {
  return product.type.dtype == DType::Int32 && input.type.dtype != DType::Int32 &&
         is_depthwise(product, weights);
}

}  // namespace ingot
