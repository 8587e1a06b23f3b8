#include <algorithm>
#include <cmath>

#include "tests/cpu/as_reference.h"
#include "tests/cpu/draws.h"

// Products of bytes, written as plain formulas. Every set must give the reference's integers.
namespace ingot::testing {
namespace {

Var to(const Var& x, DType dtype) { return call("cast", {x}, {{"dtype", dtype}}); }

// A model's scalars are literals, which the passes can see, and so are those of an op of one's own.
[[maybe_unused]] const bool registered = [] {
  register_op({"test.centre", "x", "zero"},
              [](const std::vector<Var>& in, const AttributeValues& given) {
                return std::vector{to(in[0], DType::Int32) - given.integer("zero")};
              });
  register_op({"test.requantize", "sums bias? scale?", "zero low dtype"},
              [](const std::vector<Var>& in, const AttributeValues& given) {
                const Var real = to(in[1] ? in[0] + in[1] : in[0], DType::Float32);
                const Var shifted =
                    call("round", {in[2] ? real * in[2] : real * 0.0007}) + given.integer("zero");
                return std::vector{
                    to(call("maximum", {shifted, scalar_like(shifted, given.integer("low"))}),
                       given.dtype("dtype"))};
              });
  return true;
}();

// With no zero point, a literal one, or one that is a tensor.
Var centred(Draws& draws, const Shape& shape, bool is_constant) {
  const DType dtype = draws.byte_type();
  const Var x = draws.bytes(shape, dtype, is_constant);
  const int64_t form = draws.from(0, 3);
  if (form == 0) return to(x, DType::Int32) - to(draws.bytes({}, dtype, is_constant), DType::Int32);
  if (form == 1 || (is_constant && form == 2)) return to(x, DType::Int32);
  return call("test.centre", {x},
              {{"zero", draws.from(0, 255) - (dtype == DType::Int8 ? 128 : 0)}});
}

// `sums` has its channels last.
Var finished(Draws& draws, const Var& sums) {
  if (draws.from(0, 4) == 0) return sums;
  const Shape channels{sums->shape().back()};
  const Var bias = draws.from(0, 3) > 0
                       ? as_constant(to(draws.bytes(channels, DType::Int16, false), DType::Int32))
                       : nullptr;
  const Var scale = draws.from(0, 1) > 0 ? as_constant(random_tensor(channels) * 0.002) : nullptr;
  const DType dtype = draws.byte_type();
  const Var y =
      call("test.requantize", {sums, bias, scale},
           {{"zero", draws.from(-20, 90)}, {"low", draws.from(-200, 10)}, {"dtype", dtype}});
  return draws.from(0, 2) > 0 ? y : y + draws.bytes(sums->shape(), dtype, false);
}

INGOT_TEST("cpu/integer/convolutions") {
  for (uint64_t seed = 0; seed < 120; ++seed) {
    expect_as_reference(
        [&] {
          Draws draws(seed);
          const int64_t kind = draws.from(0, 3);
          const int64_t groups = kind == 0 ? draws.from(2, 40) : kind == 1 ? draws.from(2, 3) : 1;
          const int64_t depth = kind == 0 ? 1 : draws.from(1, 21);
          const int64_t filters = groups * (kind == 0 ? 1 : draws.from(1, 70 / groups));
          Var x = centred(draws,
                          {draws.from(1, 2), draws.from(9, 14), draws.from(9, 20), groups * depth},
                          false);
          if (draws.from(0, 3) == 0)
            x = _Transpose(centred(draws, {1, groups * depth, 10, 11}, false), {0, 2, 3, 1});
          const Var w = centred(draws, {filters, depth, draws.from(1, 3), draws.from(1, 5)},
                                draws.from(0, 3) > 0);
          return finished(draws, call("conv", {x, w},
                                      {{"layout", "NHWC"},
                                       {"groups", groups},
                                       {"strides", draws.from(1, 2)},
                                       {"dilations", draws.from(0, 3) == 0 ? 2 : 1},
                                       {"pads", draws.from(0, 2)}}));
        },
        0);
  }
}

// The windows that sets with dot products take as bytes, with pictures smaller than their padding.
INGOT_TEST("cpu/integer/square_depthwise_windows") {
  for (uint64_t seed = 0; seed < 150; ++seed) {
    expect_as_reference(
        [&] {
          Draws draws(seed);
          const int64_t channels = draws.from(2, 50);
          const int64_t side = draws.from(0, 2) == 0 ? 5 : 3;
          const int64_t dilation = draws.from(0, 2) == 0 ? draws.from(2, 5) : 1;
          const int64_t pad = draws.from(0, side * dilation);
          const int64_t least = std::max<int64_t>((side - 1) * dilation + 1 - 2 * pad, 1);
          const Shape shape{draws.from(1, 2), least + draws.from(0, 4), least + draws.from(0, 20),
                            channels};
          const Var x = centred(draws, shape, false);
          const Var w = centred(draws, {channels, 1, side, side}, draws.from(0, 3) > 0);
          return finished(draws, call("conv", {x, w},
                                      {{"layout", "NHWC"},
                                       {"groups", channels},
                                       {"strides", Shape{draws.from(1, 3), draws.from(1, 2)}},
                                       {"dilations", dilation},
                                       {"pads", pad}}));
        },
        0);
  }
}

INGOT_TEST("cpu/integer/matrix_products") {
  for (uint64_t seed = 0; seed < 80; ++seed) {
    expect_as_reference(
        [&] {
          Draws draws(seed);
          const int64_t depth = draws.from(1, seed % 4 == 0 ? 700 : 20);
          const int64_t columns = draws.from(1, 130);
          const bool is_transposed = draws.from(0, 1) == 0;
          const Var a = centred(draws, {2, draws.from(1, 30), depth}, false);
          const Var b = centred(
              draws,
              {draws.from(1, 2), is_transposed ? columns : depth, is_transposed ? depth : columns},
              draws.from(0, 1) > 0);
          return finished(draws, _MatMul(a, b, false, is_transposed));
        },
        0);
  }
}

INGOT_TEST("cpu/integer/pools") {
  for (const DType dtype : {DType::Int8, DType::UInt8}) {
    for (const int64_t channels : {3, 21}) {
      expect_as_reference(
          [&] {
            return call("max_pool", {random_tensor({2, 13, 17, channels}, dtype)},
                        {{"layout", "NHWC"}, {"kernel_shape", 3}, {"strides", 2}, {"pads", 1}});
          },
          0);
    }
  }
}

INGOT_OP_TEST("cpu/integer/a_scale_that_is_not_finite") {
  const Var sums = _MatMul(to(tensor<int8_t>({2, 1}, {0, 3}), DType::Int32),
                           to(as_constant(tensor<int8_t>({1, 16}, {1})), DType::Int32));
  const Var y =
      call("test.requantize", {sums, nullptr, as_constant(tensor<float>({16}, {INFINITY}))},
           {{"zero", 5}, {"low", -128}, {"dtype", "int8"}});
  std::vector<int> expected(32, 127);
  std::fill_n(expected.begin(), 16, 0);
  expect(y, expected);
}

INGOT_TEST("cpu/integer/a_function_of_bytes_is_a_table") {
  for (const DType dtype : {DType::Int8, DType::UInt8}) {
    const auto build = [&] {
      const Var x =
          to(_Transpose(random_tensor({67, 131}, dtype), {1, 0}), DType::Float32) * 0.03 - 1;
      return to(x * _Sigmoid(x) * 30, dtype);
    };
    expect_as_reference(build, 0);
    const Plan plan = explain({build()});
    check(plan.kernels.size() == 1 && plan.kernels[0].kind == "copy",
          "one look-up, with no arithmetic");
  }
}

}  // namespace
}  // namespace ingot::testing
