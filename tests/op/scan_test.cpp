#include <cmath>

#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

INGOT_OP_TEST("op/scan/directions") {
  for (const DType dtype : all_dtypes()) {
    if (dtype == DType::Bool) continue;
    const Var x = ints({2, 3, 4}, dtype);
    expect_dtype(call("cumsum", {x}), dtype);
    expect(call("cumsum", {x}), {2, 5, 9});
    expect(call("cumsum", {x}, {{"exclusive", 1}}), {0, 2, 5});
    expect(call("cumsum", {x}, {{"reverse", 1}}), {9, 7, 4});
    expect(call("cumsum", {x}, {{"exclusive", 1}, {"reverse", 1}}), {7, 4, 0});
    expect(call("cumprod", {x}), {2, 6, 24});
    expect(call("cumprod", {x}, {{"exclusive", 1}, {"reverse", 1}}), {12, 4, 1});
  }
  expect(call("cumsum", {ints({0, 1, 1, 0}, DType::Bool)}), {0, 1, 1, 1});
  expect(call("cumprod", {ints({1, 1, 0, 1}, DType::Bool)}), {1, 1, 0, 0});
}

INGOT_OP_TEST("op/scan/along_an_axis") {
  const Var x = counting({2, 3, 2});
  expect_tensor(call("cumsum", {x, _Scalar(1)}), {2, 3, 2},
                {0, 1, 2, 4, 6, 9, 6, 7, 14, 16, 24, 27});
  expect(call("cumsum", {as_constant(x)}, {{"axis", -2}, {"exclusive", 1}, {"reverse", 1}}),
         {6, 8, 4, 5, 0, 0, 18, 20, 10, 11, 0, 0});
  expect(call("cumsum", {x}, {{"axis", -1}}), {0, 1, 2, 5, 4, 9, 6, 13, 8, 17, 10, 21});
  expect_tensor(call("cumsum", {floats({}, {7})}), {}, {7});
  expect_tensor(call("cumprod", {counting({0, 2})}), {0, 2}, {});
  expect_error([&] { call("cumsum", {x}, {{"axis", 3}}); }, {"cumsum", "axis 3"});
}

INGOT_OP_TEST("op/scan/wraps_integers_and_widens_halves") {
  expect(call("cumsum", {ints({100, 100, -1}, DType::Int8)}), {100, -56, -57});
  expect(call("cumsum", {ints({INT64_MAX, 1}, DType::Int64)}), {INT64_MAX, INT64_MIN});
  expect(call("cumsum", {ints({2048, 1, 1, 1, 1}, DType::Float16)}),
         {2048, 2048, 2050, 2052, 2052});
  expect_identical(call("cumsum", {floats({-0.0f, kInf, -kInf})}), floats({-0.0f, kInf, kNaN}));
}

INGOT_OP_TEST("op/scan/log_cumsum_exp") {
  const double ln2 = std::log(2.0);
  const auto scanned = [](const Var& x) { return call("log_cumsum_exp", {x}); };
  expect(scanned(floats({-kInf, -kInf, 0, 0, 1000, 1000})),
         {-kInf, -kInf, 0, ln2, 1000, 1000 + ln2});
  expect(scanned(floats({kInf, kInf, 1, kNaN, kInf})), {kInf, kInf, kInf, kNaN, kNaN});
  expect(call("log_cumsum_exp", {floats({0, 1, 0})}, {{"exclusive", 1}, {"reverse", 1}}),
         {std::log1p(std::exp(1.0)), 0, -kInf});
  expect_error([&] { scanned(ints({1})); }, {"log_cumsum_exp", "float"});
}

INGOT_TEST("op/scan/on_several_threads") {
  const Scope scope({.threads = 3});
  const Shape shape{5, 300, 211};
  for (const int axis : {0, 1, 2}) {
    std::vector<int> expected;
    for (const Shape& index : indices_of(shape)) expected.push_back(index[axis] + 1);
    expect(call("cumsum", {tensor(DType::Int32, shape, {1})}, {{"axis", axis}}), expected);
  }
}

}  // namespace
}  // namespace ingot::testing
