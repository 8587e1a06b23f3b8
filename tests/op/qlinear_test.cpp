#include <algorithm>
#include <cmath>
#include <string>

#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

constexpr DType::Kind kByteTypes[] = {DType::Int8, DType::UInt8};

/// A scale for the tensor, or one for each index along `axis`, and a zero point that is counted
/// from the middle of the type's range.
struct Code {
  Var scale() const { return constant<float>({std::ssize(scales)}, scales); }
  Var zero_point() const {
    return as_constant(ints({shift + (dtype == DType::UInt8 ? 128 : 0)}, dtype));
  }

  DType dtype;
  std::vector<float> scales;
  int shift = 0;
  int axis = 0;
};

struct Operand {
  Operand(const Shape& shape, Code encoding, uint64_t seed = 0)
      : code(std::move(encoding)), bytes(random_tensor(shape, code.dtype, seed)) {}

  Var real() const {
    return call("dequantize", {bytes, code.scale(), code.zero_point()},
                {{"axis", code.axis}, {"dtype", "float64"}});
  }

  Code code;
  Var bytes;
};

// Holds `qlinear_OP` to the float op in `float64`: each integer is the nearest, unless the real
// value is within `slack` steps of a tie. It must also be the reference evaluator's integer.
void expect_twin(const std::string& op, const std::vector<Operand>& operands, const Code& result,
                 const Attributes& attributes = {}, double slack = 0.01) {
  std::vector<Var> reals;
  std::vector<Var> inputs;
  for (const Operand& x : operands) {
    reals.push_back(x.real());
    inputs.insert(inputs.end(), {x.bytes, x.code.scale(), x.code.zero_point()});
  }
  inputs.insert(inputs.end(), {result.scale(), result.zero_point()});
  const Var y = call("qlinear_" + op, inputs, attributes);
  const Var real = call(op, reals, attributes);
  expect_shape(y, real->shape());
  expect_dtype(y, result.dtype);

  const std::vector<double> actual = values(y);
  const std::vector<double> exact = values(real);
  const double zero = values(result.zero_point())[0];
  const double lowest = result.dtype == DType::UInt8 ? 0 : -128;
  double worst = 0;
  for (size_t i = 0; i < exact.size(); ++i) {
    const double steps = std::clamp(exact[i] / result.scales[0] + zero, lowest, lowest + 255);
    worst = std::max(worst, std::abs(actual[i] - steps));
  }
  check(worst <= 0.5 + slack, op + " is off by " + std::to_string(worst) + " steps");
  const Scope scope({.device = "reference"});
  expect_identical(y, call("qlinear_" + op, inputs, attributes));
}

INGOT_OP_TEST("op/qlinear/conv") {
  for (const DType dtype : kByteTypes) {
    const Code result{dtype, {0.9F}, -7};
    const std::vector<float> scales{0.01F, 0.02F, 0.013F, 0.004F, 0.03F, 0.007F};
    for (const int groups : {1, 2, 6}) {
      Operand weight({6, 6 / groups, 3, 3}, {DType::Int8, scales}, 1);
      weight.bytes = as_constant(weight.bytes);
      expect_twin("conv", {{{2, 6, 7, 9}, {dtype, {0.03F}, 11}}, weight}, result,
                  {{"groups", groups}, {"pads", {1, 0, 2, 1}}, {"strides", {1, 2}}});
    }
    expect_twin(
        "conv", {{{1, 7, 9, 5}, {dtype, {0.03F}, -128}}, {{6, 3, 2, 5}, {dtype, scales, 5}, 1}},
        result, {{"layout", "NHWC"}, {"weight_layout", "OHWI"}, {"auto_pad", "SAME_UPPER"}});
  }
}

INGOT_OP_TEST("op/qlinear/conv_transpose") {
  for (const int groups : {1, 2}) {
    expect_twin("conv_transpose",
                {{{1, 4, 5, 6}, {DType::UInt8, {0.03F}, 11}},
                 {{4, 3, 3, 4}, {DType::Int8, {0.01F, 0.02F, 0.013F}, 0, 1}, 1}},
                {DType::UInt8, {0.3F}, 3}, {{"strides", 2}, {"pads", 1}, {"groups", groups}});
  }
}

INGOT_OP_TEST("op/qlinear/matmul") {
  for (const DType dtype : kByteTypes) {
    const Operand a({2, 5, 37}, {dtype, {0.03F}, 11});
    expect_twin("matmul", {a, {{2, 37, 19}, {dtype, {0.02F}, -9}, 1}}, {dtype, {0.5F}, 2});
    expect_twin("matmul", {a, {{3, 37}, {DType::Int8, {0.01F, 0.02F, 0.03F}}, 1}},
                {dtype, {0.5F}, 2}, {{"transpose_b", true}});
  }
}

INGOT_OP_TEST("op/qlinear/bias_bounds_and_real_results") {
  const auto product = [](const Var& y_scale, const Var& bias, const Attributes& bounds = {}) {
    return call("qlinear_matmul",
                {tensor<int8_t>({1, 2}, {1, 2}), floats({0.5}), Var(),
                 tensor<int8_t>({2, 3}, {2, 20, -20, 1, 10, -10}), floats({2}), Var(), y_scale,
                 Var(), bias},
                bounds);
  };
  expect_identical(product(floats({2}), ints({1, 2, 3})), tensor<int8_t>({1, 3}, {2, 21, -18}));
  expect(product(floats({2}), floats({1.5}), {{"min", -5}, {"max", 9}}), {3, 9, -5});
  expect(product(Var(), floats({0.25})), {4.25, 40.25, -39.75});
  expect_error([&] { product(Var(), Var(), {{"min", 0}}); }, {"need a y_scale"});
}

INGOT_OP_TEST("op/qlinear/binary") {
  for (const DType dtype : kByteTypes) {
    const Operand a({37, 67}, {dtype, {0.0317F}, 11});
    const Operand b({67}, {dtype, {0.0529F}, -20}, 1);
    for (const char* op : {"add", "subtract"}) {
      expect_twin(op, {a, b}, {dtype, {0.061F}, 4});
      // Here the operands nearly cancel, or else the result saturates.
      expect_twin(op, {a, b}, {dtype, {0.0002F}});
    }
    expect_twin("multiply", {a, b}, {dtype, {0.2F}, 4});
    expect_twin("squared_difference", {a, b}, {dtype, {0.4F}, -128});
    expect_twin("add", {{{}, a.code}, {{}, b.code, 1}}, {dtype, {0.1F}});
    expect_twin("add", {{{0, 67}, a.code}, b}, {dtype, {0.1F}});
  }
  const Var one = floats({1});
  expect_error(
      [&] {
        call("qlinear_add", {ints({1}), one, Var(), ints({1}), one, Var(), one});
      },
      {"a is int32[1]", "int8 or uint8"});
}

INGOT_OP_TEST("op/qlinear/pools_and_reductions") {
  for (const DType dtype : kByteTypes) {
    const Operand x({2, 11, 9, 10}, {dtype, {0.0317F}, 11});
    const Code result{dtype, {0.013F}, -3};
    for (const char* layout : {"NCHW", "NHWC"}) {
      for (const bool counts_padding : {false, true}) {
        expect_twin("average_pool", {x}, result,
                    {{"kernel_shape", {3, 2}},
                     {"strides", 2},
                     {"pads", 1},
                     {"ceil_mode", 1},
                     {"layout", layout},
                     {"count_include_pad", counts_padding}});
      }
      expect_twin("global_average_pool", {x}, result, {{"layout", layout}});
    }
    expect_twin("reduce_mean", {x}, result, {{"axes", {1, -1}}, {"keepdims", 1}});
    expect_twin("reduce_sum", {x}, {dtype, {0.2F}}, {{"axes", 2}});
    expect_twin("reduce_sum", {{{3, 0}, x.code}}, result, {{"axes", 1}});
  }
}

INGOT_OP_TEST("op/qlinear/softmax") {
  for (const DType dtype : kByteTypes) {
    const Code input{dtype, {0.07F}, 11};
    for (const char* op : {"softmax", "log_softmax"}) {
      const Code result =
          op[0] == 's' ? Code{dtype, {1.F / 256}, -128} : Code{dtype, {0.0625F}, 127};
      expect_twin(op, {{{40, 21}, input}}, result);
      expect_twin(op, {{{3, 5, 17}, input}}, result, {{"axis", 1}});
      expect_twin(op, {{{3, 5, 7}, input}}, result, {{"axis", 1}, {"flatten", 1}});
      expect_twin(op, {{{}, input}}, result);
      expect_twin(op, {{{2, 0}, input}}, result);
    }
    // With all of a row's weights at their largest, a sum in 32 bits would wrap.
    for (const int64_t length : {1023, 1024, 5000})
      expect_twin("softmax", {{{length}, {dtype, {1e-9F}}}}, {dtype, {1e-5F}, -128});
  }
}

INGOT_OP_TEST("op/qlinear/extremes_of_bytes") {
  for (const DType dtype : {DType::Int8, DType::UInt8, DType::Bool}) {
    // Rows this long hold ties, and the ends of the type's range.
    const Var x = random_tensor({9, 700}, dtype);
    for (const char* op : {"argmax", "argmin"}) {
      for (const Attributes& how : {Attributes{{"axis", 0}}, Attributes{{"axis", 1}},
                                    Attributes{{"axis", 1}, {"select_last_index", 1}}}) {
        expect_identical(call(op, {x}, how), call(op, {_Cast<float>(x)}, how));
      }
    }
  }
}

INGOT_OP_TEST("op/qlinear/resize") {
  for (const DType dtype : kByteTypes) {
    const Operand x({1, 7, 9, 5}, {dtype, {0.0317F}, 11});
    for (const char* mode : {"nearest", "linear", "cubic"}) {
      for (const Shape& sizes : {Shape{14, 18}, Shape{20, 31}, Shape{4, 5}, Shape{0, 3}}) {
        expect_twin("resize", {x}, {dtype, {0.04F}, -2},
                    {{"mode", mode}, {"axes", {1, 2}}, {"sizes", sizes}}, 0.05);
      }
    }
  }
}

}  // namespace
}  // namespace ingot::testing
