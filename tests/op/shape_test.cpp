#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

INGOT_OP_TEST("op/create/filled") {
  expect_identical(call("zeros", {}, {{"shape", Shape{}}, {"dtype", "float32"}}), floats({}, {0}));
  expect_identical(call("ones", {ints({2, 1})}, {{"dtype", "int8"}}),
                   tensor(DType::Int8, {2, 1}, {1}));
  expect(_ZerosLike(floats({kNaN, 1})), {0, 0});
  expect(call("ones_like", {ints({5, 6})}), {1, 1});
  expect_tensor(_Fill(ints({1, 3}), ints({7})), {1, 3}, {7, 7, 7});
  expect_error([] { call("zeros", {ints({-2})}); }, {"zeros", "-2"});
  expect_error([] { call("zeros", {}); }, {"shape is missing"});
  expect_error([] { call("zeros", {ints({1})}, {{"shape", {1}}}); }, {"both"});
}

INGOT_OP_TEST("op/create/range") {
  expect(_Range(_Scalar(10), _Scalar(4), _Scalar(-3)), {10, 7});
  expect(_Range(_Scalar(1.0f), _Scalar(2.1f), _Scalar(0.5f)), {1, 1.5, 2});
  expect(_Range(_Scalar(3), _Scalar(1), _Scalar(1)), {});
  expect(call("range", {_Scalar(INT64_MAX - 2), _Scalar(INT64_MAX)}),
         {INT64_MAX - 2, INT64_MAX - 1});
  expect(_Range(_Scalar<int8_t>(-100), _Scalar<int8_t>(127), _Scalar<int8_t>(100)), {-100, 0, 100});
  expect_error([] { _Range(_Scalar(0), _Scalar(1), _Scalar(0)); }, {"range", "step is 0"});
  expect_error([] { _Range(_Scalar(0.0f), _Scalar(kNaN), _Scalar(1.0f)); }, {"range"});
}

INGOT_OP_TEST("op/create/patterns") {
  const std::vector<Var> inputs = {ints({0, -1, 5}), _Scalar(2), floats({-1, 9})};
  expect_tensor(call("one_hot", inputs), {3, 2}, {9, -1, -1, 9, -1, -1});
  expect_tensor(call("one_hot", inputs, {{"axis", 0}}), {2, 3}, {9, -1, -1, -1, 9, -1});
  const Var x = counting({2, 3}) + 1;
  expect(call("eye_like", {x}, {{"k", 1}}), {0, 1, 0, 0, 0, 1});
  expect(call("trilu", {x}), {1, 2, 3, 0, 5, 6});
  expect(call("trilu", {x, _Scalar(-1)}, {{"upper", 0}}), {0, 0, 0, 4, 0, 0});
}

INGOT_OP_TEST("op/shape/of") {
  const Var x = counting({2, 0, 300});
  expect_identical(call("shape_of", {x}), ints({2, 0, 300}, DType::Int64));
  expect(call("shape_of", {x}, {{"start", -2}, {"end", 9}}), {0, 300});
  expect(call("shape_of", {x}, {{"start", 2}, {"end", 1}}), {});
  expect_tensor(_Size(counting({2, 3})), {}, {6});
  expect_error([&] { call("shape_of", {x}, {{"dtype", "int8"}}); }, {"int8", "300"});
}

INGOT_OP_TEST("op/shape/reshape") {
  const Var x = counting({2, 3, 1});
  expect_tensor(_Reshape(x, {-1, 2}), {3, 2}, {0, 1, 2, 3, 4, 5});
  expect_shape(_Reshape(x, {0, -1}), {2, 3});
  expect_shape(_Reshape(x, ints({6}, DType::UInt8)), {6});
  expect_shape(_Reshape(floats({5}), {}), {});
  expect_shape(_Reshape(counting({0, 3, 4}), {0, -1}), {0, 12});
  expect_shape(call("reshape", {counting({0, 3})}, {{"shape", {3, 0}}, {"allowzero", 1}}), {3, 0});
  expect_error([&] { _Reshape(x, {4, -1}); }, {"reshape", "float32[2,3,1]", "[4,-1]"});
  expect_error([&] { _Reshape(x, {-1, -1}); }, {"only one"});
  expect_error([&] { _Reshape(x, {1, 1, 6, 0}); }, {"lacks"});
  expect_error([&] { _Reshape(x, {INT64_MAX, INT64_MAX}); }, {"too large"});
  expect_error([&] { _Reshape(x, floats({6})); }, {"shape is float32[1]"});
}

INGOT_OP_TEST("op/shape/add_and_drop_axes") {
  const Var x = counting({1, 2, 1});
  expect_tensor(call("flatten", {x}), {1, 2}, {0, 1});
  expect_shape(call("flatten", {x}, {{"axis", 3}}), {2, 1});
  expect_shape(call("flatten", {x}, {{"axis", -3}}), {1, 2});
  expect_tensor(_Squeeze(x), {2}, {0, 1});
  expect_shape(_Squeeze(x, {-1}), {1, 2});
  expect_tensor(_Unsqueeze(counting({2}), {-1, 0, 1}), {1, 1, 2, 1}, {0, 1});
  expect(call("identity", {x}), {0, 1});
  expect_error([&] { _Squeeze(x, {1}); }, {"squeeze", "axis 1"});
  expect_error([&] { _Unsqueeze(x, {0, -5}); }, {"twice"});
}

INGOT_OP_TEST("op/shape/reorder_axes") {
  const Var x = counting({2, 1, 3});
  expect_tensor(_Transpose(x, {2, 0, 1}), {3, 2, 1}, {0, 3, 1, 4, 2, 5});
  expect_tensor(call("transpose", {x}), {3, 1, 2}, {0, 3, 1, 4, 2, 5});
  expect_tensor(call("move_axis", {x}, {{"source", 0}, {"destination", -1}}), {1, 3, 2},
                {0, 3, 1, 4, 2, 5});
  expect_tensor(_Convert(counting({1, 2, 1, 3}), NHWC), {1, 1, 3, 2}, {0, 3, 1, 4, 2, 5});
  expect_tensor(_Reshape(_Transpose(x, {2, 1, 0}), {2, 3}) + 1, {2, 3}, {1, 4, 2, 5, 3, 6});
  expect(call("flip", {x}), {5, 4, 3, 2, 1, 0});
  expect(_Reverse(x, ints({-1})), {2, 1, 0, 5, 4, 3});
  expect_error([&] { _Transpose(x, {0, 1}); }, {"transpose", "[0,1]", "float32[2,1,3]"});
  expect_error([&] { _Transpose(x, {0, 1, 1}); }, {"twice"});
}

INGOT_OP_TEST("op/shape/repeat") {
  const Var x = counting({2, 1});
  expect_tensor(_BroadcastTo(x, ints({1, 1, 3})), {1, 2, 3}, {0, 0, 0, 1, 1, 1});
  expect_tensor(_Tile(x, ints({2, 2})), {4, 2}, {0, 0, 1, 1, 0, 0, 1, 1});
  expect_tensor(_Tile(x, ints({0, 3})), {0, 3}, {});
  expect_error([&] { _BroadcastTo(x, ints({3, 1})); }, {"expand", "[3,1]"});
  expect_error([&] { _Tile(x, ints({2})); }, {"repeats"});
}

INGOT_OP_TEST("op/shape/join") {
  const Var a = counting({2, 1});
  const Var b = counting({2, 2}) + 10;
  expect_tensor(_Concat({a, counting({2, 0}), b}, -1), {2, 3}, {0, 10, 11, 1, 12, 13});
  expect_tensor(_Stack({a, a + 5}, 1), {2, 2, 1}, {0, 5, 1, 6});
  expect_tensor(_Stack({_Scalar(1), _Scalar(2)}), {2}, {1, 2});
  expect_error([&] { _Concat({a, b}, 0); }, {"concat", "float32[2,1]", "float32[2,2]"});
  expect_error([&] { _Stack({a, b}); }, {"stack", "float32[2,1]", "float32[2,2]"});
  expect_error([] { _Concat({}, 0); }, {"concat", "missing"});
}

INGOT_OP_TEST("op/shape/shuffles") {
  const Var x = counting({1, 8, 1, 1});
  const Attributes crd = {{"block_size", 2}, {"mode", "CRD"}};
  expect_tensor(_DepthToSpace(x, 2), {1, 2, 2, 2}, {0, 2, 4, 6, 1, 3, 5, 7});
  expect(call("depth_to_space", {x}, crd), {0, 1, 2, 3, 4, 5, 6, 7});
  expect_tensor(_SpaceToDepth(counting({1, 1, 2, 4}), 2), {1, 4, 1, 2}, {0, 2, 1, 3, 4, 6, 5, 7});
  expect_tensor(_DepthToSpace(counting({1, 1, 2, 4}, NHWC), 2), {1, 2, 4, 1},
                {0, 1, 4, 5, 2, 3, 6, 7});
  const Var picture = counting({2, 3, 4, 6});
  expect_identical(_DepthToSpace(_SpaceToDepth(picture, 2), 2), picture);
  expect_identical(call("depth_to_space", {call("space_to_depth", {picture}, crd)}, crd), picture);
  expect(_ChannelShuffle(x, 2), {0, 4, 1, 5, 2, 6, 3, 7});
  expect_error([&] { _DepthToSpace(x, 3); }, {"channels", "8", "9"});
  expect_error([&] { _DepthToSpace(x, 0); }, {"block_size"});
}

INGOT_OP_TEST("op/create/linspace") {
  expect(_LinSpace(floats({1}), floats({-2}), ints({4})), {1, 0, -1, -2});
  expect(_LinSpace(_Const(1.0f), _Const(2.0f), _Scalar(1)), {1});
  expect_shape(_LinSpace(_Const(1.0f), _Const(2.0f), _Scalar(0)), {0});
  expect_identical(_Gather(_LinSpace(_Const(0.1f), _Const(0.7f), _Scalar(131)), _Scalar(-1)),
                   _Const(0.7f));
  expect_error([] { _LinSpace(_Const(1.0f), _Const(2.0f), _Scalar(-1)); }, {"linspace", "count"});
}

INGOT_OP_TEST("op/create/bands") {
  const Var x = counting({3, 4}) + 1;
  const auto band = [&](int64_t lower, int64_t upper) {
    return _MatrixBandPart(x, _Scalar(lower), _Scalar(upper));
  };
  expect(band(1, -1), {1, 2, 3, 4, 5, 6, 7, 8, 0, 10, 11, 12});
  expect(band(0, 1), {1, 2, 0, 0, 0, 6, 7, 0, 0, 0, 11, 12});
  expect_identical(band(INT64_MAX, INT64_MAX), x);
  expect_identical(call("trilu", {x}, {{"k", INT64_MIN}}), x);
  expect_identical(call("trilu", {x}, {{"k", INT64_MAX}}), x * 0);
}

}  // namespace
}  // namespace ingot::testing
