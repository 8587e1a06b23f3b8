#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

INGOT_OP_TEST("op/sampling/grid_sample") {
  const Var line = floats({1, 1, 4}, {10, 20, 40, 80});
  // These are the pixels -1.5, -0.5, 0.75 and 4.25.
  const Var grid = floats({1, 4, 1}, {-1.5, -1, -0.375, 1.375});
  const auto sampled = [&](const Attributes& how) {
    return call("grid_sample", {line, grid}, how);
  };
  expect(sampled({}), {0, 5, 17.5, 0});
  expect(sampled({{"padding_mode", "border"}}), {10, 10, 17.5, 80});
  expect(sampled({{"padding_mode", "reflection"}}), {15, 10, 17.5, 70});
  expect(sampled({{"mode", "nearest"}}), {0, 10, 20, 0});
  // Half way, the cubic's weights are -3/32, 19/32, 19/32 and -3/32.
  expect(call("grid_sample", {line, floats({1, 1, 1}, {0})}, {{"mode", "cubic"}}), {870. / 32});

  // The grid lists x first. What lies outside is 0, even beside an infinity.
  const Var picture = floats({1, 1, 2, 2}, {1, 2, 3, kInf});
  expect(call("grid_sample", {picture, floats({1, 1, 3, 2}, {1, -1, 9, 9, -kInf, 0})},
              {{"align_corners", 1}, {"mode", "nearest"}}),
         {2, 0, 0});
  expect(call("grid_sample", {picture, floats({1, 1, 2, 2}, {9, 9, kInf, 1})}), {0, 0});
  expect_error([&] { call("grid_sample", {picture, grid}); }, {"grid", "rank 4"});
}

INGOT_OP_TEST("op/sampling/affine_grid") {
  const Var theta = floats({1, 2, 3}, {2, 0, 10, 1, 1, 0});
  expect_tensor(call("affine_grid", {theta}, {{"size", {1, 3, 1, 2}}}), {1, 1, 2, 2},
                {9, -0.5, 11, 0.5});
  const Var x = random_tensor({1, 3, 5, 7});
  for (const int align : {0, 1}) {
    const Var same = call("affine_grid", {floats({1, 2, 3}, {1, 0, 0, 0, 1, 0})},
                          {{"size", x->shape()}, {"align_corners", align}});
    expect_close(call("grid_sample", {x, same}, {{"align_corners", align}}), x, 1e-5);
  }
}

INGOT_OP_TEST("op/sampling/deform_conv") {
  expect(call("deform_conv", {floats({1, 1, 3}, {2, 4, 8}), floats({1, 1, 2}, {1, 10}),
                              floats({1, 2, 2}, {0.5, -1, 0, 0.5}), floats({100}),
                              floats({1, 2, 2}, {1, 1, 1, 0.5})}),
         {143, 122});
  const Var x = random_tensor({2, 4, 6, 7});
  const Var weight = random_tensor({6, 2, 3, 2}, DType::Float32, 1);
  Attributes window = {{"strides", {2, 1}}, {"pads", 1}, {"dilations", {1, 2}}, {"groups", 2}};
  const Var plain = call("conv", {x, weight}, window);
  window.emplace_back("offset_groups", 2);
  expect_close(call("deform_conv", {x, weight, floats({2, 24, 3, 7}, {0})}, window), plain, 1e-5);
}

INGOT_OP_TEST("op/sampling/roi_align") {
  // The pixels rise linearly, so a bin's mean is the value at its centre.
  const Var x = counting({2, 1, 4, 4});
  const Var box = floats({1, 4}, {2, 2, 6, 6});
  const Attributes halves = {{"output_width", 2}, {"spatial_scale", 0.5}};
  expect_tensor(call("roi_align", {x, box, ints({1})}, halves), {1, 1, 1, 2}, {23, 24});
  expect(call("roi_align", {x, floats({1, 4}, {1, 1, 1, 1}), ints({0})},
              {{"coordinate_mode", "output_half_pixel"}, {"mode", "max"}}),
         {2.5});
  expect(call("roi_align", {x, floats({1, 4}, {9, 9, 12, 12}), ints({0})}), {0});
  expect_error([&] { values(call("roi_align", {x, box, ints({2})})); }, {"picture 2"});
  expect_error(
      [&] {
        values(call("roi_align", {x, floats({1, 4}, {0, 0, 1e30, kNaN}), ints({0})}));
      },
      {"too many samples"});
}

INGOT_OP_TEST("op/sampling/max_roi_pool") {
  const Var rois = floats({2, 5}, {0, 0, 0, 2, 1, 0, 3, 3, 6, 3});
  expect_tensor(call("max_roi_pool", {counting({1, 2, 4, 4}), rois}, {{"pooled_shape", {1, 2}}}),
                {2, 2, 1, 2}, {5, 6, 21, 22, 15, 0, 31, 0});
}

INGOT_OP_TEST("op/sampling/max_pool_indices_and_unpool") {
  const Var x = floats({1, 2, 2, 3}, {1, 7, 2, 7, 3, 9, -kInf, -kInf, 0, -kInf, -kInf, kNaN});
  Attributes window = {{"kernel_shape", 2}, {"strides", 2}, {"ceil_mode", 1}};
  const Var indices = call("max_pool_indices", {x}, window);
  expect_identical(indices, tensor<int64_t>({1, 2, 1, 2}, {1, 5, 6, 11}));
  window.emplace_back("storage_order", 1);
  expect(call("max_pool_indices", {x}, window), {2, 5, 6, 11});

  const Var pooled = floats({1, 2, 1, 2}, {1, 2, 3, 4});
  expect(call("max_unpool", {pooled, indices}, {{"output_shape", x->shape()}}),
         {0, 1, 0, 0, 0, 2, 3, 0, 0, 0, 0, 4});
  expect_shape(call("max_unpool", {pooled, indices}, {{"kernel_shape", 2}, {"strides", 2}}),
               {1, 2, 2, 4});
  expect_error(
      [&] {
        values(call("max_unpool", {pooled, indices}, {{"kernel_shape", 1}}));
      },
      {"index 5", "out of range"});
}

}  // namespace
}  // namespace ingot::testing
