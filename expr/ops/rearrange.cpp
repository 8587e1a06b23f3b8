#include <algorithm>

#include "expr/ops/shaping.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

// From [outer, taps, middle, blocks, inner] to [outer, middle, places, inner], where tap `t` of
// block `b` adds to place `t * dilation + b * stride`. Cut into runs of `stride` places, a block
// lays its run `r` on run `b + r` of the result.
Value overlap_add(Value x, int64_t stride, int64_t dilation) {
  const int64_t outer = x.dim(0);
  const Shape rest = extents_from(x, 2);
  const int64_t runs = ceil_div((x.dim(1) - 1) * dilation + 1, stride);
  x = pad_axis(insert_axis(x, 2), 2, 0, dilation - 1);
  x = fit_axis(reshape(x, joined({outer, x.dim(1) * dilation}, rest)), 1, runs * stride);
  x = pad_axis(reshape(x, joined({outer, runs, stride}, rest)), 4, runs - 1, runs - 1);

  const int64_t result_runs = rest[1] + runs - 1;
  Strided skewed = Strided::dense(x.shape()).sliced(4, runs - 1, result_runs);
  skewed.strides[1] -= skewed.strides[4];
  return reshape(sum(view(x, skewed.permuted({0, 1, 3, 4, 2, 5})), {1}),
                 {outer, rest[0], result_runs * stride, rest[2]});
}

Value col2im(const OpCall& call) {
  const Value columns = call[0];
  require_rank("input", columns, 3);
  const Shape image = required_list(call, 1, "image_shape");
  const Shape block = required_list(call, 2, "block_shape");
  require_length("block_shape", block.size(), image.size());
  const int64_t taps = element_count(block);
  if (block.empty() || taps == 0 || columns.dim(1) % taps != 0) {
    fail("axis 1 of ", to_string(columns), " does not divide into blocks of ", to_string(block));
  }
  const Shape shape = joined({columns.dim(0), columns.dim(1) / taps}, image);
  const Sliding sliding = slide(call, filled(call.trace(), 0, columns.dtype(), shape), block);
  if (element_count(sliding.spatial) != columns.dim(2)) {
    fail("input is ", to_string(columns), " but an image of ", to_string(image), " holds ",
         to_string(sliding.spatial), " blocks");
  }
  if (columns.size() == 0) return filled(call.trace(), 0, columns.dtype(), shape);

  Value x = widen(columns);
  const int64_t planes = shape[0] * shape[1];
  int64_t inner = columns.dim(2);
  for (size_t axis = 0; axis < image.size(); ++axis) {
    const int64_t blocks = sliding.spatial[axis];
    inner /= blocks;
    const int64_t middle = x.size() / (planes * block[axis] * blocks * inner);
    x = overlap_add(reshape(x, {planes, block[axis], middle, blocks, inner}),
                    sliding.window.stride[axis], sliding.window.dilation[axis]);
    const int64_t start = sliding.window.pad_before[axis];
    x = slice(fit_axis(x, 2, start + image[axis]), 2, start, image[axis]);
  }
  return cast(reshape(x, shape), columns.dtype());
}

Value reverse_sequence(const OpCall& call) {
  const Value x = call[0];
  const std::vector<int> axes =
      normalize_axes({call.integer("batch_axis"), call.integer("time_axis")}, x.rank());
  const int time_axis = axes[1];
  require_integer("lengths", call[1]);
  require_shape("lengths", call[1], {x.dim(axes[0])});

  const int64_t steps = x.dim(time_axis);
  const Value given = cast(call[1], DType::Int64);
  // A negative length becomes one that is too long, so that the gather reports it.
  const Value checked = at_most(select(below(given, 0), steps - given, given), INT32_MAX);
  const DType dtype = index_type(steps + 1);
  const Value length = along_axis(cast(checked, dtype), axes[0], x.rank());
  const Value step = along_axis(iota(call.trace(), steps, dtype), time_axis, x.rank());
  std::vector<int> other_axes = axis_range(0, x.rank());
  std::erase(other_axes, time_axis);
  return gather(x, {time_axis}, {select(map(Fn::Less, {step, length}), (length - 1) - step, step)},
                x.shape(), other_axes);
}

Value center_crop_pad(const OpCall& call) {
  Value x = call[0];
  const Shape wanted = required_list(call, 1, "shape");
  const std::vector<int> axes =
      call.has("axes") ? normalize_axes(call.integers("axes"), x.rank()) : axis_range(0, x.rank());
  require_length("shape", wanted.size(), axes.size());
  element_count(wanted);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t missing = wanted[i] - x.dim(axes[i]);
    x = missing < 0 ? slice(x, axes[i], -missing / 2, wanted[i])
                    : pad_axis(x, axes[i], missing / 2, missing - missing / 2);
  }
  return x;
}

}  // namespace

OpList rearrange_ops() {
  return {
      {"center_crop_pad", "x #shape?", "shape? axes?",
       "Crops `axes` to `shape`, or pads them with zeros, about their centres. Of an odd amount, "
       "the end gets more.",
       center_crop_pad},
      {"reverse_sequence", "x lengths", "batch_axis=1 time_axis=0",
       "Reverses the first `lengths[b]` steps of each sequence `b`.", reverse_sequence},
      {"col2im", "x #image_shape? #block_shape?",
       "image_shape? block_shape? strides=1 dilations=1 pads=0",
       "Adds the sliding blocks `[N, C × block, blocks]` up into images, as PyTorch's `fold` does, "
       "over any number of axes.",
       col2im},
  };
}

}  // namespace ingot
