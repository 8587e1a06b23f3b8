#include <algorithm>

#include "expr/ops/table.h"
#include "expr/ops/window.h"

namespace ingot {
namespace {

void check_operands(const OpCall& call) {
  const Value x = call[0];
  const Value weight = call[1];
  require_same_dtype("input", x, "weight", weight);
  if (call[2]) require_same_dtype("input", x, "bias", call[2]);
  if (weight.rank() != spatial_rank(x) + 2) {
    fail("input is ", to_string(x), " but weight is ", to_string(weight), "; their ranks differ");
  }
}

Shape window_size(const OpCall& call, const Value& weight) {
  const Shape size(weight.shape().begin() + 2, weight.shape().end());
  if (element_count(size) == 0) fail("weight is ", to_string(call[1]), ", whose window is empty");
  if (per_axis(call, "kernel_shape", weight.rank() - 2, 1, size) != size) {
    fail("kernel_shape is ", to_string(call.integers("kernel_shape")), " but weight is ",
         to_string(call[1]));
  }
  return size;
}

[[noreturn]] void fail_on_channels(const OpCall& call, int64_t channels, int64_t groups) {
  fail("input is ", to_string(call[0]), ", with ", channels, " channels, which do not fit weight ",
       to_string(call[1]), " with groups=", groups);
}

// The convolution and its bias, with the channels first.
Value convolve(const OpCall& call, Value x, const Value& weight, Sliding sliding, int64_t groups) {
  // With a channel multiplier, repeating each channel leaves a plain depthwise convolution.
  if (groups > 1 && weight.dim(1) == 1 && weight.dim(0) > groups) {
    x = repeat(x, 1, weight.dim(0) / groups);
    groups = weight.dim(0);
  }
  sliding = line_to_picture(sliding);
  sliding.window.groups = groups;
  Value y = conv(line_to_picture(x), line_to_picture(weight), sliding.window, sliding.spatial);
  if (call[2]) y = y + per_channel("bias", call[2], y, 1);
  return picture_to_line(y, x);
}

Value conv_op(const OpCall& call) {
  check_operands(call);
  const Layout layout(call);
  const Value x = layout.channels_first(call[0]);
  const bool is_ohwi = choice(call, "weight_layout", {"OIHW", "OHWI"}) == 1;
  const Value weight = is_ohwi ? move_axis(call[1], x.rank() - 1, 1) : call[1];
  const int64_t groups = count_attribute(call, "groups");
  if (x.dim(1) != checked_multiply(weight.dim(1), groups) || weight.dim(0) % groups != 0) {
    fail_on_channels(call, x.dim(1), groups);
  }
  return layout.restore(
      convolve(call, x, weight, slide(call, x, window_size(call, weight)), groups));
}

Op convolution(const char* name, const char* summary, std::optional<int> spatial_axes) {
  return {name, "x weight bias?", window_attributes("groups=1 kernel_shape? weight_layout=OIHW"),
          summary, [spatial_axes](const OpCall& call) {
            if (spatial_axes) require_rank("input", call[0], 2 + *spatial_axes);
            return conv_op(call);
          }};
}

// Follows each element along `axis` with `stride - 1` zeros.
Value spread_out(const Value& x, int axis, int64_t stride) {
  if (stride == 1) return x;
  Shape after(x.rank() + 1);
  after[axis + 1] = stride - 1;
  Shape merged = x.shape();
  merged[axis] = checked_multiply(merged[axis], stride);
  return reshape(pad(insert_axis(x, axis + 1), Shape(after.size()), after, scalar_like(x, 0)),
                 merged);
}

// From [C, O / groups, window…] to [O, C / groups, reversed window…].
Value transposed_weight(const Value& weight, int64_t groups) {
  Shape grouped = weight.shape();
  grouped[0] /= groups;
  Shape shape = weight.shape();
  shape[0] = checked_multiply(groups, weight.dim(1));
  shape[1] = grouped[0];
  grouped.insert(grouped.begin(), groups);
  Value result = reshape(move_axis(reshape(weight, grouped), 1, 2), shape);
  for (const int axis : axis_range(2, weight.rank())) result = flip(result, axis);
  return result;
}

// The window of a transposed convolution, whose padding is cut from the result.
Sliding transposed_window(const OpCall& call, const Value& x) {
  const int axes = x.rank() - 2;
  Sliding sliding = read_window(call, window_size(call, call[1]));
  const Shape extra = per_axis(call, "output_padding", axes, 0);
  Shape wanted = call.integers("output_shape", Shape{});
  // Some exporters list the batch and the channels too.
  if (wanted.size() == x.shape().size()) wanted.erase(wanted.begin(), wanted.begin() + 2);
  if (!wanted.empty()) require_length("output_shape", wanted.size(), axes);

  for (int axis = 0; axis < axes; ++axis) {
    const int64_t stride = sliding.window.stride[axis];
    const int64_t spread = checked_multiply(x.dim(2 + axis), stride);
    const int64_t whole = spread - stride + sliding.reach(axis) + extra[axis];
    int64_t extent = whole - sliding.window.pad_before[axis] - sliding.pad_after[axis];
    if (!wanted.empty() || sliding.is_same()) extent = wanted.empty() ? spread : wanted[axis];
    if (extent < 0) fail("the result would have the extent ", extent, " on spatial axis ", axis);
    if (!wanted.empty() || sliding.is_same()) sliding.spread_padding(axis, whole - extent);
    sliding.spatial.push_back(extent);
  }
  return sliding;
}

// A plain convolution, by the reversed window, of the input spread out with zeros.
Value conv_transpose(const OpCall& call) {
  check_operands(call);
  const Layout layout(call);
  Value x = layout.channels_first(call[0]);
  const int64_t groups = count_attribute(call, "groups");
  if (x.dim(1) != call[1].dim(0) || x.dim(1) % groups != 0)
    fail_on_channels(call, x.dim(1), groups);

  Sliding sliding = transposed_window(call, x);
  for (int axis = 0; axis < x.rank() - 2; ++axis) {
    x = spread_out(x, 2 + axis, std::exchange(sliding.window.stride[axis], 1));
    const int64_t padding = sliding.reach(axis) - 1 - sliding.window.pad_before[axis];
    const int64_t cropped = std::clamp<int64_t>(-padding, 0, x.dim(2 + axis));
    x = slice(x, 2 + axis, cropped, x.dim(2 + axis) - cropped);
    sliding.window.pad_before[axis] = std::max<int64_t>(padding, 0);
  }
  return layout.restore(convolve(call, x, transposed_weight(call[1], groups), sliding, groups));
}

}  // namespace

OpList convolution_ops() {
  return {
      convolution("conv",
                  "Convolves by a weight of `[O, C / groups, window…]`, which in `OHWI` has its "
                  "channels last. `kernel_shape` is only checked.",
                  std::nullopt),
      convolution("conv1d", "`conv` over one spatial axis.", 1),
      convolution("conv2d", "`conv` over two spatial axes.", 2),
      convolution("conv3d", "`conv` over three spatial axes.", 3),
      {"conv_transpose", "x weight bias?",
       window_attributes("groups=1 kernel_shape? output_padding=0 output_shape?"),
       "The transposed convolution, by a weight of `[C, O / groups, window…]`.", conv_transpose},
  };
}

}  // namespace ingot
