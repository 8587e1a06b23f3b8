#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

INGOT_OP_TEST("op/blocks/space_to_batch_by_its_definition") {
  const Var x = counting({2, 3, 4, 7}) + 1;
  const Var y = _SpaceToBatchND(x, ints({2, 3}), tensor<int>({2, 2}, {1, 1, 2, 0}));
  const Shape shape = {12, 3, 3, 3};
  std::vector<int64_t> expected;
  for (const Shape& at : indices_of(shape)) {
    const int64_t row = at[2] * 2 + at[0] / 6 - 1;
    const int64_t column = at[3] * 3 + at[0] / 2 % 3 - 2;
    const bool is_inside = row >= 0 && row < 4 && column >= 0;
    expected.push_back(is_inside ? ((at[0] % 2 * 3 + at[1]) * 4 + row) * 7 + column + 1 : 0);
  }
  expect_shape(y, shape);
  expect(y, expected);
  expect_identical(_BatchToSpaceND(y, ints({2, 3}), ints({1, 1, 2, 0})), x);
  expect_identical(
      _Convert(_SpaceToBatchND(_Convert(x, NHWC), ints({2, 3}), ints({1, 1, 2, 0})), NCHW), y);
}

INGOT_OP_TEST("op/blocks/one_axis_and_errors") {
  const Var line = counting({1, 4, 2}, NHWC);
  expect_tensor(_SpaceToBatchND(line, ints({2}), nullptr), {2, 2, 2}, {0, 1, 4, 5, 2, 3, 6, 7});
  expect_shape(_BatchToSpaceND(counting({0, 1, 2}), ints({3}), nullptr), {0, 1, 6});
  expect_error([&] { _SpaceToBatchND(line, ints({3}), nullptr); }, {"multiple of 3"});
  expect_error([&] { _SpaceToBatchND(line, ints({0}), nullptr); }, {"block_shape", "positive"});
  expect_error([&] { _BatchToSpaceND(line, ints({2}), nullptr); }, {"batch", "[2]"});
  expect_error([&] { _BatchToSpaceND(line, ints({1}), ints({3, 2})); }, {"crop 5"});
}

INGOT_OP_TEST("op/blocks/im2col_times_weights_is_a_convolution") {
  const Var x = random_tensor({2, 3, 9, 21});
  const Var weight = random_tensor({4, 3, 2, 3}, DType::Float32, 1);
  const Attributes window = {
      {"kernel_shape", {2, 3}}, {"strides", {2, 1}}, {"dilations", {1, 2}}, {"pads", {1, 0, 0, 3}}};
  expect_close(_MatMul(_Reshape(weight, {4, -1}), call("im2col", {x}, window)),
               _Reshape(call("conv", {x, weight}, window), {2, 4, -1}), 1e-5);
}

INGOT_OP_TEST("op/crop/to_the_extents_of_another") {
  const Var x = counting({1, 2, 3, 4});
  const Var like = _Input({1, 1, 2, 2});
  expect_tensor(_Crop(x, like, 2, {1}), {1, 2, 2, 2}, {5, 6, 9, 10, 17, 18, 21, 22});
  expect_tensor(_Crop(x, like, 1, {1, 0, 2}), {1, 1, 2, 2}, {14, 15, 18, 19});
  expect_error([&] { _Crop(x, like, 2, {2}); }, {"crop", "axis 2"});
}

// The pictures are planes, which linear interpolation follows exactly.
INGOT_OP_TEST("op/crop/and_resize") {
  const Var x = counting({2, 3, 5, 1});
  for (const Form& form : kForms) {
    const Var boxes =
        form(DType::Float32, {3, 4}, {0, 0, 1, 1, 0.75, 0.125, 0.25, 1.125, kNaN, 0, 1, 1});
    const auto cropped = [&](const Var& pictures, InterpolationMethod method) {
      return _CropAndResize(pictures, boxes, form(DType::Int32, {1, 0, 0}), ints({2, 3}), method,
                            -1);
    };
    const auto crops = [&](std::vector<Scalar> values) {
      values.resize(18, -1);
      return form(DType::Float32, {3, 2, 3, 1}, values);
    };
    const Var linear = crops({15, 17, 19, 25, 27, 29, 8, 10, -1, 3, 5, -1});
    expect_identical(cropped(x, BILINEAR), linear);
    expect_identical(cropped(_Cast<uint8_t>(x), BILINEAR), linear);
    expect_identical(cropped(x, NEAREST), crops({15, 17, 19, 25, 27, 29, 11, 13, -1, 6, 8, -1}));
  }
  const Var whole = floats({1, 4}, {0, 0, 1, 1});
  expect(_CropAndResize(x, whole, ints({0}), ints({1, 1}), BILINEAR), {7});
  expect_shape(_CropAndResize(x, floats({0, 4}, {}), ints({}), ints({2, 2}), BILINEAR),
               {0, 2, 2, 1});
  expect_error(
      [&] {
        compute({_CropAndResize(x, whole, ints({2}), ints({1, 1}), BILINEAR)});
      },
      {"index 2"});
}

}  // namespace
}  // namespace ingot::testing
