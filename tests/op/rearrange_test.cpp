#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

INGOT_OP_TEST("op/rearrange/center_crop_pad") {
  expect_tensor(call("center_crop_pad", {counting({5, 1})}, {{"shape", {2, 4}}}), {2, 4},
                {0, 1, 0, 0, 0, 2, 0, 0});
  expect(call("center_crop_pad", {counting({1, 3})}, {{"shape", 1}, {"axes", -1}}), {1});
}

INGOT_OP_TEST("op/rearrange/reverse_sequence") {
  const Var x = counting({3, 2});
  expect(call("reverse_sequence", {x, ints({3, 2})}), {4, 3, 2, 1, 0, 5});
  expect(call("reverse_sequence", {x, ints({0, 2, 1})}, {{"batch_axis", 0}, {"time_axis", 1}}),
         {0, 1, 3, 2, 4, 5});
  for (const int length : {4, -1}) {
    expect_error(
        [&] {
          values(call("reverse_sequence", {x, ints({length, 1})}));
        },
        {"not from 0 to 3"});
  }
}

// A transposed convolution whose filters each hold a single 1 lays the taps out in the same way.
INGOT_OP_TEST("op/rearrange/col2im") {
  expect(
      call("col2im", {floats({1, 2, 2}, {1, 2, 10, 20})}, {{"image_shape", 3}, {"block_shape", 2}}),
      {1, 12, 20});
  const Var ones =
      call("reshape", {call("eye_like", {floats({6, 6}, {0})})}, {{"shape", {6, 1, 3, 2}}});
  const Var blocks = random_tensor({2, 6, 4, 5});
  for (const int stride : {1, 2, 5}) {
    Attributes window = {{"strides", {stride, 2}}, {"dilations", {2, 3}}, {"pads", {1, 0, 2, 1}}};
    const Var image = call("conv_transpose", {blocks, ones}, window);
    window.emplace_back("image_shape", Shape{image->shape()[2], image->shape()[3]});
    window.emplace_back("block_shape", Shape{3, 2});
    expect_close(call("col2im", {call("reshape", {blocks}, {{"shape", {2, 6, 20}}})}, window),
                 image, 1e-6);
  }
  expect_error(
      [&] {
        call("col2im", {counting({1, 2, 2})}, {{"image_shape", 4}, {"block_shape", 2}});
      },
      {"holds [3] blocks"});
}

}  // namespace
}  // namespace ingot::testing
