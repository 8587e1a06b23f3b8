#include <cmath>
#include <iterator>
#include <numbers>

#include "expr/ops/formulas.h"
#include "expr/ops/table.h"

// The relatives of `erf`, which is a primitive.
namespace ingot {
namespace {

// The Chebyshev series of `(1 + 2z) exp(z²) erfc(z)` in `(z - 3.75) / (z + 3.75)`. That function
// stays between 1 and 1.3 for all positive z, so the series has the same relative error everywhere.
constexpr double kPivot = 3.75;
constexpr double kSeries[] = {
    1.1775789345674017,     -0.004590054580646478,  -0.08424913336651792,   0.05920993999819189,
    -0.026658668435305753,  0.009074997670705265,   -0.002413163540417608,  0.0004907758365258086,
    -6.916973302501207e-05, 4.13902798607301e-06,   7.74038306619849e-07,   -2.1886401049234397e-07,
    1.076499946567091e-08,  4.521959811218287e-09,  -7.754400208831351e-10, -6.318088340886684e-11,
    2.86879501093067e-11,   1.9455868545777347e-13, -9.65469674843344e-13,  3.25254814814874e-14,
    3.3478119482868056e-14, -1.864562880419313e-15, -1.2507950530688648e-15};
constexpr size_t kTermsForFloat32 = 12;

// `exp(z²) erfc(z)` for a finite `z` that is not negative, by Clenshaw's recurrence.
Value scaled_tail(const Value& z) {
  const Value t = (z - kPivot) / (z + kPivot);
  size_t term = z.dtype() == DType::Float64 ? std::size(kSeries) : kTermsForFloat32;
  Value last = scalar_like(z, kSeries[--term]);
  Value before = scalar_like(z, 0);
  while (--term > 0) before = std::exchange(last, 2 * t * last - before + kSeries[term]);
  return (t * last - before + kSeries[0]) / (2 * z + 1);
}

// `1 - erf(x)` would be all rounding error from 4 on.
Value erfc(const Value& x) {
  // Past 28 the result is zero in every type.
  const Value z = at_most(abs(x), 28);
  // The exponential would magnify the rounding of z², so a part that squares exactly goes apart.
  const Value head = map(Fn::Floor, {z * 128}) / 128;
  const Value tail = exp(-square(head)) * (exp((head - z) * (head + z)) * scaled_tail(z));
  return select(below(x, 0), 2 - tail, tail);
}

// Winitzki's approximation has three digits right, and each of Halley's steps triples them.
Value erfinv(const Value& x) {
  constexpr double kA = 0.147;
  const Value p = abs(x);
  const Value w = -map(Fn::Log1p, {-square(p)});
  const Value b = 2 / (std::numbers::pi * kA) - w * 0.5;
  Value y = sqrt(w / kA / (sqrt(square(b) + w / kA) + b));
  for (int steps = x.dtype() == DType::Float64 ? 3 : 1; steps > 0; --steps) {
    // Each side takes the difference that does not cancel. Both are `(erf(y) - p) exp(y²)`.
    const Value growth = exp(square(y));
    const Value miss =
        select(below(p, 0.5), (map(Fn::Erf, {y}) - p) * growth, (1 - p) * growth - scaled_tail(y));
    const Value step = miss / (2 * std::numbers::inv_sqrtpi);
    y = y - step / (y * step + 1);
  }
  y = select(equal(p, scalar_like(p, 1)), scalar_like(p, HUGE_VAL), y);
  return select(below(x, 0), -y, select(nonzero(x), y, x));
}

Op function(const char* name, const char* summary, Value (*formula)(const Value&)) {
  return {name, "x", "", summary, [formula](const OpCall& call) {
            return cast(formula(float_operand(call[0])), call[0].dtype());
          }};
}

}  // namespace

OpList error_function_ops() {
  return {
      function("erfc", "`1 - erf(x)` of floats, accurate for a large `x` too.", erfc),
      function("erfinv", "The inverse of `erf`: infinite at -1 and 1, and NaN beyond.", erfinv),
  };
}

}  // namespace ingot
