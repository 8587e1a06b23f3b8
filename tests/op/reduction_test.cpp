#include <cmath>

#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

Var along_rows(const char* op, const Var& x) { return call(op, {x}, {{"axes", -1}}); }

INGOT_OP_TEST("op/reduce/formulas") {
  const Var x = floats({2, 2}, {3, -4, 1, 2});
  expect(along_rows("reduce_sum", x), {-1, 3});
  expect(along_rows("reduce_prod", x), {-12, 2});
  expect(along_rows("reduce_mean", x), {-0.5, 1.5});
  expect(along_rows("reduce_min", x), {-4, 1});
  expect(along_rows("reduce_max", x), {3, 2});
  expect(along_rows("reduce_l1", x), {7, 3});
  expect(along_rows("reduce_l2", x), {5, std::sqrt(5.0)});
  expect(along_rows("reduce_sum_square", x), {25, 5});
  expect(along_rows("reduce_log_sum", x), {kNaN, std::log(3.0)});
  expect(along_rows("reduce_variance", x), {12.25, 0.25});
  expect(along_rows("reduce_log_sum_exp", floats({3, 2}, {1000, 1000, -kInf, -kInf, kInf, 0})),
         {1000 + std::log(2.0), -kInf, kInf});
  const Var conditions = tensor<int>({3, 2}, {0, 0, 0, 256, 1, -1});
  expect_identical(_ReduceAny(conditions, {1}), ints({0, 1, 1}));
  expect_identical(along_rows("reduce_all", conditions), ints({0, 0, 1}, DType::Bool));
}

INGOT_OP_TEST("op/reduce/every_choice_of_axes") {
  const Shape shape = {3, 5, 2, 67};
  const Var x = random_tensor(shape);
  const std::vector<double> data = values(x);
  const std::vector<Shape> indices = indices_of(shape);
  for (int mask = 1; mask < 16; ++mask) {
    Shape axes;
    Shape kept = shape;
    for (int axis = 0; axis < 4; ++axis) {
      if ((mask >> axis & 1) == 0) continue;
      axes.push_back(axis);
      kept[axis] = 1;
    }
    std::vector<double> sums(size_of(kept));
    for (size_t i = 0; i < data.size(); ++i) {
      int64_t target = 0;
      for (int axis = 0; axis < 4; ++axis)
        target = target * kept[axis] + indices[i][axis] % kept[axis];
      sums[target] += data[i];
    }
    expect_close(_ReduceSum(x, axes, true), tensor(DType::Float32, kept, to_scalars(sums)), 1e-5);
  }
}

INGOT_OP_TEST("op/reduce/no_axes_and_no_elements") {
  const Var x = counting({2, 2});
  expect_tensor(_ReduceSum(x), {}, {6});
  expect_tensor(_ReduceSumMutable(x, ints({0}), true), {1, 2}, {2, 4});
  expect(call("reduce_sum", {x}, {{"noop_with_empty_axes", 1}}), {0, 1, 2, 3});
  expect_tensor(_ReduceMean(floats({}, {3})), {}, {3});
  const Var empty = counting({2, 0});
  expect(_ReduceSum(empty, {1}), {0, 0});
  expect(_ReduceProd(empty, {1}), {1, 1});
  expect(_ReduceMax(empty, {1}), {-kInf, -kInf});
  expect(_ReduceMean(empty, {1}), {kNaN, kNaN});
  expect(_ReduceMin(_Cast<int8_t>(empty), {1}), {127, 127});
  expect(_ReduceSum(empty, {0}), {});
  expect_error([&] { _ReduceSum(x, {2}); }, {"reduce_sum", "axis 2"});
}

INGOT_OP_TEST("op/reduce/narrow_types") {
  const Var bytes = tensor(DType::UInt8, {300}, {200});
  expect(_ReduceSum(bytes), {300 * 200 % 256});
  expect(_ReduceMean(bytes), {200});
  expect(_ReduceMean(ints({-3, -4})), {-3});
  // A float16 sum would stall at 2048, and the second sum exceeds 65504.
  expect(_ReduceSum(tensor(DType::Float16, {4100}, {1})), {4100});
  expect(_ReduceMean(tensor(DType::Float16, {100}, {1000})), {1000});
}

INGOT_OP_TEST("op/reduce/passes_nan_on") {
  for (const Form& form : kForms) {
    const Var x = form(DType::Float32, {4, 3}, {kNaN, 1, 2, 1, kNaN, 2, 1, 2, kNaN, 1, 2, 3});
    expect_identical(_ReduceMax(x, {1}), form({kNaN, kNaN, kNaN, 3}));
    expect_identical(_ReduceMin(x, {1}), form({kNaN, kNaN, kNaN, 1}));
    expect_identical(_ReduceMax(_Transpose(x, {1, 0}), {0}), form({kNaN, kNaN, kNaN, 3}));
  }
  for (const int position : {0, 70, 130}) {
    const Var row = counting({131});
    row->writeMap<float>()[position] = kNaN;
    expect(_ReduceMax(row), {kNaN});
    expect(_ArgMin(row), {position});
  }
}

INGOT_OP_TEST("op/argmax/ties") {
  for (const Form& form : kForms) {
    for (const DType dtype : {DType::Float32, DType::Float16, DType::Int8, DType::UInt64}) {
      const Var x = form(dtype, {2, 4}, {1, 7, 7, 1, 5, 5, 0, 5});
      expect_identical(_ArgMax(x, 1), form(DType::Int32, {1, 0}));
      expect_identical(_ArgMin(x, -1), form(DType::Int32, {0, 2}));
      expect_identical(
          call("argmax", {x}, {{"axis", 1}, {"select_last_index", 1}, {"keepdims", 1}}),
          form(DType::Int64, {2, 1}, {2, 3}));
    }
  }
  expect(_ArgMax(floats({2, 2}, {-kInf, 1, -kInf, 2})), {0, 1});
  expect_error([] { _ArgMax(counting({0})); }, {"argmax", "empty"});
}

INGOT_OP_TEST("op/softmax/large_values") {
  for (const Form& form : kForms) {
    const Var x = form(DType::Float32, {3, 2}, {1000, 1001, -1000, -1000, 0, -kInf});
    expect_close(_Softmax(x), form(DType::Float32, {3, 2}, {0.268941, 0.731059, 0.5, 0.5, 1, 0}),
                 1e-6);
    expect_close(
        call("log_softmax", {x}),
        form(DType::Float32, {3, 2}, {-1.313262, -0.313262, -0.693147, -0.693147, 0, -kInf}), 1e-6);
  }
}

INGOT_OP_TEST("op/softmax/axes") {
  const Var x = _Log(floats({1, 2, 2}, {1, 2, 3, 4}));
  expect(_Softmax(x, 1), {0.25, 1.0 / 3, 0.75, 2.0 / 3}, 1e-6);
  expect_tensor(call("softmax", {x}, {{"axis", 1}, {"flatten", 1}}), {1, 2, 2},
                {0.1, 0.2, 0.3, 0.4}, 1e-6);
  expect(call("hardmax", {floats({2, 2}, {3, 3, 1, 2})}), {1, 0, 0, 1});
  expect_tensor(_Softmax(floats({}, {5})), {}, {1});
  expect_tensor(_Softmax(counting({2, 0})), {2, 0}, {});
  expect(_Softmax(tensor(DType::Float16, {4096}, {30000})), std::vector(4096, 0x1p-12));
}

INGOT_OP_TEST("op/layer_norm/large_mean") {
  for (const Form& form : kForms) {
    expect_close(_LayerNorm(form(DType::Float32, {1, 4}, {10000, 10001, 10002, 10003}), {-1}),
                 form(DType::Float32, {1, 4}, {-1.341635, -0.447212, 0.447212, 1.341635}), 1e-6);
  }
}

INGOT_OP_TEST("op/layer_norm/parameters") {
  // Each row has mean 2 or 20 and deviation 1 or 10.
  const Var x = floats({2, 2}, {1, 3, 30, 10});
  expect(_LayerNorm(x, floats({2, 3}), floats({10, 20}), -1, 0), {8, 23, 12, 17}, 1e-6);
  expect(_LayerNorm(x, {0}, 0, {2, 3}), {-2, -2, 3, 3}, 1e-6);
  expect(_LayerNorm(floats({2, 2}, {0, 2, 2, 0}), {0, 1}, 0, {1, 2, 3, 4}), {-1, 2, 3, -4}, 1e-6);
  const std::vector<Var> statistics = call_multi("layer_norm_stats", {x}, {{"epsilon", 0}});
  expect_tensor(statistics[0], {2, 1}, {2, 20});
  expect(statistics[1], {1, 0.1});
  expect(call("rms_norm", {floats({1, 7}), floats({5, 10})}, {{"epsilon", 0}}), {1, 14}, 1e-6);
  expect(_LayerNorm(tensor(DType::Float16, {2}, {-1000, 1000}), {0}), {-1, 1});
  expect_error([&] { _LayerNorm(x, floats({1, 2, 3}), nullptr); }, {"scale is float32[3]"});
  expect_error([&] { _LayerNorm(x, nullptr, ints({1, 2})); }, {"bias is int32[2]"});
}

INGOT_OP_TEST("op/normalize/by_channel") {
  const Var x = floats({1, 2, 2}, {1, 3, 30, 10});
  const Var scale = floats({2, 3});
  const Var bias = floats({10, 20});
  const std::vector<Var> inputs = {x, scale, bias, floats({1, 10}), floats({3, 24})};
  expect(call("batch_norm", inputs, {{"epsilon", 1}}), {10, 12, 32, 20}, 1e-6);
  expect(call("batch_norm", inputs, {{"epsilon", 1}, {"axis", -1}}), {10, 15.8, 39, 20}, 1e-6);
  expect(call("instance_norm", {x, scale, bias}, {{"epsilon", 0}}), {8, 12, 23, 17}, 1e-6);
  expect(call("group_norm", {floats({1, 2, 2}, {0, 0, 4, 4}), scale, bias},
              {{"groups", 1}, {"epsilon", 0}}),
         {8, 8, 23, 23}, 1e-6);
  expect_error([&] { call("instance_norm", {x, floats({1})}); }, {"scale", "2 channels"});
  expect_error([&] { call("group_norm", {x}, {{"groups", 3}}); }, {"3 groups"});
}

INGOT_OP_TEST("op/normalize/by_norm") {
  const Var x = floats({2, 2}, {3, -4, 0, 0});
  expect(call("lp_normalize", {x}), {0.6, -0.8, 0, 0});
  expect(call("lp_normalize", {x}, {{"p", 1}}), {3.0 / 7, -4.0 / 7, 0, 0});
  // An even window reaches forwards, so the sums of squares are 5, 13 and 9.
  expect(call("lrn", {floats({1, 3, 1, 1}, {1, 2, 3})}, {{"size", 2}, {"alpha", 2}, {"beta", 0.5}}),
         {1 / std::sqrt(6.0), 2 / std::sqrt(14.0), 3 / std::sqrt(10.0)}, 1e-6);
}

INGOT_OP_TEST("op/reduce/log_sum_exp_keeps_tiny_terms") {
  expect_close(call("reduce_log_sum_exp", {floats({-30, 0, -30})}),
               floats(Shape{}, {2 * std::exp(-30.0)}), 1e-6);
}

INGOT_OP_TEST("op/normalization/mean_variance_norm") {
  // The variance of the first row is too large for its type.
  const Var x = tensor(DType::Float16, {2, 2}, {-1000, 3000, 5, 5});
  expect(call("mean_variance_norm", {x}, {{"axes", 1}}), {-1, 1, 0, 0});
  expect(call("mean_variance_norm", {floats({1, 3})}, {{"epsilon", 1}}), {-0.5, 0.5});
}

}  // namespace
}  // namespace ingot::testing
