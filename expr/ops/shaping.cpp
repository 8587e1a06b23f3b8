#include "expr/ops/shaping.h"

#include <algorithm>

namespace ingot {

void require_shape(std::string_view role, const Value& x, const Shape& shape) {
  if (x.shape() == shape) return;
  fail(role, " is ", to_string(x), " but must have the shape ", to_string(shape));
}

int64_t read_count(std::string_view role, const Value& x, int64_t lowest) {
  require_integer(role, x);
  const int64_t count = read(as_scalar(role, x)).to_vector<int64_t>()[0];
  if (count < lowest) fail(role, " is ", count, " but must be at least ", lowest);
  return count;
}

Shape extents_from(const Value& x, int first) {
  return {x.shape().begin() + first, x.shape().end()};
}

Shape joined(Shape head, const Shape& tail) {
  head.insert(head.end(), tail.begin(), tail.end());
  return head;
}

DType index_type(int64_t largest) { return largest <= INT32_MAX ? DType::Int32 : DType::Int64; }

Value pad_axis(const Value& x, int axis, int64_t before, int64_t after, Scalar fill) {
  Shape starts(x.rank());
  Shape ends(x.rank());
  starts[axis] = before;
  ends[axis] = after;
  return pad(x, starts, ends, scalar_like(x, fill));
}

Value fit_axis(const Value& x, int axis, int64_t extent) {
  if (extent <= x.dim(axis)) return slice(x, axis, 0, extent);
  return pad_axis(x, axis, 0, extent - x.dim(axis));
}

Value split_heads(std::string_view role, const Value& x, int64_t heads) {
  require_rank(role, x, 3);
  if (x.dim(2) % heads != 0) {
    fail("the last axis of ", role, ", ", to_string(x), ", does not divide into ", heads, " heads");
  }
  return move_axis(reshape(x, {x.dim(0), x.dim(1), heads, x.dim(2) / heads}), 2, 1);
}

Value merge_heads(const Value& x) {
  return reshape(move_axis(x, 1, 2), {x.dim(0), x.dim(2), x.dim(1) * x.dim(3)});
}

Value patches(const Value& x, const Sliding& sliding, const Value& fill) {
  const Window& window = sliding.window;
  const int axes = x.rank() - 2;
  Shape after(2);
  for (int axis = 0; axis < axes; ++axis) {
    const int64_t end = (sliding.spatial[axis] - 1) * window.stride[axis] + sliding.reach(axis);
    after.push_back(std::max<int64_t>(end - window.pad_before[axis] - x.dim(2 + axis), 0));
  }
  const Value padded = pad(x, joined({0, 0}, window.pad_before), after, fill);

  Strided positions = Strided::dense(padded.shape());
  for (int axis = 0; axis < axes; ++axis) {
    positions.shape[2 + axis] = window.size[axis];
    positions.shape.push_back(sliding.spatial[axis]);
    positions.strides.push_back(positions.strides[2 + axis] * window.stride[axis]);
    positions.strides[2 + axis] *= window.dilation[axis];
  }
  return view(padded, positions);
}

}  // namespace ingot
