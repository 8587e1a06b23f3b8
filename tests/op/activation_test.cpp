#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

struct Activation {
  const char* op;
  Attributes attributes;
  double (*formula)(double);
};

double softplus(double x) { return std::log1p(std::exp(x)); }

double tanh_gelu(double x) {
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

std::vector<Activation> activations() {
  return {
      {"relu", {}, [](double x) { return std::max(x, 0.0); }},
      {"leaky_relu", {}, [](double x) { return x < 0 ? 0.01 * x : x; }},
      {"leaky_relu", {{"alpha", 2}}, [](double x) { return x < 0 ? 2 * x : x; }},
      {"thresholded_relu", {}, [](double x) { return x > 1 ? x : 0; }},
      {"elu", {{"alpha", 0.5}}, [](double x) { return x < 0 ? 0.5 * std::expm1(x) : x; }},
      {"selu", {}, [](double x) { return 1.05070098 * (x < 0 ? 1.67326324 * std::expm1(x) : x); }},
      {"celu", {{"alpha", 2}}, [](double x) { return x < 0 ? 2 * std::expm1(x / 2) : x; }},
      {"sigmoid", {}, [](double x) { return (1 + std::tanh(x / 2)) / 2; }},
      {"silu", {}, [](double x) { return x * (1 + std::tanh(x / 2)) / 2; }},
      {"hard_sigmoid", {}, [](double x) { return std::clamp(0.2 * x + 0.5, 0.0, 1.0); }},
      {"hard_swish", {}, [](double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; }},
      {"gelu", {}, [](double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); }},
      {"gelu", {{"approximate", "tanh"}}, tanh_gelu},
      {"softplus", {}, softplus},
      {"softsign", {}, [](double x) { return x / (1 + std::abs(x)); }},
      {"mish", {}, [](double x) { return x * std::tanh(softplus(x)); }},
      {"shrink", {{"bias", 1}}, [](double x) { return x < -0.5  ? x + 1
                                                      : x > 0.5 ? x - 1
                                                                : 0; }},
  };
}

INGOT_OP_TEST("op/activation/formulas") {
  std::vector<double> points = {-200, 200};
  for (int i = -80; i <= 80; ++i) points.push_back(i / 8.0);
  for (const auto& [op, attributes, formula] : activations()) {
    std::vector<double> expected;
    for (const double point : points) expected.push_back(formula(point));
    const Var x = tensor<double>({std::ssize(points)}, points);
    expect(call(op, {x}, attributes), expected, 1e-7);
    expect(call(op, {_Cast<float>(x)}, attributes), expected, 2e-6);
    const Var half = call(op, {_Cast<float16>(x)}, attributes);
    expect_dtype(half, DType::Float16);
    expect(half, expected, 0x1p-10);
  }
}

INGOT_OP_TEST("op/activation/special_values") {
  const Var x = floats({-kInf, kInf, kNaN});
  expect(_Relu(x), {0, kInf, kNaN});
  expect(_Sigmoid(x), {0, 1, kNaN});
  expect(_Softplus(x), {0, kInf, kNaN});
  expect(_Elu(x), {-1, kInf, kNaN});
  expect(_Relu(ints({-3, 4}, DType::Int8)), {0, 4});
  expect_error([] { _Sigmoid(ints({1})); }, {"sigmoid", "int32[1]", "float"});
  expect_error([&] { call("gelu", {x}, {{"approximate", "fast"}}); }, {"fast", "none, tanh"});
}

INGOT_OP_TEST("op/activation/prelu") {
  const Var x = floats({2, 2}, {-1, -2, 3, -4});
  expect(call("prelu", {x, floats({10, 100})}), {-10, -200, 3, -400});
  expect(call("prelu", {x, floats({10, 100})}, {{"axis", 0}}), {-10, -20, 3, -400});
  expect_error([&] { call("prelu", {x, floats({1, 2, 3})}); }, {"slope is float32[3]"});
}

INGOT_OP_TEST("op/activation/dropout") {
  const Var x = floats({3, 4});
  const Var training = tensor(DType::Bool, {}, {1});
  expect(call("dropout", {x, floats({0.5})}), {3, 4});
  expect(call("dropout", {x, floats({0}), training}), {3, 4});
  expect_error([&] { call("dropout", {x, Var(), training}); }, {"training mode", "random"});
}

// Here 1 + erf cancels, so the result is only as good as the last bit of erf.
INGOT_OP_TEST("op/activation/gelu_keeps_its_tail") {
  for (const double x : {-3.0, -3.5, -4.0, -4.25}) {
    expect(call("gelu", {floats({x})}), {x * std::erfc(-x / std::sqrt(2.0)) / 2}, -x * 0x1p-25);
  }
}

}  // namespace
}  // namespace ingot::testing
