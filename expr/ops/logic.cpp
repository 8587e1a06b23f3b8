#include <cmath>

#include "expr/ops/formulas.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

Op comparison(const char* name, const char* summary, Fn fn) {
  return {name, "a b", "", summary, [fn](const OpCall& call) { return map(fn, call.inputs()); }};
}

// A comparison that the primitives have only the mirror image of.
Op mirrored(const char* name, const char* summary, Fn fn) {
  return {name, "a b", "", summary, [fn](const OpCall& call) {
            require_same_dtype("a", call[0], "b", call[1]);
            return map(fn, {call[1], call[0]});
          }};
}

Op logical(const char* name, const char* summary, Fn fn) {
  return {name, "a b", "", summary, [fn](const OpCall& call) {
            return map(fn, {as_condition("a", call[0]), as_condition("b", call[1])});
          }};
}

Op bitwise(const char* name, const char* summary, Fn fn) {
  return {name, "a b", "", summary, [fn](const OpCall& call) {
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
  const bool negative = call.flag("detect_negative");
  const bool positive = call.flag("detect_positive");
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
      comparison("equal", "`a == b`, as `bool`.", Fn::Equal),
      comparison("not_equal", "`a != b`, as `bool`.", Fn::NotEqual),
      comparison("less", "`a < b`, as `bool`.", Fn::Less),
      comparison("less_equal", "`a <= b`, as `bool`.", Fn::LessEqual),
      mirrored("greater", "`a > b`, as `bool`.", Fn::Less),
      mirrored("greater_equal", "`a >= b`, as `bool`.", Fn::LessEqual),
      {"isnan", "x", "", "Whether each element is NaN, as `bool`.",
       [](const OpCall& call) { return not_equal(call[0], call[0]); }},
      {"isfinite", "x", "", "Whether each element is finite, as `bool`.",
       [](const OpCall& call) { return is_finite(as_real(call[0])); }},
      {"isinf", "x", "detect_negative=1 detect_positive=1",
       "Whether each element is infinite, as `bool`.", is_infinite},
      logical("logical_and", "Whether both conditions hold, as `bool`.", Fn::And),
      logical("logical_or", "Whether either condition holds, as `bool`.", Fn::Or),
      logical("logical_xor", "Whether just one condition holds, as `bool`.", Fn::Xor),
      {"logical_not", "x", "", "The opposite of a condition, as `bool`.", logical_not},
      bitwise("bitwise_and", "The bits that both integers have.", Fn::And),
      bitwise("bitwise_or", "The bits that either integer has.", Fn::Or),
      bitwise("bitwise_xor", "The bits that just one of the integers has.", Fn::Xor),
      bitwise("left_shift", "`a << b` of integers.", Fn::ShiftLeft),
      bitwise("right_shift", "`a >> b` of integers.", Fn::ShiftRight),
      {"bitwise_not", "x", "", "Inverts each bit of an integer.", bitwise_not},
      {"where", "condition a b", "", "`a` where the condition holds, and `b` elsewhere.", where},
  };
}

}  // namespace ingot
