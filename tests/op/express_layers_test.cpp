#include <algorithm>
#include <cmath>

#include "tests/op/operands.h"

// The values are those of MNN 3.6.1's C++ functions, or follow by arithmetic. Most of these calls
// have no counterpart in its Python module, which tests/express/ compares against.
namespace ingot::testing {
namespace {

INGOT_OP_TEST("op/express/gated_and_scanned") {
  expect(_MulSilu(floats({1, 2, -3}), floats({2, -1, 0.5})), {1.76159, -0.53788, -0.93369}, 1e-5);
  expect(_Silu(floats({2})), {1.76159}, 1e-5);
  expect(_Hardswish(floats({-4, -1, 1, 4})), {0, -0.33333, 0.66667, 4}, 1e-5);
  expect(_CumSum(counting({2, 3}), 1, true, true), {3, 2, 0, 9, 5, 0});
  expect(_CumProd(counting({2, 3}) + 1, -1), {1, 2, 6, 4, 20, 120});
  expect(_Reverse(counting({2, 3}), _Scalar(1)), {2, 1, 0, 5, 4, 3});
  expect(_ReverseSequence(counting({2, 3}), ints({2, 3}), 0, 1), {1, 0, 2, 5, 4, 3});
}

INGOT_OP_TEST("op/express/axes_that_change") {
  const Var x = counting({2, 3});
  const Var axes = ints({0});
  const std::vector<Var> folds = {_ReduceSumMutable(x, axes), _ReduceMeanMutable(x, axes),
                                  _ReduceMaxMutable(x, axes), _ReduceMinMutable(x, axes),
                                  _ReduceProdMutable(x, axes)};
  const Var flags = _Greater(x, _Const(1.0f));
  const Var tests = _Concat({_ReduceAnyMutable(flags, axes), _ReduceAllMutable(flags, axes)}, 0);
  expect(_Concat(folds, 0), {3, 5, 7, 1.5, 2.5, 3.5, 3, 4, 5, 0, 1, 2, 0, 4, 10});
  expect_identical(tests, ints({1, 1, 1, 0, 0, 1}));
  *axes->writeMap<int>() = 1;
  expect(_Concat(folds, 0), {3, 12, 1, 4, 2, 5, 0, 3, 0, 60});
  expect(tests, {1, 1, 0, 1});
  expect(_Permute(x, {1, 0}), {0, 3, 1, 4, 2, 5});
}

INGOT_OP_TEST("op/express/built_before_the_shapes_are_known") {
  const Var boxes = _Input({-1, 4});
  const Var scores = _Input({-1});
  const Var kept = _Nms(boxes, scores, 3, 0.5f);
  const Var positive = _Where(scores - 1);
  const Var picture = _Input({1, 1, -1, -1});
  const Var columns = _Im2Col(picture, {2, 1}, {1, 1}, {0, 0}, {1, 1});
  const Var folded =
      _Col2Im(columns, _Gather(_Shape(picture), _Range(_Scalar(2), _Scalar(4), _Scalar(1))), {2, 1},
              {1, 1}, {0, 0}, {1, 1});

  boxes->input(floats({2, 4}, {0, 0, 1, 1, 0, 0, 1, 1}));
  scores->input(floats({1, 2}));
  expect(kept, {1, -1});
  expect(positive, {1});
  boxes->input(floats({0, 4}, {}));
  scores->input(floats({}));
  expect_shape(kept, {0});
  expect_shape(positive, {0, 1});
  picture->input(counting({1, 1, 2, 3}));
  expect_tensor(folded, {1, 1, 2, 3}, {0, 2, 2, 3, 8, 5});
}

INGOT_OP_TEST("op/express/selection") {
  const std::vector<Var> best = _TopKV2(floats({2, 4}, {1, 5, 3, 6, 4, 2, 9, 0}), _Scalar(2));
  expect_tensor(best[0], {2, 2}, {6, 5, 9, 4});
  expect_identical(best[1], tensor<int>({2, 2}, {3, 1, 2, 0}));
  expect_identical(_Sort(floats({3, 1, 2}), -1, true), ints({1, 2, 0}));
  expect_identical(_Where(floats({2, 3}, {1, 0, -2, 0, 3, 0.5})),
                   tensor<int>({3, 2}, {0, 0, 1, 1, 1, 2}));
  expect_shape(_Where(tensor<bool>({2, 2}, {false})), {0, 2});
  expect(_SetDiff1D(ints({1, 2, 2, 3}), ints({3})), {1, 2, 2});
  expect(_GatherElements(counting({2, 2}), tensor<int>({1, 2}, {1, 0})), {2, 1});
}

INGOT_OP_TEST("op/express/scatters") {
  const Var x = counting({5}) + 10;
  const Var rows = tensor<int>({3, 1}, {1, 1, 3});
  const Var updates = floats({2, 3, 30});
  expect(_ScatterNd(rows, updates, ints({5})), {0, 3, 0, 30, 0});
  expect(_ScatterNd(rows, updates, ints({5}), 0), {0, 5, 0, 30, 0});
  expect(_ScatterNd(rows, updates, ints({5}), x, 1), {10, 6, 12, -17, 14});
  expect(_ScatterNd(rows, updates, ints({5}), x, 2), {10, 66, 12, 390, 14});
  expect(_ScatterElements(x, ints({1, 1, 3}), updates), {10, 3, 12, 30, 14});
  // MNN ignores the updates for a minimum or a maximum.
  expect(_ScatterElements(x, ints({1, 1, 3}), updates, 8), {10, 2, 12, 13, 14});
  expect(_ScatterElements(x, ints({1, 1, 3}), updates, 9), {10, 11, 12, 30, 14});
  expect_error([&] { _ScatterNd(rows, updates, ints({5}), 3); }, {"scatter_nd", "reduction is 3"});

  const Var axis = ints({1});
  const Var y =
      _ScatterElements(counting({2, 2}), tensor<int>({1, 1}, {1}), floats({1, 1}, {9}), axis);
  expect(y, {0, 9, 2, 3});
  *axis->writeMap<int>() = 0;
  expect(y, {0, 1, 9, 3});
}

INGOT_OP_TEST("op/express/strided_slice_write") {
  const auto written = [](const Var& starts, const Var& ends, const Var& steps, const Var& value) {
    return _StridedSliceWrite(counting({3, 4}), starts, ends, steps, value, 0, 0, 0, 0, 0);
  };
  expect(written(ints({0, 3}), ints({3, 0}), ints({2, -2}), counting({2, 2}) + 100),
         {0, 101, 2, 100, 4, 5, 6, 7, 8, 103, 10, 102});
  expect(written(ints({0, 0}), ints({3, 4}), ints({2, 2}), floats({100, 200})),
         {100, 1, 200, 3, 4, 5, 6, 7, 100, 9, 200, 11});
  expect_identical(written(ints({2}), ints({1}), ints({1}), _Const(7.0f)), counting({3, 4}));
  expect_error(
      [&] {
        written(ints({0}), ints({1}), ints({1}), floats({1, 2, 3}));
      },
      {"strided_slice_update", "float32[3]", "[1,4]"});
}

INGOT_OP_TEST("op/express/columns") {
  const Ints ones = {1, 1};
  expect_tensor(_Im2Col(counting({2, 2, 2, 3}), {2, 1}, ones, {0, 0}, ones), {4, 8},
                {0, 1, 3, 4,  12, 13, 15, 16, 1, 2, 4,  5,  13, 14, 16, 17,
                 6, 7, 9, 10, 18, 19, 21, 22, 7, 8, 10, 11, 19, 20, 22, 23});
  const Var x = counting({1, 1, 2, 3}) + 1;
  for (const Var& picture : {x, _Convert(x, NHWC)}) {
    expect(_Im2Col(picture, {2, 2}, ones, {1, 0}, {2, 1}), {0, 2, 1, 3, 0, 5, 4, 6});
  }
  expect_tensor(_Col2Im(counting({4, 4}), ints({2, 3}), {2, 1}, ones, {0, 0}, ones), {1, 2, 2, 3},
                {0, 5, 5, 2, 9, 7, 8, 21, 13, 10, 25, 15});
  // MNN miscounts dilated windows.
  expect(_Col2Im(counting({1, 2, 6}), ints({3, 3}), {2, 1}, {2, 1}, {1, 0}, {1, 2}),
         {1, 8, 7, 0, 0, 0, 4, 14, 10});
}

INGOT_OP_TEST("op/express/inner_product") {
  const std::vector<float> weight = {1, 2, 3, 4, 5, 6};
  expect_tensor(_InnerProduct(weight, {10, 20}, counting({1, 3}), {1, 2}), {1, 2}, {18, 37});
  // By arithmetic, since MNN takes only one row.
  expect_tensor(_InnerProduct(weight, {}, counting({2, 3, 1, 1}), {2, 2}), {2, 2}, {8, 17, 26, 62});
}

INGOT_OP_TEST("op/express/normalize_and_cosine") {
  const Var x = counting({1, 2, 1, 2});
  for (const Var& picture : {x, _Convert(x, NHWC)}) {
    expect(_Convert(_Normalize(picture, 0, 0, 0.5f, {1, 2}), NCHW), {0, 0.30861, 1.88562, 1.85164},
           1e-5);
    expect(_Convert(_Normalize(picture, 1, 1, 2, {2}), NCHW), {0, 0.5, 1, 1.5}, 1e-6);
  }
  const Var rows = counting({2, 3});
  expect_tensor(_CosineSimilarity(rows, rows - 3, _Scalar(1)), {2}, {-0.47809, 0.88544}, 1e-5);
  expect(_CosineSimilarity(rows * 0, rows, _Scalar(0)), {0, 0, 0});
}

INGOT_OP_TEST("op/express/grid_sample") {
  const Var x = counting({1, 2, 2, 2});
  const Var grid = floats({1, 1, 2, 2}, {0, 0, -0.5, 0.9});
  expect_tensor(_GridSample(x, grid), {1, 2, 1, 2}, {1.5, 1.2, 5.5, 3.6}, 1e-6);
  expect(_GridSample(_Convert(x, NHWC), grid), {1.5, 5.5, 1.2, 3.6}, 1e-6);
  expect(_GridSample(x, floats({1, 1, 4, 2}, {0, 0, -0.5, 1.9, 1, 1, -1, -1}), NEAREST),
         {3, 0, 0, 0, 7, 0, 0, 4});
  expect(
      _GridSample(x, floats({1, 1, 1, 2}, {-1.5, 1.9}), BILINEAR, GRID_SAMPLE_PADDING_BORDER, true),
      {2, 6});
}

INGOT_OP_TEST("op/express/change_input_format") {
  const Var x = _Input({1, 2, 1, 3}, NCHW);
  const Var y = x + 1;
  check(_ChangeInputFormat(x, NC4HW4) == x, "the order was already right");
  const Var last = _ChangeInputFormat(x, NHWC);
  expect_shape(last, {1, 1, 3, 2});
  std::iota(last->writeMap<float>(), last->writeMap<float>() + 6, 0.0f);
  expect_tensor(y, {1, 2, 1, 3}, {1, 3, 5, 2, 4, 6});
}

INGOT_OP_TEST("op/express/suppression") {
  const Var boxes = floats({4, 4}, {0, 0, 1, 1, 0, 0.1, 1, 1.1, 0, 10, 1, 11, 0, 0.9, 1, 1.9});
  const Var scores = floats({0.9, 0.75, -0.95, 0.1});
  expect_identical(_Nms(boxes, scores, 4), ints({0, 2, -1, -1}));
  expect(_Nms(boxes, scores, INT32_MAX, 0.5f), {0, 3, 2, -1});
  expect(_Nms(boxes, scores, 3, 0.5f, 0.2f), {0, -1, -1});
}

INGOT_OP_TEST("op/express/detection_post_process") {
  const Var encoded = floats({1, 4, 4}, {0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 1, -1, 0, 0, 0, 0});
  const Var scores = floats({1, 4, 3}, {0, 0.9, 0.8, 0, 0.75, 0.72, 0, 0.3, 0.95, 0.9, 0.1, 0.05});
  const Var anchors =
      floats({4, 4}, {0.5, 0.5, 1, 1, 0.5, 0.5, 1, 1, 0.5, 10.5, 1, 2, 0.5, 20, 1, 1});
  const auto detect = [&](int classes_per_box) {
    return _DetectionPostProcess(encoded, scores, anchors, 2, 3, classes_per_box, 100, 0.2f, 0.5f,
                                 false, {10, 10, 5, 5});
  };
  const std::vector<Var> found = detect(1);
  expect_tensor(found[0], {1, 3, 4}, {-0.0107, 9.68127, 1.2107, 11.31873, 0, 0, 1, 1, 0, 0, 0, 0},
                1e-5);
  expect_tensor(found[1], {1, 3}, {1, 0, 0});
  expect_tensor(found[2], {1, 3}, {0.95, 0.9, 0});
  expect_tensor(found[3], {1}, {2});
  // MNN leaves gaps between these.
  const std::vector<Var> two_each = detect(2);
  expect_shape(two_each[0], {1, 6, 4});
  expect(two_each[1], {1, 0, 0, 1, 0, 0});
  expect(two_each[2], {0.95, 0.3, 0.9, 0.8, 0, 0});
  expect(two_each[3], {4});
}

INGOT_OP_TEST("op/express/regions") {
  const Var x = counting({2, 1, 4, 5});
  const Var regions = floats({2, 5}, {1, 0, 0, 3, 2, 0, 2, 2, 8, 8});
  const Var first = floats({1, 5, 1, 1}, {1, 0, 0, 3, 2});
  expect_tensor(_ROIPooling(x, first, 2, 2, 1), {1, 1, 2, 2}, {26, 28, 31, 33});
  expect(_ROIAlign(x, first, 2, 2, 1, 0, true, AVEPOOL), {20.3125, 21.75, 25.3125, 26.75});
  expect(_ROIAlign(x - 30, regions, 2, 2, 1, 0, true, MAXPOOL),
         {-9.375, -7.875, -4.375, -2.875, -11, 0, 0, 0});
  expect_error([&] { _ROIPooling(x, first, 2, 2, 1, true, x); }, {"training"});
}

}  // namespace
}  // namespace ingot::testing
