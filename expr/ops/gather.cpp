#include <algorithm>

#include "expr/ops/formulas.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

Value gather_op(const OpCall& call) {
  const Value x = call[0];
  const Value indices = call[1];
  require_integer("indices", indices);
  const int axis = normalize_axis(integer_argument(call, 2, "axis"), x.rank());
  // Read as signed, the largest uint64 indices would count from the end.
  if (indices.size() == 1 && indices.dtype() != DType::UInt64) {
    if (const std::optional<Tensor> known = read_if_constant(indices)) {
      const int64_t index = checked_index(known->to_vector<int64_t>()[0], x.dim(axis));
      Shape shape = x.shape();
      shape.insert(shape.erase(shape.begin() + axis), indices.rank(), 1);
      return reshape(slice(x, axis, index, 1), shape);
    }
  }
  return take(x, indices, axis);
}

Value gather_elements(const OpCall& call) {
  const Value x = call[0];
  const Value indices = call[1];
  require_integer("indices", indices);
  require_rank("indices", indices, x.rank());
  const int axis = normalize_axis(integer_argument(call, 2, "axis"), x.rank());
  std::vector<int> other_axes = axis_range(0, x.rank());
  std::erase(other_axes, axis);
  for (const int other : other_axes) {
    if (indices.dim(other) > x.dim(other)) {
      fail("indices is ", to_string(indices), ", which is longer along axis ", other,
           " than the input, ", to_string(x));
    }
  }
  return gather(x, {axis}, {indices}, indices.shape(), other_axes);
}

Value gather_nd(const OpCall& call) {
  const Value x = call[0];
  const Value indices = call[1];
  require_integer("indices", indices);
  require_min_rank("indices", indices, 1);
  const int last = indices.rank() - 1;
  const int64_t batch_dims = call.integer("batch_dims");
  if (batch_dims < 0 || batch_dims > last || indices.dim(last) < 1 ||
      indices.dim(last) > x.rank() - batch_dims ||
      !std::equal(x.shape().begin(), x.shape().begin() + batch_dims, indices.shape().begin())) {
    fail("indices is ", to_string(indices), ", which cannot index ", to_string(x),
         " with batch_dims=", batch_dims);
  }
  const int first_indexed = static_cast<int>(batch_dims);
  const int first_kept = first_indexed + static_cast<int>(indices.dim(last));

  // The result is [rows of indices…, axes that are not indexed…].
  Shape shape(indices.shape().begin(), indices.shape().end() - 1);
  Shape aligned = shape;
  std::vector<int> other_axes = axis_range(0, first_indexed);
  for (int axis = first_kept; axis < x.rank(); ++axis) {
    other_axes.push_back(static_cast<int>(shape.size()));
    shape.push_back(x.dim(axis));
    aligned.push_back(1);
  }
  Values columns;
  for (int64_t column = 0; column < indices.dim(last); ++column) {
    columns.push_back(reshape(slice(indices, last, column, 1), aligned));
  }
  return gather(x, axis_range(first_indexed, first_kept), columns, shape, other_axes);
}

// No map can refuse an index that is out of range, so this is a host kernel.
Value unravel_index(const OpCall& call) {
  require_integer("indices", call[0]);
  const Shape shape = required_list(call, 1, "shape");
  const int64_t count = call[0].size();
  const auto run = [shape, size = element_count(shape), count](const HostCall& host) {
    for (int64_t i = 0; i < count; ++i) {
      int64_t rest = checked_index(host.operand<int64_t>(0)[i], size);
      for (int64_t axis = std::ssize(shape); axis-- > 0; rest /= shape[axis]) {
        host.result<int64_t>(0)[axis * count + i] = rest % shape[axis];
      }
    }
  };
  TensorType type{DType::Int64, {std::ssize(shape)}};
  if (call[0].rank() > 0) type.shape.push_back(count);
  return host_kernel(call.trace(), "unravel_index", {cast(call[0], DType::Int64)}, {type}, run)[0];
}

}  // namespace

OpList gather_ops() {
  return {
      {"gather", "x indices #axis?", "axis=0",
       "Picks slices: replaces `axis` by the axes of `indices`.", gather_op},
      {"gather_elements", "x indices #axis?", "axis=0",
       "Picks elements: each index replaces its own position along `axis`.", gather_elements},
      {"gather_nd", "x indices", "batch_dims=0", "Each row of `indices` picks a slice.", gather_nd},
      {"unravel_index", "indices #shape?", "shape?",
       "The coordinates in `shape` of row-major positions, as `int64` of shape `[axes, count]`, or "
       "`[axes]` for a position of rank 0.",
       unravel_index},
  };
}

}  // namespace ingot
