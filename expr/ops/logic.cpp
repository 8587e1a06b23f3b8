#include <cmath>

#include "expr/ops/formulas.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

Op comparison(const char* name, Fn fn) {
  return {name, "a b", "", [fn](const OpCall& call) { return map(fn, call.inputs()); }};
}

// A comparison that the primitives have only the mirror image of.
Op mirrored(const char* name, Fn fn) {
  return {name, "a b", "", [fn](const OpCall& call) {
            require_same_dtype("a", call[0], "b", call[1]);
            return map(fn, {call[1], call[0]});
          }};
}

Op logical(const char* name, Fn fn) {
  return {name, "a b", "", [fn](const OpCall& call) {
            return map(fn, {as_condition("a", call[0]), as_condition("b", call[1])});
          }};
}

Op bitwise(const char* name, Fn fn) {
  return {name, "a b", "", [fn](const OpCall& call) {
            require_integer("a", call[0]);
            return map(fn, call.inputs());
          }};
}

Value logical_not(const OpCall& call) {
  const Value condition = as_condition("input", call[0]);
  return map(Fn::Xor, {condition, scalar_like(condition, 1)});
}

Value bitwise_not(const OpCall& call) {
  require_integer("input", call[0]);
  const Value all_ones = -scalar_like(call[0], 1);
  return map(Fn::Xor, {call[0], all_ones});
}

Value is_infinite(const OpCall& call) {
  const Value x = as_real(call[0]);
  const bool negative = call.flag("detect_negative", true);
  const bool positive = call.flag("detect_positive", true);
  if (!negative && !positive) return filled(call.trace(), 0, DType::Bool, x.shape());
  return equal(negative && positive ? abs(x) : x, scalar_like(x, positive ? HUGE_VAL : -HUGE_VAL));
}

Value where(const OpCall& call) {
  require_same_dtype("a", call[1], "b", call[2]);
  return select(as_condition("condition", call[0]), call[1], call[2]);
}

}  // namespace

OpList logic_ops() {
  return {
      comparison("equal", Fn::Equal),
      comparison("not_equal", Fn::NotEqual),
      comparison("less", Fn::Less),
      comparison("less_equal", Fn::LessEqual),
      mirrored("greater", Fn::Less),
      mirrored("greater_equal", Fn::LessEqual),
      {"isnan", "x", "", [](const OpCall& call) { return not_equal(call[0], call[0]); }},
      {"isfinite", "x", "", [](const OpCall& call) { return is_finite(as_real(call[0])); }},
      {"isinf", "x", "detect_negative detect_positive", is_infinite},
      logical("logical_and", Fn::And),
      logical("logical_or", Fn::Or),
      logical("logical_xor", Fn::Xor),
      {"logical_not", "x", "", logical_not},
      bitwise("bitwise_and", Fn::And),
      bitwise("bitwise_or", Fn::Or),
      bitwise("bitwise_xor", Fn::Xor),
      bitwise("left_shift", Fn::ShiftLeft),
      bitwise("right_shift", Fn::ShiftRight),
      {"bitwise_not", "x", "", bitwise_not},
      {"where", "condition a b", "", where},
  };
}

}  // namespace ingot
