// Registers two ops, one as a composition and one as a kernel, and tests them on every back end.
// After this, a model's node of the domain "example" and the type "Snake" or "Median" loads too.

#include <ingot/testing.h>

#include <algorithm>
#include <vector>

using namespace ingot;

namespace {

// x + sin²(alpha x) / alpha. It fuses with its neighbours, as any formula does.
std::vector<Var> snake(const std::vector<Var>& inputs, const AttributeValues& attributes) {
  const double alpha = attributes.real("alpha");
  return {inputs[0] + _Square(_Sin(inputs[0] * alpha)) / alpha};
}

// The median of each full window along a signal.
KernelTensors median_shape(const KernelTensors& inputs, const AttributeValues& attributes) {
  const KernelTensor& signal = inputs[0];
  const int64_t width = attributes.integer("width");
  if (signal.dtype != DType::Float32 || signal.shape.size() != 1)
    throw Error("the signal must be a float32 vector");
  if (width < 1 || width > signal.size()) throw Error("the window must fit in the signal");
  return {{signal.dtype, {signal.size() - width + 1}}};
}

void median(const KernelTensors& inputs, const KernelTensors& results,
            const AttributeValues& attributes) {
  const int64_t width = attributes.integer("width");
  const float* signal = inputs[0].data<float>();
  std::vector<float> window;
  for (int64_t start = 0; start < results[0].size(); ++start) {
    window.assign(signal + start, signal + start + width);
    std::ranges::nth_element(window, window.begin() + width / 2);
    results[0].data<float>()[start] = window[width / 2];
  }
}

[[maybe_unused]] const bool registered = [] {
  register_op({.name = "example.Snake", .inputs = "x", .attributes = "alpha=1"}, snake);
  register_op({.name = "example.Median", .inputs = "signal", .attributes = "width=3"}, median_shape,
              median);
  return true;
}();

}  // namespace

INGOT_OP_TEST("custom/snake") {
  constexpr float kQuarterPi = 0.78539816F;
  const Var x = testing::tensor<float>({3}, {0, kQuarterPi, 2 * kQuarterPi});
  testing::expect(call("example.Snake", {x}, {{"alpha", 2}}), {0.0, 1.28539816, 1.57079633}, 1e-6);
}

INGOT_OP_TEST("custom/median") {
  const Var x = testing::tensor<float>({6}, {1, 9, 2, 3, -7, 4});
  testing::expect(call("example.Median", {x * 2}) + 1, {5, 7, 5, 7});
}

INGOT_TEST("custom/median_of_a_short_signal") {
  const Var x = testing::tensor<float>({2}, {1, 2});
  testing::expect_error([&] { call("example.Median", {x}); }, {"example.Median", "must fit"});
}
