#include <algorithm>

#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

INGOT_OP_TEST("op/histogram") {
  for (const Form& form : kForms) {
    const int64_t n = form.repeats;
    expect(_Histogram(form({0, 1, 2, 3, 4, 2.5, -1, 5, 0.99, kNaN, kInf}), 4, 0, 4),
           {2 * n, n, 2 * n, 2 * n});
    expect(_Histogram(form(DType::UInt8, {0, 127, 128, 255}), 2, 0, 256), {2 * n, 2 * n});
  }
  expect_identical(_Histogram(counting({2, 2, 3}), 3, 0, 12, 1), floats({1, 2, 1}));
  expect_identical(call("histogram", {floats({})}, {{"bins", 2}, {"low", 0}, {"high", 1}}),
                   ints({0, 0}, DType::Int64));
  expect_error([] { _Histogram(floats({1}), 2, 3, 3); }, {"histogram", "no width"});
  expect_error([] { _Histogram(floats({1}), 2, 3, 1); }, {"histogram", "low is 3"});
}

INGOT_OP_TEST("op/random_uniform") {
  const auto drawn = [](int count, DType dtype, float low, float high, int seed) {
    return _RandomUnifom(ints({count}), dtype, low, high, seed);
  };
  // These are MNN 3.6.1's values.
  expect(drawn(4, DType::Float32, 2, 3, 1), {2.41702, 2.99718, 2.72032, 2.93256}, 1e-5);
  expect_identical(drawn(8, DType::Int32, 0, 10, 1), ints({4, 9, 7, 9, 0, 1, 3, 9}));
  check(values(drawn(4, DType::Float32, 0, 1, 2)) != values(drawn(4, DType::Float32, 0, 1, 3)),
        "the seed has no effect");
  // Each count has a standard deviation of 29.
  expect(_Histogram(drawn(6000, DType::Int8, -3, 3, 0), 6, -3, 3), std::vector(6, 1000), 0.15);
  expect_shape(drawn(0, DType::Float16, 0, 1, 0), {0});
}

}  // namespace
}  // namespace ingot::testing
