#include <algorithm>

#include "expr/ops/formulas.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

using Axes = std::vector<int>;

double epsilon(const OpCall& call) { return call.real("epsilon"); }

Value inverse_rms(const OpCall& call, const Value& x, const Axes& axes) {
  return 1 / sqrt(mean(square(x), axes) + epsilon(call));
}

// Centring before squaring keeps the variance of large, close values.
Value standardize(const OpCall& call, const Value& x, const Axes& axes) {
  const Value centred = x - mean(x, axes);
  return centred * inverse_rms(call, centred, axes);
}

// Applies the optional inputs `scale` and `bias`, once `align(role, parameter)` has shaped them.
template <typename Align>
Value scale_and_shift(const OpCall& call, Value y, Align align) {
  const auto parameter = [&](const char* role, const Value& given) {
    require_same_dtype("input", call[0], role, given);
    return widen(align(role, given));
  };
  if (call[1]) y = y * parameter("scale", call[1]);
  if (call[2]) y = y + parameter("bias", call[2]);
  return cast(y, call[0].dtype());
}

Value scale_and_shift_channels(const OpCall& call, const Value& y) {
  return scale_and_shift(call, y, [&](const char* role, const Value& given) {
    return per_channel(role, given, y, 1);
  });
}

Axes layer_axes(const OpCall& call) {
  const int rank = call[0].rank();
  if (!call.has("axes")) return axis_range(normalize_axis(call.integer("axis"), rank), rank);
  if (call.has("axis")) fail("give either axis or axes, not both");
  Axes axes = normalize_axes(call.integers("axes"), rank);
  std::sort(axes.begin(), axes.end());
  return axes;
}

Value scale_and_shift_layer(const OpCall& call, const Value& y, const Axes& axes) {
  Shape layer(y.rank(), 1);
  for (const int axis : axes) layer[axis] = y.dim(axis);
  return scale_and_shift(call, y, [&](const char* role, const Value& given) {
    if (given.shape() == Shape{extent_of(y, axes)}) return reshape(given, layer);
    require_broadcasts_to(role, given, y);
    return given;
  });
}

Value layer_norm(const OpCall& call) {
  const Axes axes = layer_axes(call);
  return scale_and_shift_layer(call, standardize(call, float_operand(call[0]), axes), axes);
}

Values layer_norm_stats(const OpCall& call) {
  const Value x = float_operand(call[0]);
  const Axes axes = layer_axes(call);
  const Value centre = mean(x, axes);
  return {centre, inverse_rms(call, x - centre, axes)};
}

Value rms_norm(const OpCall& call) {
  const Value x = float_operand(call[0]);
  const Axes axes = layer_axes(call);
  return scale_and_shift_layer(call, x * inverse_rms(call, x, axes), axes);
}

// The statistics become one factor and one shift for each channel. Those fold when they are
// constants, and leave a multiply and an add that a convolution applies in registers.
Value batch_norm(const OpCall& call) {
  // Unless the call names its axis, a vector is a batch with one channel.
  const bool is_one_channel = call[0].rank() == 1 && !call.has("axis");
  const Value x = float_operand(is_one_channel ? insert_axis(call[0], 1) : call[0]);
  const int axis = normalize_axis(call.integer("axis"), x.rank());
  const auto parameter = [&](size_t input, const char* role) {
    require_float(role, call[input]);
    return cast(per_channel(role, call[input], x, axis), x.dtype());
  };
  const Value scale = parameter(1, "scale");
  const Value bias = parameter(2, "bias");
  const Value centre = parameter(3, "mean");
  const Value factor = scale / sqrt(parameter(4, "variance") + epsilon(call));
  const Value shift = bias - centre * factor;
  return reshape(cast(x * factor + shift, call[0].dtype()), call[0].shape());
}

Value instance_norm(const OpCall& call) {
  require_min_rank("input", call[0], 2);
  const Value x = float_operand(call[0]);
  return scale_and_shift_channels(call, standardize(call, x, axis_range(2, x.rank())));
}

Value group_norm(const OpCall& call) {
  require_min_rank("input", call[0], 2);
  const Value x = float_operand(call[0]);
  const int64_t groups = count_attribute(call, "groups");
  if (x.dim(1) % groups != 0) {
    fail("the channels of ", to_string(call[0]), " do not divide into ", groups, " groups");
  }
  const Value rows = reshape(x, {x.dim(0), groups, extent_of(x, axis_range(1, x.rank())) / groups});
  return scale_and_shift_channels(call, reshape(standardize(call, rows, {2}), x.shape()));
}

Value mean_variance_norm(const OpCall& call) {
  const Value x = float_operand(call[0]);
  Axes axes = normalize_axes(call.integers("axes", Shape{}), x.rank());
  if (axes.empty()) axes = axis_range(0, x.rank());
  const Value centred = x - mean(x, axes);
  return cast(centred / (sqrt(mean(square(centred), axes)) + epsilon(call)), call[0].dtype());
}

Value lp_normalize(const OpCall& call) {
  const Value x = float_operand(call[0]);
  const Axes axes = {normalize_axis(call.integer("axis"), x.rank())};
  const int64_t p = call.integer("p");
  if (p != 1 && p != 2) fail("p is ", p, " but must be 1 or 2");
  const Value norm = p == 1 ? sum(abs(x), axes) : sqrt(sum(square(x), axes));
  return cast(x / select(nonzero(norm), norm, scalar_like(x, 1)), call[0].dtype());
}

Value l2_normalize_channels(const OpCall& call) {
  require_min_rank("input", call[0], 2);
  const Value x = float_operand(call[0]);
  const int channels = Layout(call).is_nhwc() ? x.rank() - 1 : 1;
  const Axes axes = call.flag("across_spatial") ? axis_range(1, x.rank()) : Axes{channels};
  const Value y = x * (1 / sqrt(sum(square(x), axes) + epsilon(call)));
  return scale_and_shift(call, y, [&](const char* role, const Value& given) {
    return given.size() == 1 ? reshape(given, {}) : per_channel(role, given, x, channels);
  });
}

Value lrn(const OpCall& call) {
  require_min_rank("input", call[0], 2);
  const Value x = float_operand(call[0]);
  const int64_t size = count_attribute(call, "size");
  // The channels become the rows of a one-channel picture, which a pool then slides down.
  const Shape plane = {x.dim(1), extent_of(x, axis_range(2, x.rank()))};
  const Window window{
      .size = {size, 1}, .stride = {1, 1}, .dilation = {1, 1}, .pad_before = {(size - 1) / 2, 0}};
  const Value energy =
      pool(Fn::Add, reshape(square(x), {x.dim(0), 1, plane[0], plane[1]}), window, plane);
  const Value base = reshape(energy, x.shape()) * (call.real("alpha") / static_cast<double>(size)) +
                     call.real("bias");
  return cast(x * power(base, scalar_like(base, -call.real("beta"))), call[0].dtype());
}

}  // namespace

OpList normalization_ops() {
  return {
      {"layer_norm", "x scale? bias?", "axis=-1 axes? epsilon=1e-5",
       "Standardises over all axes from `axis` on, or over `axes`. `scale` and `bias` broadcast, "
       "or are flat lists over those axes.",
       layer_norm},
      {"layer_norm_stats", "x", "axis=-1 axes? epsilon=1e-5",
       "Two results: `layer_norm`'s mean and its `1 / sqrt(variance + epsilon)`, in at least "
       "`float32`.",
       layer_norm_stats, [](const OpCall&) { return 2; }},
      {"rms_norm", "x scale? bias?", "axis=-1 axes? epsilon=1e-5", "`layer_norm` without centring.",
       rms_norm},
      {"batch_norm", "x scale bias mean variance", "axis=1 epsilon=1e-5",
       "Standardises by stored statistics, which may be of any float type.", batch_norm},
      {"instance_norm", "x scale? bias?", "epsilon=1e-5",
       "Standardises each channel of each `[N, C, …]` sample.", instance_norm},
      {"group_norm", "x scale? bias?", "groups epsilon=1e-5",
       "Standardises each group of channels. `scale` and `bias` are per channel.", group_norm},
      {"mean_variance_norm", "x", "axes? epsilon=1e-9",
       "`(x - mean) / (sqrt(variance) + epsilon)`, over `axes` or with none over all.",
       mean_variance_norm},
      {"lp_normalize", "x", "axis=-1 p=2", "Divides by the 1-norm or 2-norm. Zeros stay zero.",
       lp_normalize},
      {"l2_normalize_channels", "x scale?", "across_spatial=0 epsilon=1e-10 layout=NCHW",
       "`scale x / sqrt(sum(x²) + epsilon)`, over each pixel's channels or over each whole "
       "picture. `scale` has one element, or one for each channel.",
       l2_normalize_channels},
      {"lrn", "x", "size alpha=1e-4 beta=0.75 bias=1",
       "Local response normalisation across channels.", lrn},
  };
}

}  // namespace ingot
