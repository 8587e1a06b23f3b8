#include "expr/ops/by_name.h"
#include "expr/ops/quantized.h"
#include "expr/ops/shaping.h"
#include "expr/ops/table.h"

// Each of these is a product in `int32` of centred bytes, which a device runs on the bytes.
namespace ingot {
namespace {

// The inputs of a quantised product.
enum { kX, kXScale, kXZeroPoint, kWeight, kWeightScale, kWeightZeroPoint, kYScale, kBias = 8 };

// A parameter of `x`. A vector runs along `axis`, which counts from the end.
Value aligned(std::string_view role, const Value& parameter, const Value& x, int axis) {
  if (!parameter) return {};
  if (parameter.size() == 1) return reshape(parameter, {});
  const Value shaped = parameter.rank() == 1 ? along_axis(parameter, 0, -axis) : parameter;
  require_broadcasts_to(role, shaped, x);
  return shaped;
}

Value term(std::string_view role, const Value& x, const Value& zero_point, int axis) {
  return centred(role, x, aligned(text(role, "_zero_point"), zero_point, x, axis), DType::Int32);
}

// `scale` is the real value of one unit of `sums`. A float bias is real, and is added before the
// multiplication, which a device could otherwise fuse with it.
Value add_and_requantize(const OpCall& call, Value sums, const Value& scale, const Value& bias) {
  if (bias) {
    require_broadcasts_to("bias", bias, sums);
    if (bias.dtype().is_float()) {
      sums = cast(sums, DType::Float32) + cast(bias, DType::Float32) / scale;
    } else {
      require_same_dtype("the sum", sums, "bias", bias);
      sums = sums + bias;
    }
  }
  return requantize(call, kYScale, sums, scale);
}

Value integer_matmul(const Value& a, const Value& a_zero, const Value& b, const Value& b_zero) {
  return apply_op("matmul", {term("a", a, a_zero, -2), term("b", b, b_zero, -1)});
}

Value matmul_integer(const OpCall& call) {
  return integer_matmul(call[0], call[2], call[1], call[3]);
}

Value qlinear_matmul(const OpCall& call) {
  const auto operand = [&](size_t input, const char* flag) {
    const Value x = call[input];
    return call.flag(flag) && x.rank() >= 2 ? move_axis(x, x.rank() - 1, x.rank() - 2) : x;
  };
  const Value a = operand(kX, "transpose_a");
  const Value b = operand(kWeight, "transpose_b");
  const Value sums = integer_matmul(a, call[kXZeroPoint], b, call[kWeightZeroPoint]);
  const Value a_scale = scale_operand(aligned("a_scale", call[kXScale], a, -2));
  const Value b_scale = scale_operand(aligned("b_scale", call[kWeightScale], b, -1));
  return add_and_requantize(call, sums, a_scale * b_scale, call[kBias]);
}

// The filters are along axis 0 of the weight, or axis 1 for a transposed convolution.
Value integer_conv(const OpCall& call, int filter_axis, const Value& x, const Value& x_zero,
                   const Value& weight, const Value& weight_zero) {
  require_min_rank("weight", weight, 3);
  return apply_op(filter_axis == 0 ? "conv" : "conv_transpose",
                  {term("x", x, x_zero ? as_scalar("x_zero_point", x_zero) : Value(), -1),
                   term("weight", weight, weight_zero, filter_axis - weight.rank())},
                  call.given());
}

Value conv_integer(const OpCall& call) {
  return integer_conv(call, 0, call[0], call[2], call[1], call[3]);
}

template <int kFilterAxis>
Value qlinear_conv(const OpCall& call) {
  const Value sums = integer_conv(call, kFilterAxis, call[kX], call[kXZeroPoint], call[kWeight],
                                  call[kWeightZeroPoint]);
  const int axis = Layout(call).is_nhwc() ? sums.rank() - 1 : 1;
  Value scale = scale_operand(call[kWeightScale]);
  if (scale.size() != 1) {
    // The groups of a transposed convolution share the weight's axis of filters.
    const int64_t copies = kFilterAxis == 0 ? 1 : call.integer("groups");
    scale = broadcast_to(reshape(scale, {scale.size()}), {copies, scale.size()});
    scale = per_channel("weight_scale", scale, sums, axis);
  }
  return add_and_requantize(call, sums, scale_operand(as_scalar("x_scale", call[kXScale])) * scale,
                            call[kBias] ? per_channel("bias", call[kBias], sums, axis) : Value());
}

}  // namespace

OpList integer_product_ops() {
  constexpr std::string_view kConvInputs =
      "x x_scale x_zero_point? weight weight_scale weight_zero_point? y_scale? y_zero_point? bias?";
  return {
      {"matmul_integer", "a b a_zero_point? b_zero_point?", "",
       "`matmul`, exact in `int32`. A zero point is a scalar, or one for each row of `a` or column "
       "of `b`.",
       matmul_integer},
      {"conv_integer", "x weight x_zero_point? weight_zero_point?",
       window_attributes("groups=1 kernel_shape? weight_layout=OIHW"),
       "`conv`, exact in `int32`. The weight may have a zero point for each filter.", conv_integer},
      {"qlinear_matmul",
       "a a_scale a_zero_point? b b_scale b_zero_point? y_scale? y_zero_point? bias?",
       "transpose_a=0 transpose_b=0 min? max?",
       "`matmul_integer` plus `bias`, times `a_scale b_scale / y_scale` in `float32`, rounded to "
       "even, plus `y_zero_point`, clamped to `min` and `max`, and saturated to the type of "
       "`y_zero_point` or else `a`. An `int32` bias counts units of the sum, and a float one is "
       "real. With no `y_scale`, the result is real.",
       qlinear_matmul},
      {"qlinear_conv", kConvInputs,
       window_attributes("groups=1 kernel_shape? weight_layout=OIHW min? max?"),
       "`conv_integer`, requantised as in `qlinear_matmul`.", qlinear_conv<0>},
      {"qlinear_conv_transpose", kConvInputs,
       window_attributes("groups=1 kernel_shape? output_padding=0 output_shape? min? max?"),
       "`conv_transpose`, in the manner of `qlinear_conv`.", qlinear_conv<1>},
  };
}

}  // namespace ingot
