#include <algorithm>

#include "expr/ops/shaping.h"
#include "expr/ops/table.h"

// Ops that cut pictures into blocks, and move those to another axis.
namespace ingot {
namespace {

/// The blocks along the leading spatial axes of a tensor, and the border around those axes.
struct Blocks {
  /// The first spatial axis.
  int first;
  Shape size;
  /// For every axis of the tensor.
  Shape before;
  Shape after;

  int count() const { return static_cast<int>(size.size()); }
};

Blocks read_blocks(const OpCall& call, const char* border_name) {
  const Value x = call[0];
  Blocks blocks{Layout(call).is_nhwc() ? 1 : 2, required_list(call, 1, "block_shape"),
                Shape(x.rank()), Shape(x.rank())};
  require_min_rank("input", x, blocks.first + blocks.count());
  const Shape border = optional_list(call, 2, border_name).value_or(Shape(2 * blocks.size.size()));
  require_length(border_name, border.size(), 2 * blocks.size.size());
  for (size_t i = 0; i < blocks.size.size(); ++i) {
    if (blocks.size[i] < 1) fail("block_shape holds ", blocks.size[i], " but must be positive");
    const int64_t least = std::min(border[2 * i], border[2 * i + 1]);
    if (least < 0) fail(border_name, " holds ", least, " but must not be negative");
    blocks.before[blocks.first + i] = border[2 * i];
    blocks.after[blocks.first + i] = border[2 * i + 1];
  }
  return blocks;
}

Value space_to_batch(const OpCall& call) {
  const Blocks blocks = read_blocks(call, "pads");
  Value x = pad(call[0], blocks.before, blocks.after, scalar_like(call[0], 0));
  // The last axis goes first, so that its place in the block varies fastest along the batch.
  for (int i = blocks.count() - 1; i >= 0; --i) {
    const int axis = blocks.first + i;
    const int64_t size = blocks.size[i];
    if (x.dim(axis) % size != 0) {
      fail("axis ", axis, " of ", to_string(call[0]), " has the extent ", x.dim(axis),
           " with its padding, which is not a multiple of ", size);
    }
    Shape shape = x.shape();
    shape[axis] /= size;
    Shape split = shape;
    split.insert(split.begin() + axis + 1, size);
    shape[0] = checked_multiply(shape[0], size);
    x = reshape(move_axis(reshape(x, split), axis + 1, 0), shape);
  }
  return x;
}

Value batch_to_space(const OpCall& call) {
  const Blocks blocks = read_blocks(call, "crops");
  Value x = call[0];
  for (int i = 0; i < blocks.count(); ++i) {
    const int axis = blocks.first + i;
    const int64_t size = blocks.size[i];
    if (x.dim(0) % size != 0) {
      fail("the batch of ", to_string(call[0]), " does not divide into blocks of ",
           to_string(blocks.size));
    }
    Shape shape = x.shape();
    shape[0] /= size;
    const Value split = reshape(x, joined({size}, shape));
    shape[axis] = checked_multiply(shape[axis], size);
    const int64_t cropped = checked_add(blocks.before[axis], blocks.after[axis]);
    if (cropped > shape[axis]) fail("cannot crop ", cropped, " from an extent of ", shape[axis]);
    x = slice(reshape(move_axis(split, 0, axis + 1), shape), axis, blocks.before[axis],
              shape[axis] - cropped);
  }
  return x;
}

Value im2col(const OpCall& call) {
  const Shape size = per_axis(call, "kernel_shape", spatial_rank(call[0]), 1);
  const Value x = Layout(call).channels_first(call[0]);
  const Sliding sliding = slide(call, x, size);
  return reshape(
      patches(x, sliding, scalar_like(x, 0)),
      {x.dim(0), element_count(joined({x.dim(1)}, size)), element_count(sliding.spatial)});
}

}  // namespace

OpList block_ops() {
  return {
      {"space_to_batch", "x #block_shape? #pads?", "block_shape? pads? layout=NCHW",
       "Pads the leading spatial axes with zeros, and makes a picture of each place in their "
       "blocks, as TensorFlow's `SpaceToBatchND`. `pads` has a start and an end for each axis in "
       "turn.",
       space_to_batch},
      {"batch_to_space", "x #block_shape? #crops?", "block_shape? crops? layout=NCHW",
       "The inverse of `space_to_batch`.", batch_to_space},
      {"im2col", "x", window_attributes("kernel_shape"),
       "What each window sees, as a column of `[N, C × window, windows]`. It is PyTorch's "
       "`unfold`.",
       im2col},
  };
}

}  // namespace ingot
