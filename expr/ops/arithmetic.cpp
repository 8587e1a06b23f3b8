#include "expr/ops/formulas.h"
#include "expr/ops/number_attribute.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

Op unary(const char* name, const char* summary, Value (*formula)(const Value&)) {
  return {name, "x", "", summary, [formula](const OpCall& call) { return formula(call[0]); }};
}

Op binary(const char* name, const char* summary, Value (*formula)(const Value&, const Value&)) {
  return {name, "a b", "", summary,
          [formula](const OpCall& call) { return formula(call[0], call[1]); }};
}

// An op that is one element-wise primitive.
Op primitive(const char* name, const char* summary, Fn fn) {
  return {name, arity(fn) == 1 ? "x" : "a b", "", summary,
          [fn](const OpCall& call) { return map(fn, call.inputs()); }};
}

Op rounding(const char* name, const char* summary, Fn fn) {
  return {name, "x", "", text(summary, " Integers are left as they are."),
          [fn](const OpCall& call) {
            return call[0].dtype().is_float() ? map(fn, {call[0]}) : call[0];
          }};
}

// Folds the inputs from the left, without rounding 16-bit floats on the way.
Value fold(Fn fn, const Values& parts) {
  Value result = widen(parts[0]);
  for (size_t i = 1; i < parts.size(); ++i) {
    require_same_dtype("input 0", parts[0], text("input ", i), parts[i]);
    result = map(fn, {result, widen(parts[i])});
  }
  return result;
}

Op variadic(const char* name, const char* summary, Fn fn) {
  return {name, "parts...", "", summary, [fn](const OpCall& call) {
            if (call.inputs().size() == 2) return map(fn, call.inputs());
            return cast(fold(fn, call.inputs()), call[0].dtype());
          }};
}

Value mean_n(const OpCall& call) {
  require_float("input 0", call[0]);
  return cast(fold(Fn::Add, call.inputs()) / call.inputs().size(), call[0].dtype());
}

// Whether a truncating division rounded up, given its remainder.
Value rounded_up(const Value& remainder, const Value& divisor) {
  return map(Fn::And, {nonzero(remainder), not_equal(below(remainder, 0), below(divisor, 0))});
}

Value floor_divide(const Value& a, const Value& b) {
  require_same_dtype("a", a, "b", b);
  if (a.dtype().is_float()) return cast(map(Fn::Floor, {widen(a) / widen(b)}), a.dtype());
  return a / b - cast(rounded_up(map(Fn::Rem, {a, b}), b), a.dtype());
}

Value floor_mod(const Value& a, const Value& b) {
  const Value remainder = map(Fn::Rem, {a, b});
  return select(rounded_up(remainder, b), remainder + b, remainder);
}

Value squared_difference(const Value& a, const Value& b) {
  require_same_dtype("a", a, "b", b);
  return cast(square(widen(a) - widen(b)), a.dtype());
}

// Zeros and NaN are their own sign.
Value sign(const Value& x) {
  const Value capped = select(above(x, 0), scalar_like(x, 1), x);
  if (x.dtype().is_unsigned() || x.dtype() == DType::Bool) return capped;
  return select(below(x, 0), scalar_like(x, -1), capped);
}

Value reciprocal(const Value& x) { return 1 / x; }
Value rsqrt(const Value& x) { return cast(1 / sqrt(float_operand(x)), x.dtype()); }

Value apply_bound(const OpCall& call, const Value& x, Fn fn, size_t input, const char* name) {
  const Value bound = call[input];
  if (!bound) return call.has(name) ? map(fn, {x, number_attribute(call, name, x)}) : x;
  if (call.has(name)) fail(name, " is given both as an input and as an attribute");
  require_same_dtype("input", call[0], name, bound);
  return map(fn, {x, bound.size() == 1 ? reshape(bound, {}) : bound});
}

Value clip(const OpCall& call) {
  return apply_bound(call, apply_bound(call, call[0], Fn::Max, 1, "min"), Fn::Min, 2, "max");
}

}  // namespace

OpList arithmetic_ops() {
  return {
      primitive("add", "`a + b`. Integers wrap.", Fn::Add),
      primitive("subtract", "`a - b`. Integers wrap.", Fn::Sub),
      primitive("multiply", "`a b`. Integers wrap.", Fn::Mul),
      primitive("divide", "`a / b`. Integers truncate, and give 0 for a divisor of 0.", Fn::Div),
      binary("floor_divide", "The quotient, rounded down.", floor_divide),
      binary("mod", "The remainder with the divisor's sign, as in Python.", floor_mod),
      primitive("fmod", "The remainder with the dividend's sign, as in C.", Fn::Rem),
      {"pow", "x exponent", "",
       "`x` to a power, which may be of any type. The result has the type of `x`.",
       [](const OpCall& call) { return power(call[0], call[1]); }},
      primitive("atan2", "The angle of the point whose height is `a`.", Fn::Atan2),
      binary("squared_difference", "`(a - b)²`.", squared_difference),
      variadic("minimum", "The least of one or more tensors. A NaN is passed on.", Fn::Min),
      variadic("maximum", "The greatest of one or more tensors. A NaN is passed on.", Fn::Max),
      variadic("add_n", "The sum of one or more tensors.", Fn::Add),
      {"mean_n", "parts...", "", "The mean of one or more float tensors.", mean_n},

      primitive("negative", "`-x`.", Fn::Neg),
      primitive("abs", "The absolute value.", Fn::Abs),
      unary("sign", "-1 or 1. Zeros and NaN are their own sign.", sign),
      unary("square", "`x²`.", square),
      unary("reciprocal", "`1 / x`.", reciprocal),
      rounding("floor", "Rounds down.", Fn::Floor),
      rounding("ceil", "Rounds up.", Fn::Ceil),
      rounding("trunc", "Rounds towards zero.", Fn::Trunc),
      rounding("round", "Rounds, with ties to even.", Fn::RoundEven),
      rounding("round_away", "Rounds, with ties away from zero.", Fn::RoundAway),

      unary("rsqrt", "`1 / sqrt(x)` of floats.", rsqrt),
      primitive("sqrt", "The square root of floats.", Fn::Sqrt),
      primitive("exp", "The exponential of floats.", Fn::Exp),
      primitive("expm1", "`exp(x) - 1` of floats, accurate near zero.", Fn::Expm1),
      primitive("log", "The natural logarithm of floats.", Fn::Log),
      primitive("log1p", "`log(1 + x)` of floats, accurate near zero.", Fn::Log1p),
      primitive("erf", "The error function of floats.", Fn::Erf),
      primitive("sin", "The sine of floats.", Fn::Sin),
      primitive("cos", "The cosine of floats.", Fn::Cos),
      primitive("tan", "The tangent of floats.", Fn::Tan),
      primitive("asin", "The inverse sine of floats.", Fn::Asin),
      primitive("acos", "The inverse cosine of floats.", Fn::Acos),
      primitive("atan", "The inverse tangent of floats.", Fn::Atan),
      primitive("sinh", "The hyperbolic sine of floats.", Fn::Sinh),
      primitive("cosh", "The hyperbolic cosine of floats.", Fn::Cosh),
      primitive("tanh", "The hyperbolic tangent of floats.", Fn::Tanh),
      primitive("asinh", "The inverse hyperbolic sine of floats.", Fn::Asinh),
      primitive("acosh", "The inverse hyperbolic cosine of floats.", Fn::Acosh),
      primitive("atanh", "The inverse hyperbolic tangent of floats.", Fn::Atanh),

      {"clip", "x min? max?", "min? max?",
       "`minimum(maximum(x, min), max)`. An absent bound does not apply.", clip},
      {"cast", "x", "dtype",
       "Changes the type. Floats truncate and saturate to integers, with NaN as 0, and integers "
       "wrap.",
       [](const OpCall& call) { return cast(call[0], call.dtype("dtype")); }},
      {"widen", "x", "", "Casts 16-bit floats to `float32`, and leaves other types alone.",
       [](const OpCall& call) { return widen(call[0]); }},
      {"cast_like", "x like", "", "`cast` to the type of `like`.",
       [](const OpCall& call) { return cast(call[0], call[1].dtype()); }},
      {"identity", "x", "", "`x` itself.", [](const OpCall& call) { return call[0]; }},
  };
}

}  // namespace ingot
