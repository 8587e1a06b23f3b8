#include <algorithm>
#include <cstring>

#include "expr/ops/shaping.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

// Up to this many shifted terms fuse into one loop. More go through a padded copy.
constexpr int64_t kMostTerms = 4;

// Sums over axis 1, with its slice `r` moved on by `r` places along axis 4, which grows to fit.
Value add_shifted(const Value& x) {
  const int64_t last = x.dim(1) - 1;
  if (last < kMostTerms) {
    Value total = pad_axis(slice(x, 1, 0, 1), 4, 0, last);
    for (int64_t r = 1; r <= last; ++r) total = total + pad_axis(slice(x, 1, r, 1), 4, r, last - r);
    return total;
  }
  const Value padded = pad_axis(x, 4, last, last);
  Strided skewed = Strided::dense(padded.shape()).sliced(4, last, x.dim(4) + last);
  skewed.strides[1] -= skewed.strides[4];
  return sum(view(padded, skewed), {1});
}

// From [outer, taps, middle, blocks, inner] to [outer, middle, places, inner], where tap `t` of
// block `b` adds to place `t * dilation + b * stride`. Cut into runs of `stride` places, a block
// lays its run `r` on run `b + r` of the result.
Value overlap_add(Value x, int64_t stride, int64_t dilation) {
  const int64_t outer = x.dim(0);
  const Shape rest = extents_from(x, 2);
  const int64_t runs = ceil_div((x.dim(1) - 1) * dilation + 1, stride);
  x = pad_axis(insert_axis(x, 2), 2, 0, dilation - 1);
  x = fit_axis(reshape(x, joined({outer, x.dim(1) * dilation}, rest)), 1, runs * stride);
  const Value total = add_shifted(reshape(x, joined({outer, runs, stride}, rest)));
  return reshape(move_axis(total, 2, 4), {outer, rest[0], total.dim(4) * stride, rest[2]});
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
  const std::vector<int> axes =
      normalize_axes({call.integer("batch_axis"), call.integer("time_axis")}, call[0].rank());
  const int64_t batch = call[0].dim(axes[0]);
  const int64_t steps = call[0].dim(axes[1]);
  require_integer("lengths", call[1]);
  require_shape("lengths", call[1], {batch});

  // With those two axes first, in the order that they have, each step is one row of bytes.
  const auto [outer, inner] = std::minmax(axes[0], axes[1]);
  const Value x = move_axis(move_axis(call[0], outer, 0), inner, 1);
  const int64_t row = element_count(extents_from(x, 2)) * x.dtype().bytes();
  const int64_t batch_stride = (axes[0] == outer ? steps : 1) * row;
  const int64_t step_stride = (axes[0] == outer ? 1 : batch) * row;
  const auto run = [=](const HostCall& host) {
    for (int64_t sequence = 0; sequence < batch; ++sequence) {
      const int64_t length = host.operand<int64_t>(1)[sequence];
      if (length < 0 || length > steps) fail("the length ", length, " is not from 0 to ", steps);
      const std::byte* from = host.operand(0) + sequence * batch_stride;
      std::byte* to = host.result(0) + sequence * batch_stride;
      for (int64_t step = 0; step < steps; ++step) {
        const int64_t source = step < length ? length - 1 - step : step;
        std::memcpy(to + step * step_stride, from + source * step_stride, row);
      }
    }
  };
  const Value y = host_kernel(call.trace(), "reverse_sequence", {x, cast(call[1], DType::Int64)},
                              {x.type()}, run)[0];
  return move_axis(move_axis(y, 1, inner), 0, outer);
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
