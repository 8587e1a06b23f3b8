#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

Var scattered(const Var& x, const Var& indices, const Var& updates, const char* reduction) {
  return call("scatter_elements", {x, indices, updates}, {{"reduction", reduction}});
}

INGOT_OP_TEST("op/scatter/elements") {
  const Var x = floats({3, 3}, {0});
  const Var updates = floats({2, 2}, {1, 2, 3, 4});
  const Var indices = tensor<int>({2, 2}, {1, 0, -1, 2});
  expect_tensor(call("scatter_elements", {x, indices, updates}), {3, 3},
                {0, 2, 0, 1, 0, 0, 3, 4, 0});
  expect(call("scatter_elements", {x, as_constant(indices), updates}, {{"axis", -1}}),
         {2, 1, 0, 0, 0, 4, 0, 0, 0});
  expect(scattered(floats({1, 2}), ints({}), floats({0}, {}), "add"), {1, 2});
}

INGOT_OP_TEST("op/scatter/reductions") {
  const Var indices = ints({0, 2, 0}, DType::Int64);
  for (const DType dtype : all_dtypes()) {
    if (dtype == DType::Bool) continue;
    const Var x = ints({4, 5, 6}, dtype);
    const Var updates = ints({9, 8, 2}, dtype);
    expect_dtype(scattered(x, indices, updates, "mean"), dtype);
    expect(scattered(x, indices, updates, "none"), {2, 5, 8});
    expect(scattered(x, indices, updates, "add"), {15, 5, 14});
    expect(scattered(x, indices, updates, "mul"), {72, 5, 48});
    expect(scattered(x, indices, updates, "max"), {9, 5, 8});
    expect(scattered(x, indices, updates, "min"), {2, 5, 6});
    expect(scattered(x, indices, updates, "mean"), {5, 5, 7});
  }
  const Var flags = ints({1, 0, 0}, DType::Bool);
  expect(scattered(flags, indices, ints({1, 1, 0}, DType::Bool), "add"), {1, 0, 1});
  expect(scattered(flags, indices, ints({1, 1, 0}, DType::Bool), "mul"), {0, 0, 0});
}

INGOT_OP_TEST("op/scatter/extreme_values") {
  const Var twice = ints({0, 0});
  const auto folded = [&](DType dtype, Scalar old, Scalar a, Scalar b, const char* reduction) {
    return scattered(ints({old}, dtype), twice, ints({a, b}, dtype), reduction);
  };
  expect(folded(DType::Float32, 1, kNaN, 2, "max"), {kNaN});
  expect(folded(DType::Float32, kNaN, 1, 2, "min"), {kNaN});
  expect(folded(DType::Float16, 2048, 1, 1, "add"), {2050});
  expect(folded(DType::Int8, 100, 100, 0, "add"), {-56});
  expect(folded(DType::UInt32, 1, UINT32_MAX, 2, "max"), {UINT32_MAX});
  expect(folded(DType::UInt64, 3, UINT64_MAX, 2, "min"), {2});
  expect(folded(DType::Int32, -1, 0, 0, "mean"), {-1});
  expect(folded(DType::Int64, INT64_MAX, INT64_MAX, INT64_MAX - 1, "mean"), {INT64_MAX - 1});
  expect(folded(DType::Float32, 3e38f, 3e38f, 3e38f, "mean"), {3e38f});
}

INGOT_OP_TEST("op/scatter/nd") {
  const Var x = counting({3, 2});
  expect_tensor(call("scatter_nd", {x, tensor<int>({2, 1}, {-1, 0}), floats({2, 2}, {6, 7, 8, 9})}),
                {3, 2}, {8, 9, 2, 3, 6, 7});
  expect(call("scatter_nd", {x, ints({1, -1}), floats({}, {9})}), {0, 1, 2, 9, 4, 5});
  expect(call("scatter_nd", {x, constant<int>({2, 1}, {1, 1}), floats({2, 2}, {1, 3, 6, 9})},
              {{"reduction", "mean"}}),
         {0, 1, 3, 5, 4, 5});
  // Each index of length 0 addresses the whole tensor.
  expect(call("scatter_nd", {x, tensor<int>({2, 0}, {}), floats({2, 3, 2}, {10})},
              {{"reduction", "add"}}),
         {20, 21, 22, 23, 24, 25});
}

INGOT_OP_TEST("op/scatter/errors") {
  const Var x = floats({1, 2, 3});
  const auto run = [&](const Var& indices) { values(scattered(x, indices, floats({1}), "none")); };
  expect_error([&] { run(ints({3})); }, {"index 3", "range"});
  expect_error([&] { run(ints({-4})); }, {"index -4", "range"});
  expect_error([&] { run(ints({UINT64_MAX}, DType::UInt64)); }, {"range"});
  expect_error([&] { run(ints({0, 1})); }, {"scatter_elements", "int32[2]", "float32[1]"});
  expect_error([&] { scattered(x, ints({0}), ints({1}), "none"); }, {"updates is int32[1]"});
  expect_error([&] { scattered(x, ints({0}), floats({1}), "sum"); }, {"sum", "add"});
  expect_error([&] { scattered(counting({0}), ints({0}), floats({1}), "none"); }, {"range"});
  expect_error([&] { call("scatter_nd", {x, ints({0, 0}), x}); }, {"cannot index float32[3]"});
  expect_error([&] { call("scatter_nd", {x, ints({0}), x}); }, {"scatter_nd", "shape []"});
  expect_error([&] { values(call("scatter_nd", {x, ints({7}), floats({}, {1})})); }, {"index 7"});
  expect(scattered(x, ints({2}), floats({9}), "none"), {1, 2, 9});
}

}  // namespace
}  // namespace ingot::testing
