#include <algorithm>

#include "tests/cpu/as_reference.h"
#include "tests/cpu/draws.h"

// Pictures large enough that convolutions and pools pass them on a few rows at a time.
namespace ingot::testing {
namespace {

Var weights(const Shape& shape) { return as_constant(random_tensor(shape, DType::Float32, 7)); }

Var random_layer(Draws& draws, const Var& x, bool may_shrink) {
  const int64_t channels = x->shape()[1];
  const int64_t size = draws.from(1, 4);
  const int64_t pad = draws.from(0, size - 1);
  // A stride may pass over whole rows, and padding may hold whole windows.
  const Shape strides{may_shrink ? draws.from(1, 3) : 1, may_shrink ? draws.from(1, 2) : 1};
  Attributes window{{"strides", strides}, {"dilations", draws.from(1, 2)}, {"pads", pad}};
  const int64_t kind = draws.from(0, 4);
  if (kind <= 1) {
    window.push_back({"kernel_shape", size});
    return call(kind == 0 ? "max_pool" : "average_pool", {x}, window);
  }
  if (kind == 2) return _Tanh(call("conv2d", {x, weights({draws.from(9, 24), channels, 1, 1})}));
  window.back() = {"pads", Shape{pad + draws.from(0, 3), pad, pad + draws.from(0, 3), pad}};
  if (kind == 3) return call("conv2d", {x, weights({12, channels, size, 1})}, window) * 0.25F;
  window.push_back({"groups", channels});
  return _Relu(
      call("conv2d", {x, weights({channels, 1, size, size}), weights({channels})}, window));
}

INGOT_TEST("cpu/chain/random_layers") {
  int64_t chains = 0;
  constexpr int kSeeds = 24;
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    const auto build = [&] {
      Draws draws(seed);
      const int64_t images = draws.from(1, 3);
      Var y = random_tensor({images, 3, 150 / images + draws.from(0, 9), draws.from(50, 60)});
      y = call("conv2d", {y, weights({draws.from(9, 20), 3, 1, 1})});
      for (int64_t left = draws.from(1, 4); left > 0; --left) y = random_layer(draws, y, left <= 2);
      return y;
    };
    expect_as_reference(build, 1e-5);
    const Scope scope({.device = "cpu", .threads = 3});
    chains += std::ranges::count(explain({build()}).kernels, "chain", &Plan::Kernel::kind);
  }
  check(chains >= kSeeds * 3 / 4, "most of the cases have a chain");
}

INGOT_TEST("cpu/chain/bytes") {
  const auto build = [] {
    const Var scale = constant<float>({}, {0.02F});
    const Var zero = constant<uint8_t>({}, {120});
    const auto layer = [&](const Var& x, const Shape& filters, Attributes attributes) {
      const Var bytes = as_constant(random_tensor(filters, DType::Int8));
      const Var small = constant<float>({}, {0.003F});
      return call("qlinear_conv", {x, scale, zero, bytes, small, nullptr, scale, zero},
                  std::move(attributes));
    };
    Var y = layer(random_tensor({1, 3, 131, 90}, DType::UInt8), {24, 3, 3, 3}, {{"pads", 1}});
    y = layer(y, {24, 1, 3, 3}, {{"pads", 1}, {"groups", 24}});
    return layer(y, {10, 24, 1, 1}, {});
  };
  expect_as_reference(build, 0);
}

INGOT_TEST("cpu/chain/never_holds_a_whole_picture") {
  const Scope scope({.device = "cpu", .threads = 2});
  const Var x = random_tensor({1, 16, 112, 112});
  const Var wide = _Relu6(call("conv2d", {x, weights({96, 16, 1, 1})}));
  const Var filtered =
      call("conv2d", {wide, weights({96, 1, 3, 3})}, {{"pads", 1}, {"groups", 96}});
  const Var y = call("conv2d", {_Relu6(filtered), weights({16, 96, 1, 1})}) + x;
  const Plan plan = explain({y});
  check(plan.kernels.size() == 1 && plan.arena_bytes == 0, to_string(plan));
  check(explain({y, wide}).kernels.size() == 2, "a picture that is wanted ends its chain");
}

}  // namespace
}  // namespace ingot::testing
