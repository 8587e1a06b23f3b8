#include <cmath>

#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

// These pin down where the `_Name` functions follow MNN. The pictures' values come from MNN 3.6.

INGOT_OP_TEST("op/express/inputs_and_constants") {
  const Var x = _Input(std::vector<int>{2, 3});
  const Variable::Info* info = x->getInfo();
  check(info->dim == std::vector{2, 3} && info->size == 6 && info->order == NCHW, "wrong info");
  expect_shape(_Input(std::vector<int64_t>{4}), {4});
  expect_shape(_Input(), {});
  expect_tensor(_Const(1.5f, {2}), {2}, {1.5, 1.5});
  check(_Const(1.5f)->order() == NHWC, "a constant's default order is NHWC");
  expect_identical(_Scalar<uint16_t>(7), tensor<uint16_t>({}, {7}));
  expect(_LinSpace(_Const(1.0f), _Const(2.0f), _Scalar(3)), {1, 1.5, 2});
  expect(_OneHot(ints({0, -1, 1}), _Scalar(2), _Const(5.0f), _Const(0.0f)), {5, 0, 0, 0, 0, 5});
}

INGOT_OP_TEST("op/express/clone") {
  const Var x = floats({1});
  const Var shallow = _Clone(x);
  const Var deep = _Clone(x, true);
  x->writeMap<float>()[0] = 2;
  expect(shallow, {2});
  expect(deep, {1});
}

INGOT_OP_TEST("op/express/element_wise") {
  const Var x = floats({-2, 0.5, 7});
  const Var two = _Const(2.0f);
  expect(_Subtract(_Multiply(_Add(x, two), two), _Divide(x, two)), {1, 4.75, 14.5});
  expect(_Sub(_Max(_Prod(x, two, {}), two, {}), _Sum(x, two, {1, 0}), {}), {4, 1.5, 7});
  expect(_BiasAdd(_Negative(x), two), {4, 1.5, -5});
  expect(_Relu(x, 0.25f), {-0.5, 0.5, 7});
  expect(_Relu6(x), {0, 0.5, 6});
  expect(_Threshold(x, 0.5f), {0, 0, 1});
  expect(_Selu(x, 2, 3), {6 * std::expm1(-2), 1, 14}, 1e-6);
  expect(_Gelu(x), {-0.0454023, 0.345714, 7}, 1e-6);
  expect(_Atan2(_Const(1.0f), _Const(0.0f)), {std::acos(0)});
  expect_error([&] { _Sum(x, x, {2, 3}); }, {"coefficients"});
}

INGOT_OP_TEST("op/express/follows_the_order_of_its_input") {
  const Var first = counting({1, 2, 1, 2}) - 2;
  const Var last = _Convert(first, NHWC);
  check(last->order() == NHWC && _Reshape(last, {4})->order() == NHWC, "the order was lost");
  check(_Convert(first, NC4HW4) == first, "NC4HW4 is NCHW");
  expect(_Shape(last), {1, 1, 2, 2});
  expect(_Shape(last, true), {1, 2, 1, 2});
  expect_tensor(_Rank(last), {}, {4});
  for (const Var& x : {first, last}) {
    expect(_Convert(_Scale(x, 2, {2, 3}, {10, 20}), NCHW), {6, 8, 20, 23});
    expect(_Convert(_PRelu(x - 1, {2, 3}), NCHW), {-6, -4, -3, 0});
    expect(_Convert(_Conv({1, 10}, {5}, x, {2, 1}, {1, 1}), NCHW), {3, 14});
    expect(_Convert(_MaxPool(x, {2, 1}), NCHW), {-1, 1});
    expect(_Convert(_Resize(x, 2, 1), NCHW), {-2, -1.5, -1, -1, 0, 0.5, 1, 1});
  }
  expect(_Conv(tensor<float>({1, 1, 1, 2}, {1, 10}, NHWC), nullptr, first), {-2, 9});
}

INGOT_OP_TEST("op/express/lists_of_results") {
  const Var x = counting({2, 3});
  expect_tensor(_Unstack(x, -1).at(2), {2}, {2, 5});
  const std::vector<Var> moments = _Moments(x, {0}, nullptr, false);
  expect(moments[0], {1.5, 2.5, 3.5});
  expect(moments[1], {2.25, 2.25, 2.25});
}

INGOT_OP_TEST("op/express/convolution") {
  const Var x = counting({1, 1, 4, 5});
  const Var ones = _Const(1.0f, {1, 1, 3, 3}, NCHW);
  const auto conv = [&](PaddingMode padding, const Ints& pads) {
    return _Conv(ones, nullptr, x, padding, {2, 1}, {1, 1}, 1, pads);
  };
  expect_tensor(conv(CAFFE, {1, 0}), {1, 1, 2, 3}, {33, 63, 51, 63, 108, 81});
  expect(conv(CAFFE, {1, 0, 0, 2}), {21, 33, 13, 54, 72, 27, 99, 117, 42});
  expect(conv(VALID, {1, 0}), {33, 63, 63, 108});
  expect(conv(SAME, {0, 0}), {12, 27, 24, 33, 63, 51, 63, 108, 81, 52, 87, 64});
  expect(_Conv(1.0f, 0.5f, x, {1, 1}, {3, 3}, VALID, {2, 1}), {54.5, 72.5, 99.5, 117.5});
  expect(_Conv({1}, {-9}, x, {1, 1}, {1, 1}, VALID, {4, 3}, {1, 1}, 1, {0, 0}, false, true),
         {0, 0, 6, 6});
  expect_error([&] { _Conv({1, 2}, {0}, x, {1, 1}, {3, 3}); }, {"2 values", "[1,1,3,3]"});

  const Var small = counting({1, 1, 2, 3});
  expect(_Deconv(ones, nullptr, small, SAME, {2, 1}), {3, 3, 8, 5, 12, 7, 3, 3, 8, 5, 12, 7});
  expect(
      _Deconv(std::vector(9, 1.0f), {0}, small, {1, 1}, {3, 3}, VALID, {2, 1}, {1, 1}, 1, {1, 1}),
      {3, 8, 5, 12, 7, 3, 8, 5, 12, 7});
}

INGOT_OP_TEST("op/express/pooling") {
  const Var x = counting({1, 1, 4, 5});
  expect(_MaxPool(x, {3, 2}, {2, 2}), {7, 9, 17, 19});
  expect(_MaxPool(x, {3, 2}, {2, 2}, CAFFE, {1, 1}), {1, 3, 4, 11, 13, 14, 16, 18, 19});
  expect(_AvePool(x, {3, 2}, {2, 2}, CAFFE, {1, 0}), {2, 4.5, 4, 8.6667, 14.5, 10.6667}, 1e-5);
  expect(_AvePool(x, {2, 3}, {2, 2}, CAFFE), {5.5, 7.5, 9, 13, 15, 16.5});
  expect(_AvePool(x, {3, 2}, {2, 2}, SAME), {3, 4.5, 6, 13, 14.5, 16});
  expect_error([&] { _MaxPool(x, {2, 2}, {1, 1}, VALID, {1, 1}); }, {"CAFFE"});
}

INGOT_OP_TEST("op/express/resizing") {
  expect(_Resize(counting({1, 1, 2, 3}), 1.5f, 2),
         {0, 0.75, 1.5, 2, 1.5, 2.25, 3, 3.5, 3, 3.75, 4.5, 5, 3, 3.75, 4.5, 5});
  const Var x = floats({1, 1, 1, 3}, {0, 1, 4});
  const auto widened = [&](int type, bool align) {
    return _Interp({x}, 2.5f, 1, 0, 0, type, align);
  };
  expect(widened(1, false), {0, 0, 0, 1, 1, 4, 4});
  expect(widened(1, true), {0, 0, 0, 1, 1, 1, 4});
  expect(widened(2, false), {0, 0.142857, 0.571429, 1, 2.28571, 3.57143, 4}, 1e-5);
  expect(widened(2, true), {0, 0.333333, 0.666667, 1, 2, 3, 4}, 1e-5);
  expect(widened(3, true), {0, 0.148147, 0.351852, 1, 2.05555, 3.11111, 4}, 1e-5);
  expect(widened(4, false), {0, 0, 1, 1, 4, 4, 4});
  expect(widened(4, true), {0, 0, 1, 1, 1, 4, 4});
  expect_shape(_Interp({x}, 0, 0, 5, 2, 2, false), {1, 1, 2, 5});
  expect_shape(_Interp({x, ints({2, 5})}, 0, 0, 0, 0, 2, false), {1, 1, 2, 5});
  expect_shape(_Interp({x, floats({1, 1, 3, 2})}, 0, 0, 0, 0, 1, false), {1, 1, 3, 6});
}

}  // namespace
}  // namespace ingot::testing
