#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

INGOT_OP_TEST("op/det") {
  for (const DType dtype :
       {DType::Int8, DType::Int64, DType::Float16, DType::Float32, DType::Float64}) {
    const Var batch = tensor(dtype, {3, 2, 2}, {1, 2, 3, 4, 0, 1, 1, 0, 0, 5, 0, 7});
    expect_tensor(call("det", {batch}), {3}, {-2, -1, 0}, 1e-6);
    const Var det = call("det", {tensor(dtype, {3, 3}, {2, -3, 1, 2, 0, -1, 1, 4, 5})});
    expect_tensor(det, {}, {49}, 1e-6);
    expect_dtype(det, dtype);
  }
  expect(call("det", {floats({3, 3}, {1e30, 0, 0, 0, 1e30, 0, 0, 0, 1e-30})}), {1e30}, 1e-6);
  expect(call("det", {floats({2, 2}, {1, 2, kNaN, 4})}), {kNaN});
  expect_tensor(call("det", {counting({2, 0, 0})}), {2}, {1, 1});
  expect_error([] { call("det", {counting({2, 3})}); }, {"det", "float32[2,3]", "square"});
}

}  // namespace
}  // namespace ingot::testing
