#include <algorithm>

#include "expr/ops/by_name.h"
#include "expr/ops/quantized.h"
#include "expr/ops/shaping.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

// A byte less its zero point is at most 255 in size, so `float32` holds any sum of this many
// products exactly, in any order. That lets the float kernels multiply bytes.
constexpr int64_t kExactTerms = 256;

struct Operand {
  const char* role;
  Value data;
  Value zero_point;
  /// The axis that a vector of parameters runs along, counted from the end.
  int axis;

  Value aligned(const char* suffix, const Value& parameter) const {
    if (parameter.size() == 1) return reshape(parameter, {});
    const Value shaped = parameter.rank() == 1 ? along_axis(parameter, 0, -axis) : parameter;
    require_broadcasts_to(text(role, suffix), shaped, data);
    return shaped;
  }

  Value centred(DType dtype) const {
    require_integer(role, data);
    if (!zero_point) return cast(data, dtype);
    require_same_dtype(role, data, text(role, "_zero_point"), zero_point);
    return cast(data, dtype) - cast(aligned("_zero_point", zero_point), dtype);
  }
};

DType term_type(const Operand& a, const Operand& b) {
  const bool are_bytes = a.data.dtype().bytes() == 1 && b.data.dtype().bytes() == 1;
  return are_bytes ? DType::Float32 : DType::Int32;
}

// The product of centred operands, by NumPy's rules, in `int32`.
Value exact_product(const Value& a, const Value& b) {
  const int rows = std::max(b.rank() - 2, 0);
  const bool fit = a.rank() > 0 && b.rank() > 0 && a.dim(-1) == b.dim(rows);
  if (!fit || a.dtype() == DType::Int32 || a.dim(-1) <= kExactTerms) {
    return cast(apply_op("matmul", {a, b}), DType::Int32);
  }
  Value total;
  for (int64_t start = 0; start < a.dim(-1); start += kExactTerms) {
    const int64_t count = std::min(kExactTerms, a.dim(-1) - start);
    const Value part = cast(
        apply_op("matmul", {slice(a, a.rank() - 1, start, count), slice(b, rows, start, count)}),
        DType::Int32);
    total = total ? total + part : part;
  }
  return total;
}

Value integer_matmul(const Operand& a, const Operand& b) {
  return exact_product(a.centred(term_type(a, b)), b.centred(term_type(a, b)));
}

// A dense convolution of floats may take Winograd's route, which rounds, so this one is a product
// of patches.
Value integer_conv(const OpCall& call, const Operand& input, const Operand& filters) {
  const Value x = input.centred(term_type(input, filters));
  const Value weight = filters.centred(x.dtype());
  // This checks the operands and gives the shape. A plan holds it only if it is returned.
  const Value direct = apply_op("conv", {x, weight}, call.given());
  const int64_t terms = element_count(extents_from(weight, 1));
  if (weight.dim(1) == 1 && terms <= kExactTerms) return cast(direct, DType::Int32);

  const int64_t groups = call.integer("groups");
  const int64_t windows = element_count(extents_from(direct, 2));
  const Value seen = patches(x, slide(call, x, extents_from(weight, 2)), scalar_like(x, 0));
  // With the channels innermost, each window's terms lie side by side.
  const int64_t depth = weight.dim(1);
  const int64_t taps = element_count(extents_from(weight, 2));
  const int64_t filters_each = weight.dim(0) / groups;
  const Value rows =
      permute(reshape(seen, {x.dim(0), groups, depth, taps, windows}), {0, 1, 4, 3, 2});
  const Value columns = permute(reshape(weight, {groups, filters_each, depth, taps}), {0, 3, 2, 1});
  const Value y = exact_product(reshape(rows, {x.dim(0), groups, windows, terms}),
                                reshape(columns, {groups, terms, filters_each}));
  return reshape(move_axis(y, 2, 3), direct.shape());
}

// The inputs are a value, a scale and a zero point for each operand, and then the result's two.
Value requantize(const OpCall& call, const Value& sums, const Value& a_scale,
                 const Value& b_scale) {
  for (const Value& scale : {a_scale, b_scale, call[6]}) require_float("a scale", scale);
  require_integer("y_zero_point", call[7]);
  const auto real = [](const Value& x) { return cast(x, DType::Float32); };
  const Value factor = real(a_scale) * real(b_scale) / real(as_scalar("y_scale", call[6]));
  require_broadcasts_to("the product of the scales", factor, sums);
  return to_quantized(real(sums) * factor, as_scalar("y_zero_point", call[7]), call[7].dtype());
}

Value matmul_integer(const OpCall& call) {
  return integer_matmul({"a", call[0], call[2], -2}, {"b", call[1], call[3], -1});
}

Value qlinear_matmul(const OpCall& call) {
  const Operand a{"a", call[0], call[2], -2};
  const Operand b{"b", call[3], call[5], -1};
  return requantize(call, integer_matmul(a, b), a.aligned("_scale", call[1]),
                    b.aligned("_scale", call[4]));
}

Operand conv_input(const Value& x, const Value& zero_point) {
  return {"x", x, zero_point ? as_scalar("x_zero_point", zero_point) : Value(), -1};
}

Operand conv_filters(const Value& weight, const Value& zero_point) {
  require_min_rank("weight", weight, 3);
  return {"weight", weight, zero_point, -weight.rank()};
}

Value conv_integer(const OpCall& call) {
  return integer_conv(call, conv_input(call[0], call[2]), conv_filters(call[1], call[3]));
}

Value qlinear_conv(const OpCall& call) {
  Value sums = integer_conv(call, conv_input(call[0], call[2]), conv_filters(call[3], call[5]));
  if (call[8]) {
    require_same_dtype("the sum", sums, "bias", call[8]);
    sums = sums + per_channel("bias", call[8], sums, 1);
  }
  const Value scale = call[4];
  return requantize(
      call, sums, as_scalar("x_scale", call[1]),
      scale.size() == 1 ? reshape(scale, {}) : per_channel("weight_scale", scale, sums, 1));
}

}  // namespace

OpList integer_product_ops() {
  constexpr std::string_view kWindow =
      "strides=1 dilations=1 pads=0 auto_pad=NOTSET groups=1 kernel_shape?";
  return {
      {"matmul_integer", "a b a_zero_point? b_zero_point?", "",
       "`matmul`, exact in `int32`. A zero point is a scalar, or one for each row of `a` or column "
       "of `b`.",
       matmul_integer},
      {"conv_integer", "x weight x_zero_point? weight_zero_point?", kWindow,
       "`conv`, exact in `int32`. The weight may have a zero point for each filter.", conv_integer},
      {"qlinear_matmul", "a a_scale a_zero_point b b_scale b_zero_point y_scale y_zero_point", "",
       "`matmul_integer`, times `a_scale b_scale / y_scale` in `float32`, rounded to even, plus "
       "`y_zero_point`, and saturated to its type.",
       qlinear_matmul},
      {"qlinear_conv",
       "x x_scale x_zero_point weight weight_scale weight_zero_point y_scale y_zero_point bias?",
       kWindow, "`conv_integer` plus an `int32` bias, requantised as in `qlinear_matmul`.",
       qlinear_conv},
  };
}

}  // namespace ingot
