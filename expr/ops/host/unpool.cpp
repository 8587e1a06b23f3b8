#include <algorithm>

#include "expr/ops/host/work.h"
#include "expr/ops/shaping.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

// As `argmax` does, it finds the maximum and then the first place that holds it.
Value max_pool_indices(const OpCall& call) {
  const Value x = widen(call[0]);
  const int axes = spatial_rank(x);
  const Sliding sliding = slide(call, x, per_axis(call, "kernel_shape", axes, 1));
  const Shape plane = extents_from(x, 2);
  const int64_t area = element_count(plane);
  const Value numbers = iota(call.trace(), area, index_type(area));
  const Value last = scalar_like(numbers, area - 1);
  const Value places = patches(reshape(numbers, joined({1, 1}, plane)), sliding, last);

  const Tensor lowest = Tensor::allocate({x.dtype(), {}});
  fill_identity(Fn::Max, x.dtype(), 1, lowest.data());
  const Value seen = patches(x, sliding, constant(call.trace(), lowest));
  const std::vector<int> window_axes = axis_range(2, 2 + axes);
  const Value found =
      map(Fn::Or, {equal(seen, reduce(Fn::Max, seen, window_axes)), not_equal(seen, seen)});
  Value index = drop_axes(reduce(Fn::Min, select(found, places, last), window_axes), window_axes);

  if (call.flag("storage_order")) {
    std::vector<int> reversed = axis_range(0, axes);
    std::ranges::reverse(reversed);
    const Value by_columns = permute(reshape(numbers, {plane.rbegin(), plane.rend()}), reversed);
    index = take(reshape(by_columns, {area}), index, 0);
  }
  const DType dtype = index_type(x.size());
  const Value planes = reshape(iota(call.trace(), x.dim(0) * x.dim(1), dtype),
                               joined({x.dim(0), x.dim(1)}, Shape(axes, 1)));
  return cast(planes * area + cast(index, dtype), DType::Int64);
}

Shape unpooled_shape(const OpCall& call) {
  const Value x = call[0];
  if (const std::optional<Shape> given = optional_list(call, 2, "output_shape")) {
    require_length("output_shape", given->size(), x.rank());
    return *given;
  }
  require_min_rank("input", x, 3);
  const Sliding sliding = read_window(call, per_axis(call, "kernel_shape", x.rank() - 2, 1));
  Shape shape = x.shape();
  for (int axis = 0; axis < x.rank() - 2; ++axis) {
    shape[2 + axis] = checked_multiply(x.dim(2 + axis) - 1, sliding.window.stride[axis]) +
                      sliding.reach(axis) - sliding.window.pad_before[axis] -
                      sliding.pad_after[axis];
  }
  return shape;
}

Value max_unpool(const OpCall& call) {
  const Value x = call[0];
  require_shape("indices", call[1], x.shape());
  require_integer("indices", call[1]);
  const TensorType result{x.dtype(), unpooled_shape(call)};
  const auto run = [count = x.size(), size = result.size(),
                    width = x.dtype().bytes()](const HostCall& host) {
    visit_width(width, [&]<typename T>(T) {
      T* const to = host.result<T>(0);
      std::fill_n(to, size, 0);
      for (int64_t i = 0; i < count; ++i) {
        const int64_t index = host.operand<int64_t>(1)[i];
        if (index < 0 || index >= size)
          fail("index ", index, " is out of range for ", size, " results");
        to[index] = host.operand<T>(0)[i];
      }
    });
  };
  return host_kernel(call.trace(), "max_unpool", {x, cast(call[1], DType::Int64)}, {result},
                     run)[0];
}

}  // namespace

OpList unpool_ops() {
  return {
      {"max_pool_indices", "x",
       "kernel_shape strides=1 dilations=1 pads=0 auto_pad=NOTSET ceil_mode=0 storage_order=0",
       "Where each result of `max_pool` first occurs in the flattened `x`, as `int64`. With "
       "`storage_order`, the spatial axes count column-major.",
       max_pool_indices},
      {"max_unpool", "x indices #output_shape?",
       "kernel_shape? strides=1 dilations=1 pads=0 output_shape?",
       "Puts `x` at the flat `indices` of zeros, which have `output_shape`, or else the smallest "
       "shape that pools to that of `x`.",
       max_unpool},
  };
}

}  // namespace ingot
