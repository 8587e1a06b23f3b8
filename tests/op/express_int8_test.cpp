#include "ingot/express_int8.h"

#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

INGOT_OP_TEST("op/express/int8_conversions") {
  const std::vector<float> numbers{0.25F, -0.25F, 1.5F, 100};
  const Var scales = constant<float>({2}, {2, 3});
  const Var q = _FloatToInt8(tensor<float>({1, 2, 1, 2}, numbers), scales, -100, 100, 3);
  expect_identical(q, tensor<int8_t>({1, 2, 1, 2}, {4, 2, 8, 100}));
  expect(_Int8ToFloat(q, scales, 3), {2, -2, 15, 291});
  const Var last = _FloatToInt8(tensor<float>({1, 2, 1, 2}, numbers, NHWC), scales, -127, 127);
  expect(last, {1, -1, 3, 127});
  expect(_Int8ToFloat(last, scales), {2, -3, 6, 381});
  expect_tensor(_FloatToInt8(floats({}, {-90}), _Const(2.0f), -127, 127), {}, {-127});
  expect_error([&] { _FloatToInt8(floats({1}), nullptr, -127, 127); }, {"scales"});
}

// The sums of the two filters are {5, 8} and {-1, -1}, or with a zero point of 1 {2, 5} and the
// same.
INGOT_OP_TEST("op/express/int8_conv") {
  const Var x = tensor<int8_t>({1, 1, 1, 3}, {1, 2, 3});
  const std::vector<int8_t> weight{1, 2, 1, -1};
  const std::vector<int> bias{3, -9};
  const Ints channels{1, 2};
  const Ints kernel{2, 1};
  const Ints ones{1, 1};
  expect_identical(
      _Conv(weight, bias, {0.25F, 2}, x, channels, kernel, VALID, ones, ones, 1, {0, 0}, false),
      tensor<int8_t>({1, 2, 1, 2}, {2, 3, -20, -20}));
  // The last window overhangs, and sees the zero point there: its sums are 2 and 2.
  expect(_Conv(weight, bias, {2, 2}, x, channels, kernel, SAME, ones, ones, 1, {0, 0}, true, 1, -4,
               -127, 10, false),
         {6, 10, 6, -4, -4, -4});
  expect(_Conv(weight, std::vector{1.0F, -2.0F}, {0.5F, 1}, x, channels, kernel, VALID, ones, ones,
               1, {0, 0}, false, 2, 0.5F, 1, 7, -127, 127, 127, false),
         {13, 19, -1, -1});
  // These are the bytes of 1 and -2.
  const std::vector<int8_t> halves{0, 0x3C, 0, -0x40};
  expect(_Conv(halves, {0.5F}, counting({1, 1, 1, 3}), {1, 1}, kernel), {-1.5, -2.5});
  expect_error([&] { _Conv(halves, {}, x, channels, kernel); }, {"2 values", "[2,1,1,2]"});
}

INGOT_OP_TEST("op/express/int8_eltwise") {
  const Var x = tensor<int8_t>({1, 2, 1, 2}, {10, -100, 4, 7});
  const Var y = tensor<int8_t>({1, 2, 1, 2}, {3, -50, -2, 1});
  const auto combine = [&](EltwiseInt8* function) {
    return function(x, y, {}, {}, {}, {1, 0.5F}, {}, {}, {}, {2, 4}, {}, {}, {}, {1, 2});
  };
  expect_identical(combine(_EltwiseSumInt8), tensor<int8_t>({1, 2, 1, 2}, {16, -127, -12, 15}));
  expect(combine(_EltwiseSubInt8), {4, 0, 20, -1});
  expect(combine(_EltwiseProdInt8), {60, 127, -32, 28});
  expect(combine(_EltwiseMaxInt8), {10, -100, 4, 8});
}

}  // namespace
}  // namespace ingot::testing
