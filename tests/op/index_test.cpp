#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

Var sliced(const Var& x, int64_t start, int64_t end, int64_t step) {
  return call("slice", {x}, {{"starts", start}, {"ends", end}, {"steps", step}, {"axes", -1}});
}

INGOT_OP_TEST("op/slice/clamps_its_bounds") {
  const Var x = counting({5});
  expect(sliced(x, 1, INT64_MAX, 2), {1, 3});
  expect(sliced(x, -2, -1, 1), {3});
  expect(sliced(x, INT64_MAX, INT64_MIN, -2), {4, 2, 0});
  expect(sliced(x, 3, 0, -1), {3, 2, 1});
  expect(sliced(x, 0, 5, INT64_MAX), {0});
  expect(sliced(x, 4, -9, INT64_MIN), {4});
  expect(sliced(x, 3, 2, 1), {});
  expect(sliced(counting({0}), -1, INT64_MIN, -1), {});
  expect_tensor(call("slice", {counting({3, 3}), ints({1, 0}), ints({3, 2})}), {2, 2},
                {3, 4, 6, 7});
  expect_error([&] { sliced(x, 0, 1, 0); }, {"slice", "step"});
}

INGOT_OP_TEST("op/slice/by_size_and_by_mask") {
  const Var x = counting({2, 2, 3});
  expect_tensor(_Slice(x, ints({1, 0, 1}), ints({1, -1, 2})), {1, 2, 2}, {7, 8, 10, 11});
  expect_error([&] { _Slice(x, ints({1, 0, 2}), ints({1, 1, 2})); }, {"axis 2", "float32[2,2,3]"});
  // These are x[-1, ..., ::-2] and x[None, :1, 1:].
  expect_tensor(
      _StridedSlice(x, ints({-1, 0, 0}), ints({0, 0, 0}), ints({1, 1, -2}), 4, 4, 2, 0, 1), {2, 2},
      {8, 6, 11, 9});
  expect_tensor(_StridedSlice(x, ints({0, 0, 1}), ints({0, 1, 0}), ints({1, 1, 1}), 0, 4, 0, 1, 0),
                {1, 1, 1, 3}, {3, 4, 5});
}

INGOT_OP_TEST("op/split") {
  const Var x = counting({2, 4});
  expect_tensor(_Split(x, {2}, 1)[1], {2, 2}, {2, 3, 6, 7});
  const std::vector<Var> parts = _Split(x, {1, 0, -1}, -1);
  expect(parts[0], {0, 4});
  expect_tensor(parts[1], {2, 0}, {});
  expect(parts[2], {1, 2, 3, 5, 6, 7});
  expect(call_multi("split", {counting({4}), ints({3, 1})}, {{"sections", 2}})[1], {3});
  expect(call_multi("split", {counting({7})}, {{"sections", 3}, {"uneven", 1}})[2], {6});
  expect_error([&] { _Split(x, {3}, 1); }, {"split", "float32[2,4]", "3 equal sections"});
  expect_error([&] { _Split(x, {3, 3}, 1); }, {"those sizes"});
  expect_error([&] { _Split(x, {0}); }, {"0 sections"});
}

Var padded(const char* mode, int64_t before, int64_t after) {
  return call("pad", {floats({1, 2, 3})}, {{"pads", {before, after}}, {"mode", mode}});
}

INGOT_OP_TEST("op/pad/modes") {
  expect(padded("constant", 2, 1), {0, 0, 1, 2, 3, 0});
  expect(padded("edge", 2, 1), {1, 1, 1, 2, 3, 3});
  expect(padded("reflect", 2, 1), {3, 2, 1, 2, 3, 2});
  expect(padded("symmetric", 2, 1), {2, 1, 1, 2, 3, 3});
  expect(padded("wrap", 2, 1), {2, 3, 1, 2, 3, 1});
  expect_error([] { padded("mirror", 1, 1); }, {"pad", "mirror", "reflect"});
}

INGOT_OP_TEST("op/pad/longer_than_the_input") {
  expect(padded("reflect", 5, 3), {2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2});
  expect(padded("symmetric", 4, 4), {3, 3, 2, 1, 1, 2, 3, 3, 2, 1, 1});
  expect(padded("wrap", 4, 0), {3, 1, 2, 3, 1, 2, 3});
  expect(call("pad", {floats({0}, {})}, {{"pads", {1, 1}}, {"value", 7}}), {7, 7});
  expect_error([] { _Pad(floats({0}, {}), ints({1, 1}), EDGE); }, {"no elements"});
}

INGOT_OP_TEST("op/pad/negative_amounts_crop") {
  expect(padded("constant", -1, 2), {2, 3, 0, 0});
  expect(padded("edge", 1, -2), {1, 1});
  expect(padded("constant", -4, 3), {0, 0});
  expect_error([] { padded("constant", -2, -2); }, {"pad", "-2"});
}

INGOT_OP_TEST("op/pad/several_axes") {
  const Var x = counting({2, 2});
  expect_tensor(call("pad", {x, ints({1, 0, 0, 1}), _Const(9.0f)}), {3, 3},
                {9, 9, 9, 0, 1, 9, 2, 3, 9});
  expect_tensor(_Pad(x, ints({1, 0, 0, 1}), REFLECT), {3, 3}, {2, 3, 2, 0, 1, 0, 2, 3, 2});
  expect_tensor(call("pad", {x, ints({1, 0}), nullptr, ints({-1})}), {2, 3}, {0, 0, 1, 0, 2, 3});
  expect_error([&] { call("pad", {x, ints({1, 1})}); }, {"pads", "4"});
}

INGOT_OP_TEST("op/gather/negative_indices") {
  for (const Var& x : {floats({10, 20, 30}), as_constant(floats({10, 20, 30}))}) {
    for (const Form& form : kForms) {
      for (const DType dtype : {DType::Int8, DType::Int32, DType::Int64}) {
        expect_identical(_Gather(x, form(dtype, {-1, -3, 1})), form({30, 10, 20}));
      }
    }
    expect_tensor(_Gather(x, _Scalar(-1)), {}, {30});
    expect_tensor(_Gather(x, tensor<int64_t>({}, {-1})), {}, {30});
  }
}

INGOT_OP_TEST("op/gather/index_out_of_range") {
  const Var x = floats({10, 20, 30});
  expect_error([&] { _Gather(x, ints({0, 3}))->readMap<float>(); }, {"3", "range"});
  expect_error([&] { _Gather(x, ints({-4}))->readMap<float>(); }, {"-4", "range"});
  expect_error([&] { _Gather(x, _Scalar(3)); }, {"gather", "range"});
  expect_error([&] { _Gather(x, _Scalar(UINT64_MAX))->readMap<float>(); }, {"range"});
  expect_error([&] { _Gather(x, x); }, {"indices is float32[3]"});
}

INGOT_OP_TEST("op/gather/along_an_axis") {
  const Var x = counting({2, 3, 2});
  expect_tensor(_GatherV2(x, tensor<int>({2, 1}, {2, 0}), _Scalar(1)), {2, 2, 1, 2},
                {4, 5, 0, 1, 10, 11, 6, 7});
  expect_tensor(_GatherV2(x, constant<int>({1, 1}, {1}), _Scalar(-1)), {2, 3, 1, 1},
                {1, 3, 5, 7, 9, 11});
  expect_tensor(_Gather(x, tensor<int>({0}, {})), {0, 3, 2}, {});
}

INGOT_OP_TEST("op/gather/elements") {
  const Var x = counting({3, 3});
  expect(_GatherElements(x, tensor<int>({2, 2}, {1, 2, -1, 0})), {3, 7, 6, 1});
  expect(_GatherElements(x, tensor<int>({2, 2}, {1, 2, -1, 0}), _Scalar(1)), {1, 2, 5, 3});
  expect_error([&] { _GatherElements(x, tensor<int>({1, 4}, {0})); }, {"int32[1,4]", "axis 1"});
}

INGOT_OP_TEST("op/gather/nd") {
  const Var x = counting({2, 2, 2});
  expect_tensor(_GatherND(x, tensor<int>({2, 2}, {0, 1, -1, 0})), {2, 2}, {2, 3, 4, 5});
  expect_tensor(_GatherND(x, ints({1, 1, 0})), {}, {6});
  expect_tensor(call("gather_nd", {x, tensor<int>({2, 1}, {1, 0})}, {{"batch_dims", 1}}), {2, 2},
                {2, 3, 4, 5});
  expect_error([&] { _GatherND(x, ints({0, 0, 0, 0})); }, {"int32[4]", "float32[2,2,2]"});
}

INGOT_OP_TEST("op/unravel_index") {
  expect_identical(_UnravelIndex(ints({22, 41, -5}), ints({7, 6})),
                   tensor<int>({2, 3}, {3, 6, 6, 4, 5, 1}));
  expect_identical(_UnravelIndex(_Scalar<uint8_t>(23), ints({2, 3, 4})), ints({1, 2, 3}));
  expect_shape(_UnravelIndex(ints({}), ints({7, 0})), {2, 0});
  expect_error([] { compute({_UnravelIndex(ints({42}), ints({7, 6}))}); }, {"index 42"});
}

}  // namespace
}  // namespace ingot::testing
