#include <ingot/testing.h>

namespace ingot::testing {
namespace {

INGOT_OP_TEST("expr/replace/reaches_dependants") {
  const Var x = tensor<float>({2}, {1, 2});
  const Var weight = constant<float>({2}, {10, 20});
  const Var middle = x * weight;
  const Var y = middle + 1;
  expect(y, {11, 41});
  Variable::replace(weight, constant<float>({}, {3}));
  expect(y, {4, 7});
  Variable::replace(middle, _Concat({x, x}, 0));
  expect(y, {2, 3, 2, 3});
  x->writeMap<float>()[0] = 5;
  expect(y, {6, 3, 6, 3});
}

INGOT_OP_TEST("expr/replace/forwards_writes") {
  const Var x = tensor<float>({2}, {1, 2});
  const Var y = x * 2;
  expect(y, {2, 4});
  Variable::replace(x, tensor<float>({1}, {7}));
  expect(y, {14});
  x->writeMap<float>()[0] = 8;
  expect(y, {16});
  x->input(tensor<float>({3}, {1, 2, 3}));
  expect(y, {2, 4, 6});
}

INGOT_TEST("expr/replace/errors") {
  const Var x = tensor<float>({2}, {1, 2});
  const Var y = x + x * 2;
  expect_error([&] { Variable::replace(x, y); }, {"replace", "computed from"});
  expect_error([&] { Variable::replace(x, nullptr); }, {"source", "null"});
  expect(y, {3, 6});
}

INGOT_OP_TEST("expr/prepare_compute/runs_outputs_together") {
  const Var x = make_input({2}, DType::Float32);
  const Var a = x + 1;
  const Var b = x * 3;
  Variable::prepareCompute({a, b});
  float seen[2] = {};
  for (const float value : {1.0F, 2.0F}) {
    b->bind(seen);
    x->input(tensor<float>({2}, {value}));
    expect(a, {value + 1, value + 1});
    check(seen[1] == value * 3, "reading one output computes the other");
  }
  b->bind(nullptr);
  x->input(tensor<float>({1}, {5}));
  Variable::compute({a, b});
  expect(b, {15});
}

INGOT_TEST("expr/set_order/moves_no_data") {
  const Var x = tensor<float>({1, 2, 1, 1}, {1, 2}, NCHW);
  check(x->getInfo()->order == NCHW, "the declared order");
  x.setOrder(NHWC);
  check(x->getInfo()->order == NHWC, "the new order");
  expect_shape(x, {1, 2, 1, 1});
  expect_shape(_Convert(x, NCHW), {1, 1, 2, 1});
}

}  // namespace
}  // namespace ingot::testing
