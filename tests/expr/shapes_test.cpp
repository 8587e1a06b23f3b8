#include <algorithm>

#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

INGOT_OP_TEST("expr/resize/a_new_shape_just_works") {
  const Var x = _Input({1});
  const Var y = _ReduceSum(x) + _Reshape(x, {-1, 1});
  for (const int64_t length : {2, 300, 0, 2}) {
    x->resize({length});
    expect_shape(y, {length, 1});
    std::fill_n(x->writeMap<float>(), length, 1.0f);
    expect(y, std::vector(length, length + 1));
  }
  x->resize({3});
  expect_error([&] { y->readMap<float>(); }, {"written"});
}

INGOT_OP_TEST("expr/resize/a_shape_that_does_not_fit") {
  const Var x = floats({1, 2});
  const Var y = x + floats({10, 20});
  x->resize({3});
  expect_error([&] { y->shape(); }, {"add", "float32[3]", "float32[2]"});
  x->input(floats({5}));
  expect(y, {15, 25});
}

INGOT_OP_TEST("expr/resize/free_dimensions") {
  const Var x = _Input({-1, 2});
  x->setName("batch");
  const Var y = _ReduceMax(x * 2 + 1, {1});
  expect_error([&] { y->shape(); }, {"batch", "free dimension"});
  expect_error([&] { x->writeMap<float>(); }, {"batch", "free dimension"});
  x->input(counting({3, 2}));
  expect(y, {3, 7, 11});
}

INGOT_OP_TEST("expr/resize/shape_arithmetic") {
  const Var x = _Input({2, 3});
  const Var y = _Reshape(x, _Reverse(_Shape(x), _Scalar(0)));
  expect_shape(y, {3, 2});
  x->input(counting({1, 2}));
  expect_tensor(y, {2, 1}, {0, 1});
}

INGOT_OP_TEST("expr/resize/shapes_that_depend_on_values") {
  const Var count = _Input({}, NCHW, DType::Int32);
  count->setName("count");
  const Var y = _Range(_Scalar(0), count + 1, _Scalar(1)) * 2;
  expect_error([&] { y->shape(); }, {"count"});
  *count->writeMap<int>() = 2;
  expect(y, {0, 2, 4});
  *count->writeMap<int>() = 0;
  expect(y, {0});
}

INGOT_OP_TEST("expr/resize/sizes_are_64_bit") {
  const Var huge = _BroadcastTo(floats({7}), as_constant(ints({1 << 20, 1 << 20})));
  const Var flat = _Reshape(huge, {-1});
  expect_shape(flat, {int64_t{1} << 40});
  expect_error([&] { flat->getInfo(); }, {"shape()"});
  expect_error([] { _Input({INT64_MAX, 4}); }, {"too many"});
  expect_error([] { _Input({-2}); }, {"-2"});
}

}  // namespace
}  // namespace ingot::testing
