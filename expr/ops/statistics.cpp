#include <algorithm>
#include <cmath>
#include <random>

#include "expr/ops/host/scatter.h"
#include "expr/ops/shaping.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

/// The attributes that bound a range of numbers.
struct Interval {
  double low;
  double high;
};

Interval read_interval(const OpCall& call) {
  const Interval interval{call.real("low"), call.real("high")};
  if (!(interval.low <= interval.high) || !std::isfinite(interval.high - interval.low)) {
    fail("low is ", interval.low, " and high is ", interval.high, ", which bound no finite range");
  }
  return interval;
}

Value histogram(const OpCall& call) {
  const int64_t bins = count_attribute(call, "bins");
  const auto [low, high] = read_interval(call);
  if (low == high) fail("low and high are both ", low, ", so the bins have no width");
  const Value flat = reshape(call[0], {call[0].size()});
  // float32 holds narrow integers exactly, and is much faster than float64.
  const Value x = flat.dtype().bytes() <= 2 ? cast(flat, DType::Float32) : as_real(flat);
  const Value bin = cast((x - low) * bins / (high - low), index_type(bins));
  // All that lies outside, NaN included, is counted in one more bin, which is then dropped.
  const Value is_inside = equal(x, at_most(at_least(x, low), high));
  const Value index = select(is_inside, at_most(bin, bins - 1), scalar_like(bin, bins));
  const DType counter = index_type(x.size());
  const Value counts =
      scatter_elements(filled(call.trace(), 0, counter, {checked_add(bins, 1)}), index,
                       filled(call.trace(), 1, counter, x.shape()), 0, Reduction::Add);
  return cast(slice(counts, 0, 0, bins), DType::Int64);
}

// The standard fixes the engine's sequence but not its distributions, so those are not used.
Value random_fractions(Trace& trace, const Shape& shape, uint32_t seed) {
  const auto run = [seed, count = element_count(shape)](const HostCall& host) {
    std::mt19937 engine(seed);
    std::generate_n(host.result<float>(0), count,
                    [&] { return static_cast<float>(engine() >> 8) * 0x1p-24F; });
  };
  return host_kernel(trace, "random", {}, {{DType::Float32, shape}}, run)[0];
}

Value random_uniform(const OpCall& call) {
  const auto [low, high] = read_interval(call);
  const DType dtype = call.dtype("dtype");
  const Value fractions = random_fractions(call.trace(), required_list(call, 0, "shape"),
                                           static_cast<uint32_t>(call.integer("seed")));
  const Value y = cast(fractions, DType::Float64) * (high - low) + low;
  return cast(dtype.is_float() ? y : map(Fn::Floor, {y}), dtype);
}

Value cosine_similarity(const OpCall& call) {
  require_same_dtype("a", call[0], "b", call[1]);
  const Value products = float_operand(call[0]) * widen(call[1]);
  const int axis = normalize_axis(integer_argument(call, 2, "axis"), products.rank());
  const auto energy = [&](const Value& x) {
    return sum(square(broadcast_to(widen(x), products.shape())), {axis});
  };
  const Value cosine =
      sum(products, {axis}) / sqrt(energy(call[0]) * energy(call[1]) + call.real("epsilon"));
  return drop_axes(cast(cosine, call[0].dtype()), {axis});
}

}  // namespace

OpList statistics_ops() {
  return {
      {"histogram", "x", "bins low high",
       "Counts the elements in equal `bins` from `low` to `high`, as `int64`. The last bin "
       "includes `high`.",
       histogram},
      {"cosine_similarity", "a b #axis?", "axis=1 epsilon=1e-8",
       "`sum(a b) / sqrt(sum(a²) sum(b²) + epsilon)` along `axis`, which goes.", cosine_similarity},
      {"random_uniform", "#shape?", "shape? low=0 high=1 seed=0 dtype=float32",
       "Numbers spread evenly from `low` to `high`, in 2²⁴ steps, and rounded down for an integer "
       "type. They follow from the 32-bit `seed` alone.",
       random_uniform},
  };
}

}  // namespace ingot
