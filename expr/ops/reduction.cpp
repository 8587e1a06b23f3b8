#include <algorithm>

#include "expr/ops/formulas.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

using Axes = std::vector<int>;

// `formula` keeps the axes that it folds, and may give a wider type than `x` has.
Op reduction(const char* name, const char* summary,
             Value (*formula)(const Value& x, const Axes& axes),
             std::optional<DType> result_type = {}) {
  return {name, "x #axes?", "axes? keepdims=0 noop_with_empty_axes=0", summary,
          [=](const OpCall& call) {
            const Value x = call[0];
            Axes axes = normalize_axes(optional_list(call, 1, "axes").value_or(Shape{}), x.rank());
            if (axes.empty() && !call.flag("noop_with_empty_axes")) axes = axis_range(0, x.rank());
            std::sort(axes.begin(), axes.end());
            const Value folded = cast(formula(x, axes), result_type.value_or(x.dtype()));
            return call.flag("keepdims") ? folded : drop_axes(folded, axes);
          }};
}

template <Fn kFn>
Value fold(const Value& x, const Axes& axes) {
  return reduce(kFn, widen(x), axes);
}

template <Fn kFn>
Value fold_conditions(const Value& x, const Axes& axes) {
  return reduce(kFn, as_condition("input", x), axes);
}

// The sum of narrow integers would wrap, and their type may not hold the count.
Value reduce_mean(const Value& x, const Axes& axes) {
  if (x.dtype().is_float()) return mean(widen(x), axes);
  return mean(cast(x, x.dtype().is_unsigned() ? DType::UInt64 : DType::Int64), axes);
}

Value reduce_l1(const Value& x, const Axes& axes) { return sum(abs(widen(x)), axes); }
Value reduce_l2(const Value& x, const Axes& axes) { return sqrt(sum(square(as_real(x)), axes)); }
Value reduce_sum_square(const Value& x, const Axes& axes) { return sum(square(widen(x)), axes); }
Value reduce_log_sum(const Value& x, const Axes& axes) { return log(sum(as_real(x), axes)); }

// `log(sum(exp(shifted)))`, for values whose maximum is 0. That adds exactly 1 to the sum. Keeping
// it apart stops it from swallowing tiny terms, which would give a likely class a log-probability
// of 0.
Value log_of_sum_past_one(const Value& shifted, const Axes& axes) {
  const Value peaks = cast(equal(shifted, scalar_like(shifted, 0)), shifted.dtype());
  return map(Fn::Log1p, {sum(exp(shifted) - peaks, axes) + (sum(peaks, axes) - 1)});
}

Value reduce_log_sum_exp(const Value& input, const Axes& axes) {
  const Value x = as_real(input);
  const Value largest = reduce(Fn::Max, x, axes);
  // Subtracting an infinite maximum would turn an infinite result into NaN.
  const Value shift = select(is_finite(largest), largest, scalar_like(x, 0));
  return log_of_sum_past_one(x - shift, axes) + shift;
}

Value reduce_variance(const Value& input, const Axes& axes) {
  const Value x = as_real(input);
  return mean(square(x - mean(x, axes)), axes);
}

Value positions(const Value& x, int axis) {
  const DType dtype = x.dim(axis) <= INT32_MAX ? DType::Int32 : DType::Int64;
  return along_axis(iota(x.trace(), x.dim(axis), dtype), axis, x.rank());
}

constexpr int64_t kPositionsBesideByte = 1 << 23;

// A byte and its position fit one `int32`, so one reduction finds both.
Value find_extreme_byte(Fn fn, const Value& x, int axis, bool last) {
  const auto ranked = [&](const Value& index) {
    return last == (fn == Fn::Max) ? index : x.dim(axis) - 1 - index;
  };
  const Value keys = cast(x, DType::Int32) * kPositionsBesideByte + ranked(positions(x, axis));
  return ranked(
      map(Fn::And, {reduce(fn, keys, {axis}), scalar_like(keys, kPositionsBesideByte - 1)}));
}

// Two plain reductions: the extreme, and then the nearest position that holds it. A NaN makes the
// extreme NaN, which equals nothing, so NaNs are matched apart.
Value find_extreme(Fn fn, const Value& x, int axis, bool last) {
  if (x.dtype().bytes() == 1 && x.dim(axis) <= kPositionsBesideByte)
    return find_extreme_byte(fn, x, axis, last);
  Value found = equal(x, reduce(fn, x, {axis}));
  if (x.dtype().is_float()) found = map(Fn::Or, {found, not_equal(x, x)});
  const Value index = positions(x, axis);
  const Value nowhere = scalar_like(index, last ? -1 : x.dim(axis));
  return reduce(last ? Fn::Max : Fn::Min, select(found, index, nowhere), {axis});
}

Op arg_extreme(const char* name, const char* summary, Fn fn) {
  return {name, "x", "axis=0 keepdims=0 select_last_index=0 dtype=int64", summary,
          [fn](const OpCall& call) {
            const Value x = call[0];
            const int axis = normalize_axis(call.integer("axis"), x.rank());
            if (x.dim(axis) == 0) fail("axis ", axis, " of ", to_string(x), " is empty");
            const DType dtype = call.dtype("dtype");
            scalar_tensor(x.dim(axis) - 1, dtype);  // Throws if the type cannot hold each index.
            const Value index =
                cast(find_extreme(fn, widen(x), axis, call.flag("select_last_index")), dtype);
            return call.flag("keepdims") ? index : drop_axes(index, {axis});
          }};
}

// A formula that rescales each row of a float tensor.
Op row_formula(const char* name, const char* summary, Value (*formula)(const Value& x, int axis)) {
  return {name, "x", "axis=-1 flatten=0", summary, [formula](const OpCall& call) {
            // A tensor of rank 0 is one row of one element.
            const Value x = float_operand(call[0].rank() == 0 ? reshape(call[0], {1}) : call[0]);
            const int axis = normalize_axis(call.integer("axis"), x.rank());
            Shape rows = x.shape();
            if (call.flag("flatten")) {
              rows.resize(axis + 1);
              rows[axis] = extent_of(x, axis_range(axis, x.rank()));
            }
            return reshape(cast(formula(reshape(x, rows), axis), call[0].dtype()), call[0].shape());
          }};
}

// Subtracting the maximum keeps exp finite, and cancels in the quotient.
Value softmax(const Value& x, int axis) {
  const Value weights = exp(x - reduce(Fn::Max, x, {axis}));
  return weights * (1 / sum(weights, {axis}));
}

Value log_softmax(const Value& x, int axis) {
  const Value shifted = x - reduce(Fn::Max, x, {axis});
  return shifted - log_of_sum_past_one(shifted, {axis});
}

Value hardmax(const Value& x, int axis) {
  return equal(positions(x, axis), find_extreme(Fn::Max, x, axis, false));
}

}  // namespace

OpList reduction_ops() {
  return {
      reduction("reduce_sum", "The sum.", fold<Fn::Add>),
      reduction("reduce_prod", "The product.", fold<Fn::Mul>),
      reduction("reduce_min",
                "The minimum, or of nothing the type's highest value. A NaN is passed on.",
                fold<Fn::Min>),
      reduction("reduce_max",
                "The maximum, or of nothing the type's lowest value. A NaN is passed on.",
                fold<Fn::Max>),
      reduction("reduce_any", "Whether any condition holds, as `bool`.", fold_conditions<Fn::Max>,
                DType::Bool),
      reduction("reduce_all", "Whether every condition holds, as `bool`.", fold_conditions<Fn::Min>,
                DType::Bool),
      reduction("reduce_mean", "The mean. That of integers sums in 64 bits, and truncates.",
                reduce_mean),
      reduction("reduce_l1", "The sum of absolute values.", reduce_l1),
      reduction("reduce_l2", "The root of the sum of squares.", reduce_l2),
      reduction("reduce_sum_square", "The sum of squares.", reduce_sum_square),
      reduction("reduce_log_sum", "The logarithm of the sum.", reduce_log_sum),
      reduction("reduce_log_sum_exp", "`log(sum(exp(x)))`, without overflow.", reduce_log_sum_exp),
      reduction("reduce_variance", "The mean squared distance from the mean.", reduce_variance),
      arg_extreme("argmax", "The first index of the maximum, or of a NaN.", Fn::Max),
      arg_extreme("argmin", "The first index of the minimum, or of a NaN.", Fn::Min),
      row_formula("softmax",
                  "`exp(x) / sum(exp(x))` along `axis`. `flatten` takes all axes from `axis` on as "
                  "one, as ONNX did before opset 13.",
                  softmax),
      row_formula("log_softmax", "The logarithm of `softmax`.", log_softmax),
      row_formula(
          "hardmax",
          "1 at the first maximum along `axis`, and 0 elsewhere. `flatten` is as in `softmax`.",
          hardmax),
  };
}

}  // namespace ingot
