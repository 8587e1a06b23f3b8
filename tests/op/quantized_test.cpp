#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

Var bytes(const std::vector<Scalar>& values) { return ints(values, DType::UInt8); }

INGOT_OP_TEST("op/quantized/quantize") {
  for (const Form& form : kForms) {
    expect_identical(
        call("quantize", {form({1, 3, 5, -1000, 1000, kInf}), floats({2}), ints({1}, DType::Int8)}),
        form(DType::Int8, {1, 3, 3, -128, 127, 127}));
  }
  const Var x = floats({2, 3}, {12});
  expect_identical(call("quantize", {x, floats({1, 2, 3})}),
                   tensor<uint8_t>({2, 3}, {12, 6, 4, 12, 6, 4}));
  expect(call("quantize", {x, floats({2, 2}, {1, 2, 3, 4})}, {{"block_size", 2}}),
         {12, 12, 6, 4, 4, 3});
  expect_error([&] { call("quantize", {x, floats({1, 2})}); }, {"scale", "3 channels"});
}

INGOT_OP_TEST("op/quantized/dequantize") {
  const Var x = tensor<uint8_t>({2, 2}, {0, 255, 3, 4});
  expect(call("dequantize", {x, floats({0.5, 2}), bytes({255, 1})}, {{"axis", 0}}),
         {-127.5, 0, 4, 6});
  expect_dtype(call("dequantize", {x, ints({1}, DType::Float16)}), DType::Float16);
}

INGOT_OP_TEST("op/quantized/dynamic_quantize") {
  const auto results = call_multi("dynamic_quantize", {floats({-10, 5, 500})});
  expect_identical(results[0], bytes({0, 7, 255}));
  expect_tensor(results[1], {}, {2});
  expect_tensor(results[2], {}, {5});
  expect(call_multi("dynamic_quantize", {floats({0, 0})})[1], {1});
}

// These sums are odd and far above 2^24, so one sum of floats could not give them.
INGOT_OP_TEST("op/quantized/long_sums_are_exact") {
  expect(call("matmul_integer",
              {tensor<uint8_t>({2, 1001}, {255}), constant<int8_t>({1001, 2}, {-128}), Var(),
               ints({127}, DType::Int8)}),
         std::vector<int>(4, -255 * 255 * 1001));
  expect(call("conv_integer",
              {tensor<uint8_t>({1, 33, 3, 3}, {255}), constant<uint8_t>({16, 33, 3, 3}, {255})}),
         std::vector<int>(16, 255 * 255 * 297));
}

INGOT_OP_TEST("op/quantized/conv_integer_matches_wide_integers") {
  const Var x = random_tensor({2, 60, 5, 6}, DType::UInt8);
  const auto wide = [](const Var& y) { return call("cast", {y}, {{"dtype", "int32"}}); };
  for (const int groups : {1, 2, 60}) {
    const Var weight = as_constant(random_tensor({60, 60 / groups, 3, 3}, DType::Int8, 1));
    const Var zeros = random_tensor({60, 1, 1, 1}, DType::Int8, 2);
    const Attributes window = {{"groups", groups}, {"pads", {1, 0, 0, 1}}, {"strides", {1, 2}}};
    expect_identical(
        call("conv_integer", {x, weight, bytes({7}), call("squeeze", {zeros})}, window),
        call("conv", {wide(x) - 7, wide(weight) - wide(zeros)}, window));
  }
}

INGOT_OP_TEST("op/quantized/products_requantise_and_saturate") {
  const Var one = floats({1});
  const Var zero = ints({0}, DType::Int8);
  expect_identical(
      call("qlinear_matmul", {tensor<uint8_t>({1, 2}, {11, 12}), floats({0.5}), bytes({10}),
                              tensor<int8_t>({2, 3}, {1, 100, -100, 2, 100, -100}),
                              floats({1, 1, 2}), zero, one, ints({1}, DType::Int8)}),
      tensor<int8_t>({1, 3}, {3, 127, -128}));
  expect(call("qlinear_conv", {tensor<uint8_t>({1, 1, 2}, {3, 5}), one, bytes({1}),
                               tensor<int8_t>({2, 1, 2}, {1, 2, -1, 0}), floats({1, 4}), zero,
                               floats({2}), bytes({10}), ints({4, -1})}),
         {17, 4});
}

// The first values are the examples of ONNX's `Pack`.
INGOT_OP_TEST("op/quantized/pack_codes") {
  expect(call("pack_codes", {bytes({0, 1, 2, 3, 4, 5, 6, 7})}, {{"bits", 3}}), {136, 198, 250});
  expect(call("pack_codes", {bytes({1, 2, 3})}, {{"bits", 5}, {"dtype", "uint32"}}), {3137});
  const Attributes ternary = {{"radix", 3}, {"group_size", 5}};
  expect(call("pack_codes", {bytes({0, 1, 2, 0, 1, 1, 2})}, ternary), {102, 7});
  expect(call("unpack_codes", {bytes({102, 7}), ints({7})}, ternary), {0, 1, 2, 0, 1, 1, 2});

  const Var codes = call("mod", {random_tensor({100, 2}, DType::UInt8), bytes({5})});
  const Attributes widest = {{"radix", 5}, {"group_size", 27}, {"axis", 0}};
  expect_identical(call("unpack_codes", {call("pack_codes", {codes}, widest), ints({100})}, widest),
                   codes);
  expect_error([&] { values(call("pack_codes", {bytes({3})}, ternary)); }, {"code 3"});
  expect_error([&] { call("unpack_codes", {bytes({1}), ints({6})}, ternary); }, {"take 2 words"});
}

// A scale of 2 in `float16`, and then codes that are 8 above their values, low halves first.
INGOT_OP_TEST("op/quantized/dequantize_packed") {
  std::vector<Scalar> block = {0x00, 0x40};
  block.resize(18, 0xF7);
  std::vector<Scalar> expected(16, -2);
  expected.resize(32, 14);
  const auto decode = [&](const char* format, int size) {
    return call("dequantize_packed", {bytes(block)}, {{"format", format}, {"shape", size}});
  };
  expect(decode("gguf:q4_0", 32), expected);
  expect_error([&] { decode("gguf:q4_0", 64); }, {"uint8[18]", "[36]"});
  expect_error([&] { decode("gguf:iq1_s", 256); }, {"gguf:iq1_s", "not supported"});
}

}  // namespace
}  // namespace ingot::testing
