#include "expr/express/arguments.h"

namespace ingot {
inline namespace express {
namespace {

Var compare(std::string_view op, const Var& a, const Var& b) {
  return _Cast<int32_t>(call(op, {a, b}));
}

Var eltwise(std::string_view op, const Var& a, const Var& b,
            const std::vector<float>& coefficients) {
  if (coefficients.empty()) return call(op, {a, b});
  if (coefficients == std::vector<float>{1, 0}) return call("identity", {a});
  fail(op, ": the coefficients must be empty or {1, 0}; multiply the operands instead");
}

Var fold(std::string_view op, const Var& x, const Ints& axes, bool keep_dims) {
  return call(op, {x}, {{"axes", axes.values}, {"keepdims", keep_dims}});
}

Var fold(std::string_view op, const Var& x, const Var& axes, bool keep_dims) {
  return call(op, {x, axes}, {{"keepdims", keep_dims}});
}

}  // namespace

Var _Cast(const Var& x, DType dtype) { return call("cast", {x}, {{"dtype", dtype}}); }
Var _Cast(const Var& x, std::string_view name) { return _Cast(x, DType::from_name(name)); }
Var _Cast(const Var& x, int64_t onnx_number) { return _Cast(x, DType::from_onnx(onnx_number)); }

Var _Add(const Var& a, const Var& b) { return call("add", {a, b}); }
Var _Subtract(const Var& a, const Var& b) { return call("subtract", {a, b}); }
Var _Multiply(const Var& a, const Var& b) { return call("multiply", {a, b}); }
Var _Divide(const Var& a, const Var& b) { return call("divide", {a, b}); }
Var _FloorDiv(const Var& a, const Var& b) { return call("floor_divide", {a, b}); }
Var _FloorMod(const Var& a, const Var& b) { return call("mod", {a, b}); }
Var _Mod(const Var& a, const Var& b) { return call("mod", {a, b}); }
Var _Minimum(const Var& a, const Var& b) { return call("minimum", {a, b}); }
Var _Maximum(const Var& a, const Var& b) { return call("maximum", {a, b}); }
Var _SquaredDifference(const Var& a, const Var& b) { return call("squared_difference", {a, b}); }
Var _BitwiseAnd(const Var& a, const Var& b) { return call("bitwise_and", {a, b}); }
Var _BitwiseOr(const Var& a, const Var& b) { return call("bitwise_or", {a, b}); }
Var _BitwiseXor(const Var& a, const Var& b) { return call("bitwise_xor", {a, b}); }
Var _Pow(const Var& x, const Var& exponent) { return call("pow", {x, exponent}); }
Var _Atan2(const Var& y, const Var& x) { return call("atan2", {y, x}); }
Var _BiasAdd(const Var& x, const Var& bias) { return call("add", {x, bias}); }
Var _MulSilu(const Var& x, const Var& gate) { return x * _Silu(gate); }

Var _Prod(const Var& a, const Var& b, const std::vector<float>& coefficients) {
  return eltwise("multiply", a, b, coefficients);
}
Var _Sum(const Var& a, const Var& b, const std::vector<float>& coefficients) {
  return eltwise("add", a, b, coefficients);
}
Var _Max(const Var& a, const Var& b, const std::vector<float>& coefficients) {
  return eltwise("maximum", a, b, coefficients);
}
Var _Sub(const Var& a, const Var& b, const std::vector<float>& coefficients) {
  return eltwise("subtract", a, b, coefficients);
}

Var _Sign(const Var& x) { return call("sign", {x}); }
Var _Abs(const Var& x) { return call("abs", {x}); }
Var _Negative(const Var& x) { return call("negative", {x}); }
Var _Floor(const Var& x) { return call("floor", {x}); }
Var _Ceil(const Var& x) { return call("ceil", {x}); }
Var _Round(const Var& x) { return call("round_away", {x}); }
Var _Square(const Var& x) { return call("square", {x}); }
Var _Sqrt(const Var& x) { return call("sqrt", {x}); }
Var _Rsqrt(const Var& x) { return call("rsqrt", {x}); }
Var _Reciprocal(const Var& x) { return call("reciprocal", {x}); }
Var _Exp(const Var& x) { return call("exp", {x}); }
Var _Expm1(const Var& x) { return call("expm1", {x}); }
Var _Log(const Var& x) { return call("log", {x}); }
Var _Log1p(const Var& x) { return call("log1p", {x}); }
Var _Erf(const Var& x) { return call("erf", {x}); }
Var _Erfc(const Var& x) { return call("erfc", {x}); }
Var _Erfinv(const Var& x) { return call("erfinv", {x}); }
Var _Sin(const Var& x) { return call("sin", {x}); }
Var _Cos(const Var& x) { return call("cos", {x}); }
Var _Tan(const Var& x) { return call("tan", {x}); }
Var _Asin(const Var& x) { return call("asin", {x}); }
Var _Acos(const Var& x) { return call("acos", {x}); }
Var _Atan(const Var& x) { return call("atan", {x}); }
Var _Sinh(const Var& x) { return call("sinh", {x}); }
Var _Cosh(const Var& x) { return call("cosh", {x}); }
Var _Tanh(const Var& x) { return call("tanh", {x}); }
Var _Asinh(const Var& x) { return call("asinh", {x}); }
Var _Acosh(const Var& x) { return call("acosh", {x}); }
Var _Atanh(const Var& x) { return call("atanh", {x}); }

Var _Equal(const Var& a, const Var& b) { return compare("equal", a, b); }
Var _NotEqual(const Var& a, const Var& b) { return compare("not_equal", a, b); }
Var _Less(const Var& a, const Var& b) { return compare("less", a, b); }
Var _LessEqual(const Var& a, const Var& b) { return compare("less_equal", a, b); }
Var _Greater(const Var& a, const Var& b) { return compare("greater", a, b); }
Var _GreaterEqual(const Var& a, const Var& b) { return compare("greater_equal", a, b); }
Var _LogicalOr(const Var& a, const Var& b) { return compare("logical_or", a, b); }

Var _Select(const Var& condition, const Var& a, const Var& b) {
  return call("where", {condition, a, b});
}

Var _Relu(const Var& x, float slope) {
  return slope == 0 ? call("relu", {x}) : call("leaky_relu", {x}, {{"alpha", slope}});
}
Var _Relu6(const Var& x, float lowest, float highest) {
  return call("clip", {x}, {{"min", lowest}, {"max", highest}});
}
Var _Elu(const Var& x, float alpha) { return call("elu", {x}, {{"alpha", alpha}}); }
Var _Selu(const Var& x, float scale, float alpha) {
  return call("selu", {x}, {{"gamma", scale}, {"alpha", alpha}});
}
Var _Gelu(const Var& x) { return call("gelu", {x}, {{"approximate", "tanh"}}); }
Var _Sigmoid(const Var& x) { return call("sigmoid", {x}); }
Var _Silu(const Var& x) { return call("silu", {x}); }
Var _Hardswish(const Var& x) { return call("hard_swish", {x}); }
Var _Softplus(const Var& x) { return call("softplus", {x}); }
Var _Softsign(const Var& x) { return call("softsign", {x}); }
Var _Threshold(const Var& x, float threshold) {
  return call("cast_like", {call("greater", {x, scalar_like(x, threshold)}), x});
}

Var _ReduceSum(const Var& x, const Ints& axes, bool keep_dims) {
  return fold("reduce_sum", x, axes, keep_dims);
}
Var _ReduceMean(const Var& x, const Ints& axes, bool keep_dims) {
  return fold("reduce_mean", x, axes, keep_dims);
}
Var _ReduceMax(const Var& x, const Ints& axes, bool keep_dims) {
  return fold("reduce_max", x, axes, keep_dims);
}
Var _ReduceMin(const Var& x, const Ints& axes, bool keep_dims) {
  return fold("reduce_min", x, axes, keep_dims);
}
Var _ReduceProd(const Var& x, const Ints& axes, bool keep_dims) {
  return fold("reduce_prod", x, axes, keep_dims);
}
Var _ReduceAny(const Var& x, const Ints& axes, bool keep_dims) {
  return _Cast<int32_t>(fold("reduce_any", x, axes, keep_dims));
}
Var _ReduceAll(const Var& x, const Ints& axes, bool keep_dims) {
  return _Cast<int32_t>(fold("reduce_all", x, axes, keep_dims));
}

Var _ReduceSumMutable(const Var& x, const Var& axes, bool keep_dims) {
  return fold("reduce_sum", x, axes, keep_dims);
}
Var _ReduceMeanMutable(const Var& x, const Var& axes, bool keep_dims) {
  return fold("reduce_mean", x, axes, keep_dims);
}
Var _ReduceMaxMutable(const Var& x, const Var& axes, bool keep_dims) {
  return fold("reduce_max", x, axes, keep_dims);
}
Var _ReduceMinMutable(const Var& x, const Var& axes, bool keep_dims) {
  return fold("reduce_min", x, axes, keep_dims);
}
Var _ReduceProdMutable(const Var& x, const Var& axes, bool keep_dims) {
  return fold("reduce_prod", x, axes, keep_dims);
}
Var _ReduceAnyMutable(const Var& x, const Var& axes, bool keep_dims) {
  return _Cast<int32_t>(fold("reduce_any", x, axes, keep_dims));
}
Var _ReduceAllMutable(const Var& x, const Var& axes, bool keep_dims) {
  return _Cast<int32_t>(fold("reduce_all", x, axes, keep_dims));
}

Var _ArgMax(const Var& x, int axis) {
  return call("argmax", {x}, {{"axis", axis}, {"dtype", "int32"}});
}
Var _ArgMin(const Var& x, int axis) {
  return call("argmin", {x}, {{"axis", axis}, {"dtype", "int32"}});
}

std::vector<Var> _Moments(const Var& x, const Ints& axes, const Var& /*shift*/, bool keep_dims) {
  return {_ReduceMean(x, axes, keep_dims), fold("reduce_variance", x, axes, keep_dims)};
}

Var _CumSum(const Var& x, int axis, bool exclusive, bool reverse) {
  return call("cumsum", {x}, {{"axis", axis}, {"exclusive", exclusive}, {"reverse", reverse}});
}
Var _CumProd(const Var& x, int axis) { return call("cumprod", {x}, {{"axis", axis}}); }

Var _Histogram(const Var& x, int bins, int low, int high, int channel) {
  const Var counted = channel < 0 ? x : _GatherV2(x, _Scalar(channel), _Scalar(-1));
  return _Cast<float>(call("histogram", {counted}, {{"bins", bins}, {"low", low}, {"high", high}}));
}

Var _CosineSimilarity(const Var& a, const Var& b, const Var& axis) {
  return call("cosine_similarity", {a, b, axis});
}

}  // namespace express
}  // namespace ingot
