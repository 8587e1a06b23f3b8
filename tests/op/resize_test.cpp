#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

// Values that are not worked out in place come from ONNX Runtime.

Var squares() { return floats({0, 1, 4, 9, 16}); }

INGOT_OP_TEST("op/resize/by_scale_or_by_size") {
  for (const Form& form : kForms) {
    const Var x = form(DType::Float32, {1, 3}, {0, 3, 6});
    expect_close(call("resize", {x, nullptr, floats({1, 1.5})}, {{"mode", "linear"}}),
                 form(DType::Float32, {1, 4}, {0, 1.5, 3.5, 5.5}), 1e-6);
    expect_close(
        call("resize", {x, nullptr, floats({0}, {}), ints({4})}, {{"mode", "linear"}, {"axes", 1}}),
        form(DType::Float32, {1, 4}, {0, 1.875, 4.125, 6}), 1e-6);
  }
  expect_shape(call("resize", {counting({10})}, {{"scales", 0.7f}}), {7});
}

INGOT_OP_TEST("op/resize/coordinate_modes") {
  const auto linear = [](const char* mode, const Attribute& size) {
    return call("resize", {squares()}, {{"mode", "linear"}, {"coordinate_mode", mode}, size});
  };
  for (const char* mode : {"half_pixel", "pytorch_half_pixel"}) {
    expect(linear(mode, {"scales", 1.5}), {0, 0.5, 1.5, 3.5, 6.5, 10.1667, 14.8333}, 1e-5);
  }
  for (const char* mode : {"half_pixel_symmetric", "align_corners", "asymmetric"}) {
    expect(linear(mode, {"scales", 1.5}), {0, 0.666667, 2, 4, 7.33333, 11.3333, 16}, 1e-5);
  }
  expect(linear("align_corners", {"sizes", 3}), {0, 4, 16});
  expect(linear("asymmetric", {"sizes", 2}), {0, 6.5});
  expect(linear("tf_half_pixel_for_nn", {"sizes", 1}), {6.5});
  expect(linear("half_pixel", {"sizes", 1}), {4});
  expect(linear("pytorch_half_pixel", {"sizes", 1}), {0});
  expect(call("resize", {squares(), floats({0.25, 1.5}), nullptr, ints({4})},
              {{"mode", "linear"},
               {"coordinate_mode", "tf_crop_and_resize"},
               {"extrapolation_value", -1}}),
         {1, 7.33333, -1, -1}, 1e-5);
}

INGOT_OP_TEST("op/resize/nearest") {
  const auto doubled = [](const char* rounding) {
    return call("resize", {ints({0, 1, 4})},
                {{"scales", 2}, {"coordinate_mode", "asymmetric"}, {"nearest_mode", rounding}});
  };
  for (const char* rounding : {"round_prefer_floor", "floor", "simple"}) {
    expect(doubled(rounding), {0, 0, 1, 1, 4, 4});
  }
  for (const char* rounding : {"round_prefer_ceil", "ceil"})
    expect(doubled(rounding), {0, 1, 1, 4, 4, 4});
  expect(call("resize", {squares()}, {{"sizes", 3}}), {0, 4, 16});
  // Results 3 and 9 lie exactly between two inputs, though 9 / 1.2f falls short of 7.5.
  expect(call("resize", {counting({10})},
              {{"sizes", 12},
               {"coordinate_mode", "asymmetric"},
               {"nearest_mode", "round_prefer_ceil"}}),
         {0, 1, 2, 3, 3, 4, 5, 6, 7, 8, 8, 9});
  expect_tensor(call("resize", {counting({2, 5})}, {{"sizes", {4, 1}}}), {4, 1}, {2, 2, 7, 7});
}

INGOT_OP_TEST("op/resize/wide_filters") {
  expect(call("resize", {squares()}, {{"mode", "cubic"}, {"sizes", 7}}),
         {-0.0787175, 0.265307, 1.68222, 4, 7.04665, 12.4636, 16.551}, 1e-5);
  expect(call("resize", {squares()},
              {{"mode", "cubic"}, {"sizes", 7}, {"cubic_coeff_a", -0.5}, {"exclude_outside", 1}}),
         {-0.0582524, 0.360111, 1.65306, 4, 7.36735, 12.4155, 16.4078}, 1e-5);
  expect(call("resize", {squares()}, {{"mode", "linear"}, {"sizes", 2}, {"antialias", 1}}),
         {1.52, 10.48}, 1e-5);
}

INGOT_OP_TEST("op/resize/pictures") {
  const Var x = floats({2, 3}, {0, 1, 4, 9, 16, 25});
  const Attributes linear = {{"mode", "linear"}, {"sizes", {3, 4}}};
  expect(call("resize", {x}, linear),
         {0, 0.625, 2.125, 4, 4.5, 7, 10.75, 14.5, 9, 13.375, 19.375, 25}, 1e-6);
  expect(call("resize", {x}, {{"mode", "cubic"}, {"sizes", {3, 4}}}),
         {-0.815644, -0.747121, 0.643932, 2.35503, 4.21289, 6.39941, 11.1016, 14.9307, 9.24143,
          13.546, 21.5592, 27.5063},
         1e-5);
  expect_identical(call("resize", {_Cast<uint8_t>(x)}, linear),
                   tensor(DType::UInt8, {3, 4}, {0, 1, 2, 4, 4, 7, 11, 14, 9, 13, 19, 25}));
  const auto fitted = [&](const char* policy) {
    return call("resize", {x}, {{"sizes", {6, 6}}, {"keep_aspect_ratio_policy", policy}});
  };
  expect_shape(fitted("not_larger"), {4, 6});
  expect_shape(fitted("not_smaller"), {6, 9});
}

INGOT_OP_TEST("op/resize/empty_and_errors") {
  expect_tensor(call("resize", {counting({0, 2})}, {{"scales", {1, 2}}}), {0, 4}, {});
  expect_error([] { call("resize", {squares()}); }, {"resize", "scales or sizes"});
  expect_error([] { call("resize", {squares()}, {{"scales", {2, 2}}}); }, {"scales", "length 1"});
  expect_error([] { call("resize", {squares()}, {{"scales", 0}}); }, {"positive"});
  expect_error([] { call("resize", {squares()}, {{"scales", kNaN}}); }, {"scales", "nan"});
  expect_error([] { call("resize", {counting({0})}, {{"sizes", 2}}); }, {"float32[0]"});
}

}  // namespace
}  // namespace ingot::testing
