#include "expr/ops/table.h"

namespace ingot {

OpList builtin_ops() {
  OpList table;
  for (const auto part : {activation_ops, arithmetic_ops, convolution_ops, creation_ops, einsum_ops,
                          gather_ops, logic_ops, normalization_ops, pad_ops, pool_ops, product_ops,
                          reduction_ops, resize_ops, shape_ops, slice_ops}) {
    for (Op& op : part()) table.push_back(std::move(op));
  }
  return table;
}

}  // namespace ingot
