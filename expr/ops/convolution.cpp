#include "expr/ops/convolution.h"

#include "expr/ops/table.h"

namespace ingot {
namespace {

Value conv_op(const OpCall& call) {
  check_convolution(call);
  const Layout layout(call);
  const Value x = layout.channels_first(call[0]);
  const bool is_ohwi = choice(call, "weight_layout", {"OIHW", "OHWI"}) == 1;
  const Value weight = is_ohwi ? move_axis(call[1], x.rank() - 1, 1) : call[1];
  const int64_t groups = count_attribute(call, "groups");
  if (x.dim(1) != checked_multiply(weight.dim(1), groups) || weight.dim(0) % groups != 0) {
    fail_on_channels(call, x.dim(1), groups);
  }
  return layout.restore(
      add_bias(call, convolve(x, weight, slide(call, x, window_size(call, weight)), groups)));
}

Op convolution(const char* name, const char* summary, std::optional<int> spatial_axes) {
  return {name, "x weight bias?", window_attributes("groups=1 kernel_shape? weight_layout=OIHW"),
          summary, [spatial_axes](const OpCall& call) {
            if (spatial_axes) require_rank("input", call[0], 2 + *spatial_axes);
            return conv_op(call);
          }};
}

}  // namespace

void check_convolution(const OpCall& call) {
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

void fail_on_channels(const OpCall& call, int64_t channels, int64_t groups) {
  fail("input is ", to_string(call[0]), ", with ", channels, " channels, which do not fit weight ",
       to_string(call[1]), " with groups=", groups);
}

Value convolve(Value x, const Value& weight, Sliding sliding, int64_t groups) {
  // With a channel multiplier, repeating each channel leaves a plain depthwise convolution.
  if (groups > 1 && weight.dim(1) == 1 && weight.dim(0) > groups) {
    x = repeat(x, 1, weight.dim(0) / groups);
    groups = weight.dim(0);
  }
  sliding = line_to_picture(sliding);
  sliding.window.groups = groups;
  return picture_to_line(
      conv(line_to_picture(x), line_to_picture(weight), sliding.window, sliding.spatial), x);
}

Value add_bias(const OpCall& call, const Value& y) {
  return call[2] ? y + per_channel("bias", call[2], y, 1) : y;
}

OpList convolution_ops() {
  return {
      convolution("conv",
                  "Convolves by a weight of `[O, C / groups, window…]`, which in `OHWI` has its "
                  "channels last. `kernel_shape` is only checked.",
                  std::nullopt),
      convolution("conv1d", "`conv` over one spatial axis.", 1),
      convolution("conv2d", "`conv` over two spatial axes.", 2),
      convolution("conv3d", "`conv` over three spatial axes.", 3),

  };
}

}  // namespace ingot
