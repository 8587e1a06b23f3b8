#include <bit>
#include <cfloat>
#include <cmath>
#include <sstream>

#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

// Every 1.5 millionth float or so, the special values, and a fine grid where most work happens.
std::vector<float> sample_points() {
  std::vector<float> points = {0,     kInf,   kNaN,   1,     FLT_MAX, FLT_MIN,    0x1p-149f,
                               88.5f, 88.72f, 88.73f, 87.3f, 103.9f,  1.5707964f, 3.1415927f};
  for (uint32_t bits = 12345; bits < 0x7F800000; bits += 1500007) {
    points.push_back(std::bit_cast<float>(bits));
  }
  for (int i = 1; i < 1000; ++i) points.push_back(static_cast<float>(i) * 0.01037f);
  for (size_t i = 0, count = points.size(); i < count; ++i) points.push_back(-points[i]);
  return points;
}

bool within_ulps(float actual, double exact, double ulps) {
  const auto rounded = static_cast<float>(exact);
  if (std::isnan(rounded) || std::isnan(actual)) return std::isnan(rounded) && std::isnan(actual);
  if (std::signbit(actual) != std::signbit(rounded)) return false;
  if (std::isinf(rounded) || exact == 0) return actual == rounded;
  // A subnormal result may be zero.
  if (actual == 0 && std::abs(exact) < FLT_MIN) return true;
  const double ulp = std::ldexp(FLT_EPSILON, std::max(std::ilogb(exact), FLT_MIN_EXP - 1));
  return std::abs(actual - exact) <= ulps * ulp;
}

// The C library's double-precision functions stand in for the exact values.
void expect_within_ulps(const char* op, const std::vector<std::vector<float>>& operands,
                        const std::function<double(size_t)>& exact, double ulps) {
  std::vector<Var> inputs;
  for (const std::vector<float>& values : operands) {
    inputs.push_back(tensor<float>({std::ssize(values)}, values));
  }
  const Var y = call(op, inputs);
  const float* actual = y->readMap<float>();
  std::vector<double> expected;
  for (size_t i = 0; i < operands[0].size(); ++i) {
    expected.push_back(exact(i));
    if (within_ulps(actual[i], expected[i], ulps)) continue;
    std::ostringstream message;
    message.precision(9);
    message << op << " of";
    for (const std::vector<float>& values : operands) message << ' ' << values[i];
    message << " is " << actual[i] << " but should be " << expected[i];
    check(false, message.str());
  }
  expect(y, expected, ulps * FLT_EPSILON);
}

struct Function {
  const char* op;
  double (*exact)(double);
  double ulps;
};

const Function kFunctions[] = {
    {"sqrt", std::sqrt, 0.5}, {"exp", std::exp, 4},     {"expm1", std::expm1, 4},
    {"log", std::log, 4},     {"log1p", std::log1p, 4}, {"erf", std::erf, 8},
    {"sin", std::sin, 4},     {"cos", std::cos, 4},     {"tan", std::tan, 4},
    {"asin", std::asin, 4},   {"acos", std::acos, 4},   {"atan", std::atan, 4},
    {"sinh", std::sinh, 4},   {"cosh", std::cosh, 4},   {"tanh", std::tanh, 4},
    {"asinh", std::asinh, 4}, {"acosh", std::acosh, 4}, {"atanh", std::atanh, 4},
};

INGOT_OP_TEST("op/transcendental/float32") {
  const std::vector<float> x = sample_points();
  for (const Function& function : kFunctions) {
    expect_within_ulps(
        function.op, {x}, [&](size_t i) { return function.exact(x[i]); }, function.ulps);
  }
}

INGOT_OP_TEST("op/transcendental/two_operands") {
  const std::vector<float> magnitudes = {0,       1e-30f, 0.001f, 0.5f,  0.999f, 1,
                                         1.0001f, 1.41f,  2,      3,     7.3f,   25,
                                         127,     5001,   8e5f,   1e30f, kInf,   kNaN};
  std::vector<float> a;
  std::vector<float> b;
  for (const float first : magnitudes) {
    for (const float second : magnitudes) {
      a.insert(a.end(), {first, first, -first, -first});
      b.insert(b.end(), {second, -second, second, -second});
    }
  }
  expect_within_ulps(
      "pow", {a, b}, [&](size_t i) { return std::pow(double{a[i]}, double{b[i]}); }, 4);
  expect_within_ulps(
      "atan2", {a, b}, [&](size_t i) { return std::atan2(double{a[i]}, double{b[i]}); }, 4);
}

INGOT_OP_TEST("op/transcendental/float64") {
  std::vector<double> x{1e300, -1e300, 1e22, 1e-300};
  for (const float point : sample_points()) x.push_back(point * (1 + 0x1p-40));
  const Var input = tensor<double>({std::ssize(x)}, x);
  for (const Function& function : kFunctions) {
    const std::vector<double> actual = values(call(function.op, {input}));
    for (size_t i = 0; i < x.size(); ++i) {
      const double exact = function.exact(x[i]);
      const bool is_close =
          actual[i] == exact || std::abs(actual[i] - exact) <= 4 * DBL_EPSILON * std::abs(exact);
      if (std::isnan(exact) ? std::isnan(actual[i])
                            : is_close && std::signbit(actual[i]) == std::signbit(exact))
        continue;
      std::ostringstream message;
      message.precision(17);
      message << function.op << " of " << x[i] << " is " << actual[i] << " but should be " << exact;
      check(false, message.str());
    }
  }
  expect(_Tanh(tensor<double>({1}, {kInf})), {1});
}

INGOT_OP_TEST("op/transcendental/other_floats") {
  const std::vector<double> points = {-0.75, 0, 0.125, 1, 2.5, kInf, kNaN};
  for (const Function& function : kFunctions) {
    std::vector<double> expected;
    for (const double point : points) expected.push_back(function.exact(point));
    const Var x = tensor<double>({7}, points);
    expect(call(function.op, {x}), expected);
    expect(call(function.op, {_Cast<float16>(x)}), expected, 0x1p-10);
    expect(call(function.op, {_Cast<bfloat16>(x)}), expected, 0x1p-7);
  }
  expect_error([] { _Exp(ints({1})); }, {"exp", "int32[1]"});
}

INGOT_OP_TEST("op/transcendental/erfc") {
  const std::vector<float> x = sample_points();
  expect_within_ulps(
      "erfc", {x}, [&](size_t i) { return std::erfc(double{x[i]}); }, 8);
  const std::vector<double> points = {-2, 0, 0.3, 1, 4.1, 11.7, 25.3};
  std::vector<double> exact;
  for (const double point : points) exact.push_back(std::erfc(point));
  expect(_Erfc(tensor<double>({7}, points)) / tensor<double>({7}, exact), std::vector(7, 1), 1e-14);
}

// The inverse of the C library's function, by bisection.
double exact_erfinv(double x) {
  const double p = std::abs(x);
  if (p >= 1 || std::isnan(x)) return p == 1 ? x * HUGE_VAL : NAN;
  double low = 0.5 * p;
  double high = 7 * p;
  for (int step = 0; step < 64; ++step) {
    const double middle = (low + high) / 2;
    const bool is_short = p < 0.5 ? std::erf(middle) < p : std::erfc(middle) > 1 - p;
    (is_short ? low : high) = middle;
  }
  return std::copysign(low, x);
}

INGOT_OP_TEST("op/transcendental/erfinv") {
  std::vector<float> x = sample_points();
  for (float gap = 0.5f; gap > 0x1p-25f; gap *= 0.7f) x.push_back(1 - gap);
  expect_within_ulps(
      "erfinv", {x}, [&](size_t i) { return exact_erfinv(x[i]); }, 8);
  const std::vector<double> points = {-0.9, 1e-9, 0.4, 0.6, 1 - 1e-8, 1 - 0x1p-53};
  std::vector<double> exact;
  for (const double point : points) exact.push_back(exact_erfinv(point));
  expect(_Erfinv(tensor<double>({6}, points)), exact, 1e-14);
}

}  // namespace
}  // namespace ingot::testing
