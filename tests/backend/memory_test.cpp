#include <malloc.h>

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "tests/formats/onnx_builder.h"
#include "tests/op/operands.h"

// Plans are cached, shared and bounded, and hold memory no longer than they must.
namespace ingot::testing {
namespace {

using onnx_builder::kFloat;
using onnx_builder::Model;

int64_t bytes_in_use() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
}

int64_t growth_during(const std::function<void()>& action) {
  const int64_t before = bytes_in_use();
  if (before == 0) skip("a sanitizer has replaced the allocator that this measures");
  action();
  return bytes_in_use() - before;
}

void expect_growth_below(int64_t limit, const std::function<void()>& action,
                         Location location = Location::here()) {
  const int64_t growth = growth_during(action);
  check(growth < limit, "memory grew by " + std::to_string(growth) + " bytes", location);
}

Module dense_layer(int64_t side) {
  return Model(17)
      .input("x", kFloat, {"n", std::to_string(side)})
      .weight(onnx_builder::floats("w", {side, side}, std::vector<float>(side * side, 1.0F)))
      .node("MatMul", {"x", "w"}, {"y"})
      .output("y")
      .load();
}

void run_at_length(const Module& net, int64_t rows) {
  const int64_t side = net.inputs()[0].shape[1];
  const Var x = make_input({rows, side}, DType::Float32);
  std::fill_n(x->writeMap<float>(), rows * side, 2.0F);
  const Var y = net({x})[0];
  check(y->readMap<float>()[rows * side - 1] == 2.0F * static_cast<float>(side),
        "the product is right");
}

INGOT_OP_TEST("backend/plans/graphs_that_differ_only_in_constants") {
  for (const Form& form : kForms) {
    const Var x = form(DType::Float32, {1, 2}, {2, 3});
    for (const float weight : {1.0F, 5.0F}) {
      expect(_MatMul(x, constant<float>({2, 1}, {weight, 1}) * 2),
             std::vector(form.repeats, 4 * weight + 6));
    }
    expect_close(_Pow(x, _Scalar(2.0F)), form(DType::Float32, {1, 2}, {4, 9}), 1e-6);
    expect_close(_Pow(x, _Scalar(3.0F)), form(DType::Float32, {1, 2}, {8, 27}), 1e-6);
    expect_close(_Pow(x, _Scalar(4.0F)), form(DType::Float32, {1, 2}, {16, 81}), 1e-6);
  }
}

INGOT_TEST("backend/memory/shapes_share_one_packed_copy") {
  constexpr int64_t kSide = 768;
  constexpr int64_t kWeightBytes = kSide * kSide * sizeof(float);
  Module net = dense_layer(kSide);
  run_at_length(net, 100);
  expect_growth_below(kWeightBytes / 2, [&] {
    for (int64_t rows = 1; rows < 100; ++rows) run_at_length(net, rows);
  });
  // The packed weights, which have replaced the file's, go with the module.
  expect_growth_below(-kWeightBytes + 65536, [&] { net = dense_layer(1); });
}

INGOT_TEST("backend/memory/levels_off_over_input_lengths") {
  const Module net = dense_layer(1);
  const auto run_lengths = [&](int64_t first, int64_t end) {
    for (int64_t rows = first; rows < end; ++rows) run_at_length(net, rows);
  };
  expect_growth_below(4 << 20, [&] { run_lengths(1, 10000); });
  expect_growth_below(1 << 20, [&] { run_lengths(10000, 20001); });
}

INGOT_TEST("backend/memory/levels_off_over_expressions") {
  const Var x = tensor<float>({12}, {3.0F});
  expect_growth_below(1 << 20, [&] {
    for (int round = 0; round < 100000; ++round) {
      const Var y = x * static_cast<float>(round) + 1;
      if (y->readMap<float>()[11] != 3.0F * static_cast<float>(round) + 1)
        check(false, "a wrong value");
    }
  });
}

INGOT_TEST("backend/memory/a_running_total_stays_flat") {
  const Var x = make_input({1000}, DType::Float64);
  Var state = constant<double>({1000}, {0.0});
  expect_growth_below(1 << 20, [&] {
    for (int round = 1; round <= 5000; ++round) {
      std::fill_n(x->writeMap<double>(), 1000, round);
      state = state + x;
      state.fix(Var::CONSTANT);
    }
    // Without `fix`, history goes once nothing can write its inputs.
    for (int round = 0; round < 5000; ++round) {
      const Var step = make_input({1000}, DType::Float64);
      std::fill_n(step->writeMap<double>(), 1000, 1.0);
      state = state + step;
      state->readMap<double>();
    }
  });
  expect(_ReduceMin(state, {0}), {5000 * 5001 / 2 + 5000});
}

}  // namespace
}  // namespace ingot::testing
