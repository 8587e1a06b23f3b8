#include <numbers>

#include "expr/ops/formulas.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

// A formula on one float tensor, which is widened first and rounded once at the end.
Op activation(const char* name, const char* attributes, const char* summary,
              Value (*formula)(const Value& x, const OpCall& call)) {
  return {name, "x", attributes, summary, [formula](const OpCall& call) {
            return cast(formula(float_operand(call[0]), call), call[0].dtype());
          }};
}

Value tanh(const Value& x) { return map(Fn::Tanh, {x}); }
Value expm1(const Value& x) { return map(Fn::Expm1, {x}); }
Value unit_ramp(const Value& x, double slope, double offset) {
  return at_most(at_least(x * slope + offset, 0), 1);
}

Value prelu(const OpCall& call) {
  const Value x = call[0];
  Value slope = call[1];
  require_same_dtype("input", x, "slope", slope);
  if (call.has("axis") && slope.size() != 1) {
    slope = per_channel("slope", slope, x, normalize_axis(call.integer("axis"), x.rank()));
  }
  require_broadcasts_to("slope", slope, x);
  return select(below(x, 0), x * slope, x);
}

Value leaky_relu(const Value& x, const OpCall& call) {
  return select(below(x, 0), x * call.real("alpha"), x);
}

Value thresholded_relu(const Value& x, const OpCall& call) {
  return select(above(x, call.real("alpha")), x, scalar_like(x, 0));
}

Value elu(const Value& x, const OpCall& call) {
  return select(below(x, 0), expm1(x) * call.real("alpha"), x);
}

Value selu(const Value& x, const OpCall& call) {
  const double alpha = call.real("alpha");
  return select(below(x, 0), expm1(x) * alpha, x) * call.real("gamma");
}

Value celu(const Value& x, const OpCall& call) {
  const double alpha = call.real("alpha");
  return select(below(x, 0), expm1(x / alpha) * alpha, x);
}

Value sigmoid(const Value& x, const OpCall&) { return 1 / (exp(-x) + 1); }
Value silu(const Value& x, const OpCall&) { return x / (exp(-x) + 1); }

Value hard_sigmoid(const Value& x, const OpCall& call) {
  return unit_ramp(x, call.real("alpha"), call.real("beta"));
}

Value hard_swish(const Value& x, const OpCall&) { return x * unit_ramp(x, 1.0 / 6, 0.5); }

Value gelu(const Value& x, const OpCall& call) {
  constexpr double kSqrtHalf = std::numbers::sqrt2 / 2;
  constexpr double kSqrtTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Value step = choice(call, "approximate", {"none", "tanh"}) == 0
                         ? map(Fn::Erf, {x * kSqrtHalf})
                         : tanh((square(x) * (0.044715 * kSqrtTwoOverPi) + kSqrtTwoOverPi) * x);
  return (step * 0.5 + 0.5) * x;
}

// The exponent is never positive, so nothing overflows.
Value softplus(const Value& x, const OpCall&) {
  return map(Fn::Log1p, {exp(-abs(x))}) + at_least(x, 0);
}

Value softsign(const Value& x, const OpCall&) { return x / (abs(x) + 1); }
Value mish(const Value& x, const OpCall& call) { return x * tanh(softplus(x, call)); }

Value shrink(const OpCall& call) {
  const Value x = as_real(call[0]);
  const double bias = call.real("bias");
  const double limit = call.real("lambd");
  const Value upper = select(above(x, limit), x - bias, scalar_like(x, 0));
  return cast(select(below(x, -limit), x + bias, upper), call[0].dtype());
}

Value dropout(const OpCall& call) {
  const auto number = [&](size_t input, const char* role, double fallback) {
    return call[input] ? read(as_scalar(role, call[input])).to_vector<double>()[0] : fallback;
  };
  if (number(2, "training", 0) != 0 && number(1, "ratio", 0.5) != 0) {
    fail("Dropout in training mode is random, and is not supported unless its ratio is 0");
  }
  return call[0];
}

}  // namespace

OpList activation_ops() {
  return {
      {"relu", "x", "", "`max(x, 0)`.", [](const OpCall& call) { return at_least(call[0], 0); }},
      {"prelu", "x slope", "axis?",
       "`slope x` below zero. The slope broadcasts, or runs along `axis`.", prelu},
      activation("leaky_relu", "alpha=0.01", "`alpha x` below zero.", leaky_relu),
      activation("thresholded_relu", "alpha=1", "`x` above `alpha`, and 0 elsewhere.",
                 thresholded_relu),
      activation("elu", "alpha=1", "`alpha (exp(x) - 1)` below zero.", elu),
      activation("selu", "alpha=1.6732632423543772 gamma=1.0507009873554805", "`gamma elu(x)`.",
                 selu),
      activation("celu", "alpha=1", "`alpha (exp(x / alpha) - 1)` below zero.", celu),
      activation("sigmoid", "", "`1 / (1 + exp(-x))`.", sigmoid),
      activation("silu", "", "`x sigmoid(x)`.", silu),
      activation("hard_sigmoid", "alpha=0.2 beta=0.5", "`clip(alpha x + beta, 0, 1)`.",
                 hard_sigmoid),
      activation("hard_swish", "", "`x clip(x / 6 + 0.5, 0, 1)`.", hard_swish),
      activation("gelu", "approximate=none",
                 "The exact GELU, by `erf`, or with `approximate=\"tanh\"` its tanh form.", gelu),
      activation("softplus", "", "`log(1 + exp(x))`, without overflow.", softplus),
      activation("softsign", "", "`x / (1 + abs(x))`.", softsign),
      activation("mish", "", "`x tanh(softplus(x))`.", mish),
      {"shrink", "x", "bias=0 lambd=0.5",
       "`x + bias` below `-lambd`, `x - bias` above `lambd`, and 0 between.", shrink},
      {"dropout", "x #ratio? #training?", "",
       "`x`. It is an error if `training` holds and `ratio` is not 0.", dropout},
  };
}

}  // namespace ingot
