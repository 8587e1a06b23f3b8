#include <algorithm>

#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

INGOT_OP_TEST("op/sort/special_values") {
  for (const DType dtype : {DType::Float16, DType::BFloat16, DType::Float32, DType::Float64}) {
    const Var x = ints({-kNaN, 0.0f, kInf, -1, -0.0f, kNaN, -kInf}, dtype);
    expect_identical(call("sort", {x}), ints({-kInf, -1, 0.0f, -0.0f, kInf, kNaN, kNaN}, dtype));
    expect(call("argsort", {x}), {6, 3, 1, 4, 2, 0, 5});
    expect(call("argsort", {x}, {{"descending", 1}}), {0, 5, 2, 1, 4, 3, 6});
  }
  expect(call("sort", {ints({UINT64_MAX, 0, UINT64_MAX - 1}, DType::UInt64)}),
         {0, UINT64_MAX - 1, UINT64_MAX});
  expect(call_multi("top_k", {ints({INT32_MAX, INT32_MAX, INT32_MAX})}, {{"k", 2}})[1], {0, 1});
  expect(call_multi("top_k", {ints({INT32_MIN, INT32_MIN, INT32_MIN})}, {{"k", 2}})[1], {0, 1});
}

INGOT_OP_TEST("op/sort/along_an_axis") {
  const Var x = floats({3, 2}, {3, 4, 1, 6, 2, 5});
  expect_tensor(call("sort", {x}, {{"axis", 0}}), {3, 2}, {1, 4, 2, 5, 3, 6});
  expect(call("sort", {as_constant(x)}, {{"descending", 1}}), {4, 3, 6, 1, 5, 2});
  const std::vector<Var> best = call_multi("top_k", {x, ints({2})}, {{"axis", 0}});
  expect_tensor(best[0], {2, 2}, {3, 6, 2, 5});
  expect_tensor(best[1], {2, 2}, {0, 1, 2, 2});
  expect_dtype(best[1], DType::Int64);
  expect_tensor(call_multi("top_k", {x}, {{"k", 0}})[0], {3, 0}, {});
  expect_tensor(call("sort", {counting({2, 0})}), {2, 0}, {});
  expect_tensor(call("argsort", {floats({}, {5})}), {}, {0});
  expect_error([&] { call_multi("top_k", {x}, {{"k", 3}}); }, {"top_k", "k is 3", "float32[3,2]"});
  expect_error([&] { call_multi("top_k", {x}); }, {"k is missing"});
}

// Compares each row's best with what the standard library's stable sort gives.
void expect_top_k(const Var& x, int64_t k, bool largest) {
  const std::vector<double> numbers = values(x);
  const int64_t length = x->shape().back();
  std::vector<int64_t> indices;
  std::vector<double> best;
  for (const double* row = numbers.data(); row != numbers.data() + numbers.size(); row += length) {
    std::vector<int64_t> order(length);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
      return largest ? row[a] > row[b] : row[a] < row[b];
    });
    order.resize(k);
    indices.insert(indices.end(), order.begin(), order.end());
    for (const int64_t index : order) best.push_back(row[index]);
  }
  const std::vector<Var> results = call_multi("top_k", {x}, {{"k", k}, {"largest", largest}});
  expect(results[1], indices);
  check(values(results[0]) == best, "the values are not those at the indices");
}

INGOT_OP_TEST("op/sort/top_k_meets_a_nan_late_or_early") {
  std::vector<float> row(200, 1);
  row[0] = row[150] = kNaN;
  row[170] = -1;
  const Var x = tensor<float>({200}, row);
  expect(call_multi("top_k", {x}, {{"k", 1}})[1], {0});
  expect(call_multi("top_k", {x}, {{"k", 3}})[1], {0, 150, 1});
  expect(call_multi("top_k", {x}, {{"k", 2}, {"largest", 0}})[1], {170, 1});
}

INGOT_TEST("op/sort/top_k_of_long_rows") {
  const Scope scope({.threads = 2});
  for (const int64_t k : {1, 7, 40, 41, 300, 1501}) {
    for (const bool largest : {false, true}) {
      for (const DType dtype : all_dtypes()) {
        expect_top_k(random_tensor({3, 1501}, dtype, k), k, largest);
      }
      // In a sorted row, either every element displaces another or none does.
      expect_top_k(counting({2, 1501}), k, largest);
    }
  }
}

}  // namespace
}  // namespace ingot::testing
