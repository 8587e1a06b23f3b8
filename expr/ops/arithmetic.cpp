#include "expr/ops/formulas.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

Op unary(const char* name, Value (*formula)(const Value&)) {
  return {name, "x", "", [formula](const OpCall& call) { return formula(call[0]); }};
}

Op binary(const char* name, Value (*formula)(const Value&, const Value&)) {
  return {name, "a b", "", [formula](const OpCall& call) { return formula(call[0], call[1]); }};
}

// An op that is one element-wise primitive.
Op primitive(const char* name, Fn fn) {
  return {name, arity(fn) == 1 ? "x" : "a b", "",
          [fn](const OpCall& call) { return map(fn, call.inputs()); }};
}

Op rounding(const char* name, Fn fn) {
  return {name, "x", "", [fn](const OpCall& call) {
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

Op variadic(const char* name, Fn fn) {
  return {name, "parts...", "", [fn](const OpCall& call) {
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
  if (!bound) return call.has(name) ? map(fn, {x, scalar_like(x, call.real(name))}) : x;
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
      primitive("add", Fn::Add),
      primitive("subtract", Fn::Sub),
      primitive("multiply", Fn::Mul),
      primitive("divide", Fn::Div),
      primitive("fmod", Fn::Rem),
      primitive("atan2", Fn::Atan2),
      binary("floor_divide", floor_divide),
      binary("mod", floor_mod),
      binary("squared_difference", squared_difference),
      {"pow", "x exponent", "", [](const OpCall& call) { return power(call[0], call[1]); }},
      variadic("minimum", Fn::Min),
      variadic("maximum", Fn::Max),
      variadic("add_n", Fn::Add),
      {"mean_n", "parts...", "", mean_n},

      primitive("negative", Fn::Neg),
      primitive("abs", Fn::Abs),
      unary("sign", sign),
      unary("square", square),
      unary("reciprocal", reciprocal),
      unary("rsqrt", rsqrt),
      rounding("floor", Fn::Floor),
      rounding("ceil", Fn::Ceil),
      rounding("trunc", Fn::Trunc),
      rounding("round", Fn::RoundEven),
      rounding("round_away", Fn::RoundAway),

      primitive("sqrt", Fn::Sqrt),
      primitive("exp", Fn::Exp),
      primitive("expm1", Fn::Expm1),
      primitive("log", Fn::Log),
      primitive("log1p", Fn::Log1p),
      primitive("erf", Fn::Erf),
      primitive("sin", Fn::Sin),
      primitive("cos", Fn::Cos),
      primitive("tan", Fn::Tan),
      primitive("asin", Fn::Asin),
      primitive("acos", Fn::Acos),
      primitive("atan", Fn::Atan),
      primitive("sinh", Fn::Sinh),
      primitive("cosh", Fn::Cosh),
      primitive("tanh", Fn::Tanh),
      primitive("asinh", Fn::Asinh),
      primitive("acosh", Fn::Acosh),
      primitive("atanh", Fn::Atanh),

      {"clip", "x min? max?", "min max", clip},
      {"cast", "x", "dtype", [](const OpCall& call) { return cast(call[0], call.dtype("dtype")); }},
      {"cast_like", "x like", "",
       [](const OpCall& call) { return cast(call[0], call[1].dtype()); }},
      {"identity", "x", "", [](const OpCall& call) { return call[0]; }},
  };
}

}  // namespace ingot
