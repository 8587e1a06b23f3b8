#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

Var bitcast(const Var& x, DType dtype) { return call("bitcast", {x}, {{"dtype", dtype}}); }

INGOT_OP_TEST("op/bitcast") {
  for (const Form& form : kForms) {
    expect_identical(bitcast(form({1, -0.0f}), DType::Int32),
                     form(DType::Int32, {0x3f800000, INT32_MIN}));
    expect_identical(bitcast(form(DType::UInt16, {0x3c00, 0xfc00}), DType::Float16),
                     form(DType::Float16, {1, -kInf}));
    expect_identical(bitcast(form(DType::Int8, {-1, 5}), DType::UInt8),
                     form(DType::UInt8, {255, 5}));
  }
  expect(bitcast(ints({2}, DType::Float64), DType::UInt64), {uint64_t{1} << 62});
  // A signalling NaN keeps its bits.
  expect(bitcast(bitcast(ints({0x7c01}, DType::UInt16), DType::Float16), DType::Int16), {0x7c01});
  expect_error([] { bitcast(floats({1}), DType::Int64); }, {"bitcast", "float32[1]", "int64"});
}

}  // namespace
}  // namespace ingot::testing
