#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

INGOT_OP_TEST("op/loss/nll_loss") {
  const Var x = floats({3, 2}, {-1, -2, -kInf, -4, -5, -6});
  const Var target = ints({1, -100, 0}, DType::Int64);
  const Var weight = floats({1, 3});
  const auto loss = [&](const Var& weights, const char* reduction) {
    return call("nll_loss", {x, target, weights},
                {{"ignore_index", -100}, {"reduction", reduction}});
  };
  expect(loss(Var(), "none"), {2, 0, 5});
  expect_tensor(loss(Var(), "mean"), {}, {3.5});
  expect(loss(weight, "sum"), {11});
  expect(loss(weight, "mean"), {11. / 4});
  expect_error([&] { values(call("nll_loss", {x, target})); }, {"-100", "out of range"});
}

}  // namespace
}  // namespace ingot::testing
