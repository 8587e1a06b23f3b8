#include "expr/ops/by_name.h"
#include "expr/ops/pool.h"
#include "expr/ops/quantized.h"
#include "expr/ops/resize.h"
#include "expr/ops/table.h"

// The quantised ops that are not products. Each takes a scale and a zero point after each operand,
// then those of its result, and then whatever else the float op takes.
namespace ingot {
namespace {

constexpr const char* kUnaryInputs = "x x_scale x_zero_point? y_scale y_zero_point?";
enum { kX, kXScale, kXZeroPoint, kYScale, kOthers = 5 };

const Value& checked_bytes(std::string_view role, const Value& x) {
  if (x.dtype() == DType::Int8 || x.dtype() == DType::UInt8) return x;
  fail(role, " is ", to_string(x), " but must be int8 or uint8");
}

Value input_scale(const OpCall& call) { return scale_operand(as_scalar("x_scale", call[kXScale])); }

// `x` is the call's input, or a view of it. The type holds any sum of `terms` of its elements.
Value centred_input(const OpCall& call, const Value& x, int64_t terms) {
  const Value zero_point = call[kXZeroPoint];
  return centred("x", checked_bytes("x", x),
                 zero_point ? as_scalar("x_zero_point", zero_point) : Value(),
                 terms <= INT32_MAX / 255 ? DType::Int32 : DType::Int64);
}

/// Real numbers, as `count` times `unit`.
struct Scaled {
  Value count;
  Value unit;
};

Op binary(const char* name, const char* summary,
          Scaled (*formula)(const Scaled& a, const Scaled& b, const Value& y_scale)) {
  return {name, "a a_scale a_zero_point? b b_scale b_zero_point? y_scale y_zero_point?",
          "min? max?", summary, [formula](const OpCall& call) {
            const auto operand = [&](const char* role, size_t first) {
              const Value x = checked_bytes(role, call[first]);
              const Value scale = scale_operand(call[first + 1]);
              require_broadcasts_to(text(role, "_scale"), scale, x);
              return Scaled{centred(role, x, call[first + 2], DType::Float32), scale};
            };
            const Scaled a = operand("a", 0);
            const Scaled y = formula(a, operand("b", 3), scale_operand(call[6]));
            return requantize(call, 6, y.count, y.unit);
          }};
}

// Counts both in the unit of `b`. A centred byte times 16 significant bits is exact in `float32`,
// so the ratio of the units is split there, by Veltkamp's method.
Scaled combine(Fn fn, const Scaled& a, const Scaled& b, bool needs_all_bits) {
  const Value ratio = a.unit / b.unit;
  const Value spread = ratio * 256 + ratio;
  const Value leading = spread - (spread - ratio);
  const Value total = map(fn, {a.count * folded(leading), b.count});
  return {needs_all_bits ? total + a.count * folded(ratio - leading) : total, b.unit};
}

// The ratio's last bits are worth under a sixteenth of a step, unless the result is far finer than
// `a`, as it may be if the scales are not known yet.
template <Fn kFn>
Scaled add(const Scaled& a, const Scaled& b, const Value& y_scale) {
  const Value magnified = above(abs(a.unit / y_scale), 16);
  const std::optional<Tensor> known =
      read_if_constant(reduce(Fn::Max, magnified, axis_range(0, magnified.rank())));
  return combine(kFn, a, b, !known || known->to_vector<int>()[0] != 0);
}

Scaled multiply(const Scaled& a, const Scaled& b, const Value&) {
  return {a.count * b.count, a.unit * b.unit};
}

Scaled squared_difference(const Scaled& a, const Scaled& b, const Value&) {
  const Scaled difference = combine(Fn::Sub, a, b, true);
  return {square(difference.count), square(difference.unit)};
}

Value average_pool(const Value& x, const Sliding& sliding, const OpCall& call) {
  const Value terms = centred_input(call, x, element_count(sliding.window.size));
  return requantize(call, kYScale, pool(Fn::Add, terms, sliding.window, sliding.spatial),
                    input_scale(call) / window_counts(x, sliding, call, DType::Float32));
}

Value requantize_mean(const OpCall& call, const Value& sums) {
  const int64_t count = call[kX].size() / std::max<int64_t>(sums.size(), 1);
  return requantize(call, kYScale, sums, input_scale(call) / std::max<int64_t>(count, 1));
}

Value global_average_pool(const OpCall& call) {
  const std::vector<int> axes = spatial_axes(call);
  return requantize_mean(call, sum(centred_input(call, call[kX], extent_of(call[kX], axes)), axes));
}

Value integer_sum(const OpCall& call) {
  const auto add_up = [&](int64_t terms) {
    return apply_op("reduce_sum", {centred_input(call, call[kX], terms), call[kOthers]},
                    call.given());
  };
  // Only the result's shape tells how many terms each sum has.
  return add_up(call[kX].size() / std::max<int64_t>(add_up(1).size(), 1));
}

Value reduce_sum(const OpCall& call) {
  return requantize(call, kYScale, integer_sum(call), input_scale(call));
}

Value reduce_mean(const OpCall& call) { return requantize_mean(call, integer_sum(call)); }

/// What both kinds of softmax start from, with each row's exponentials as integers from a table.
struct Exponentials {
  explicit Exponentials(const OpCall& call) {
    const Value bytes =
        checked_bytes("x", call[kX].rank() == 0 ? reshape(call[kX], {1}) : call[kX]);
    const int axis = normalize_axis(call.integer("axis"), bytes.rank());
    const std::vector<int> axes = axis_range(axis, call.flag("flatten") ? bytes.rank() : axis + 1);
    // A long row needs finer weights, since its many small terms add up, and so a wider sum.
    const bool is_short = extent_of(bytes, axes) < 1 << 10;
    one = is_short ? 0x1p21 : 0x1p30;
    const Value levels = cast(iota(call.trace(), 256, DType::Int32), DType::Float64);
    const Value curve = exp(-levels * cast(input_scale(call), DType::Float64)) * one;
    const Value x = cast(bytes, DType::Int32);
    below_peak = reduce(Fn::Max, x, axes) - x;
    weights = take(folded(cast(map(Fn::RoundEven, {curve}), DType::Int32)), below_peak, 0);
    total = sum(cast(weights, is_short ? DType::Int32 : DType::Int64), axes);
  }

  /// The weight of a row's largest element.
  double one;
  Value below_peak;
  Value weights;
  Value total;
};

Value softmax(const OpCall& call) {
  const Exponentials row(call);
  const Value shares = cast(row.weights, DType::Float32) / cast(row.total, DType::Float32);
  return reshape(requantize(call, kYScale, shares, scalar_like(shares, 1)), call[kX].shape());
}

// The logarithm, one for each row, is in `float64`, which no instruction set approximates.
Value log_softmax(const OpCall& call) {
  const Exponentials row(call);
  const Value scale = input_scale(call);
  const Value shift = log(cast(row.total, DType::Float64) / row.one) / cast(scale, DType::Float64);
  const Value distance = cast(row.below_peak, DType::Float32) + cast(shift, DType::Float32);
  return reshape(requantize(call, kYScale, distance, -scale), call[kX].shape());
}

Value resize(const OpCall& call) {
  const Values inputs{checked_bytes("x", call[kX]), call[kOthers], call[kOthers + 1],
                      call[kOthers + 2]};
  const OpCall plain(*find_op("resize"), call.trace(), inputs, call.given());
  return resize_bytes(plain, [&](const Value& blend) {
    constexpr int kOne = 1 << kResizeFractionBits;
    const Value offset = folded(centred_input(call, scalar_like(call[kX], 0), 1) * kOne);
    return requantize(call, kYScale, blend + offset, input_scale(call) / kOne);
  });
}

}  // namespace

OpList qlinear_ops() {
  const std::string with_axes = text(kUnaryInputs, " #axes?");
  constexpr std::string_view kReduce = "axes? keepdims=0 noop_with_empty_axes=0 min? max?";
  constexpr std::string_view kRows = "axis=-1 flatten=0 min? max?";
  return {
      binary("qlinear_add",
             "`add` of 8-bit tensors, requantised as in `qlinear_matmul`. Scales broadcast.",
             add<Fn::Add>),
      binary("qlinear_subtract", "`subtract`, as in `qlinear_add`.", add<Fn::Sub>),
      binary("qlinear_multiply", "`multiply`, as in `qlinear_add`.", multiply),
      binary("qlinear_squared_difference", "`squared_difference`, as in `qlinear_add`.",
             squared_difference),
      pooling("qlinear_average_pool", kUnaryInputs, "count_include_pad=0 min? max?",
              "`average_pool` of an 8-bit tensor, summed exactly.", average_pool),
      {"qlinear_global_average_pool", kUnaryInputs, "layout=NCHW min? max?",
       "`global_average_pool` of an 8-bit tensor, summed exactly.", global_average_pool},
      {"qlinear_reduce_sum", with_axes, kReduce, "`reduce_sum` of an 8-bit tensor, summed exactly.",
       reduce_sum},
      {"qlinear_reduce_mean", with_axes, kReduce,
       "`reduce_mean` of an 8-bit tensor, summed exactly.", reduce_mean},
      {"qlinear_softmax", kUnaryInputs, kRows,
       "`softmax` of an 8-bit tensor, with its exponentials from a table of integers.", softmax},
      {"qlinear_log_softmax", kUnaryInputs, kRows, "`log_softmax`, as in `qlinear_softmax`.",
       log_softmax},
      {"qlinear_resize", text(kUnaryInputs, " #roi? #scales? #sizes?"),
       text(kResizeAttributes, " min? max?"),
       "`resize` of an 8-bit tensor, in fixed point. `extrapolation_value` is one of the result's "
       "integers.",
       resize},
  };
}

}  // namespace ingot
