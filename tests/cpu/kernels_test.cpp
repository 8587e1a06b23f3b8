#include <cmath>
#include <functional>

#include "tests/cpu/as_reference.h"

// Sizes at which the kernels change course: panels, tiles, blocks, strips and tasks.
namespace ingot::testing {
namespace {

Var weights(const Shape& shape, DType dtype = DType::Float32) {
  return as_constant(random_tensor(shape, dtype, 7));
}

INGOT_TEST("cpu/conv/winograd") {
  // Images, inputs, outputs, height, width and padding. The last has enough filters for tiles of 2.
  const std::vector<Shape> cases = {{2, 16, 16, 9, 7, 1},   {1, 19, 43, 31, 30, 1},
                                    {1, 24, 17, 3, 250, 0}, {1, 64, 72, 1, 1, 1},
                                    {1, 16, 20, 6, 6, 5},   {1, 320, 330, 3, 5, 1}};
  for (const Shape& c : cases) {
    for (const char* activation : {"relu", "hard_swish"}) {
      const auto build = [&] {
        const Var y = call(
            "conv2d",
            {random_tensor({c[0], c[3], c[4], c[1]}), weights({c[2], c[1], 3, 3}), weights({c[2]})},
            {{"pads", c[5]}, {"layout", "NHWC"}});
        return call(activation, {y + random_tensor(y->shape())});
      };
      expect_as_reference(build, 1e-5);
    }
  }
}

INGOT_TEST("cpu/conv/infinities_stay_in_their_window") {
  for (const Shape& c : std::vector<Shape>{{19, 43, 30}, {320, 330, 6}}) {
    const auto build = [&] {
      const Var x = random_tensor({1, c[0], c[2], c[2]});
      float* pixels = x->writeMap<float>();
      pixels[0] = INFINITY;
      pixels[3 * c[2] * c[2] - 2] = NAN;
      const Var y =
          call("conv2d", {x, weights({c[1], c[0], 3, 3}), weights({c[1]})}, {{"pads", 1}});
      return _Relu(y + random_tensor(y->shape()));
    };
    expect_as_reference(build, 1e-5);
  }
}

INGOT_TEST("cpu/conv/depthwise") {
  for (const int64_t size : {3, 4, 5, 7}) {
    for (const int64_t stride : {1, 2}) {
      const auto build = [&] {
        return call("conv2d",
                    {random_tensor({2, 13, 41, 21}), weights({21, 1, size, size}), weights({21})},
                    {{"pads", size / 2}, {"strides", stride}, {"groups", 21}, {"layout", "NHWC"}});
      };
      expect_as_reference(build, 1e-6);
    }
  }
}

INGOT_TEST("cpu/conv/dilated_rows_go_by_phases") {
  for (const int64_t dilation : {2, 3, 5}) {
    for (const int64_t pad : {int64_t{0}, dilation - 1, dilation, 2 * dilation + 1}) {
      const auto x = [] { return random_tensor({1, 13, 47, 11}); };
      const Attributes window{{"pads", pad}, {"dilations", dilation}, {"layout", "NHWC"}};
      const auto with = [&](const Attribute& extra) {
        Attributes all = window;
        all.push_back(extra);
        return all;
      };
      const auto depthwise = [&] {
        const Var y = call("conv2d", {x(), weights({11, 1, 3, 3})}, with({"groups", 11}));
        return y + random_tensor(y->shape());
      };
      expect_as_reference(depthwise, 1e-6);
      if (pad > dilation) continue;
      expect_as_reference([&] { return call("max_pool", {x()}, with({"kernel_shape", 3})); }, 0);
    }
  }
}

INGOT_TEST("cpu/conv/activations_in_registers") {
  constexpr int64_t kChannels = 19;
  const std::vector<std::function<Var(const Var&)>> activations = {
      [](const Var& y) { return call("hard_swish", {y}); },
      [](const Var& y) {
        return y * call("hard_sigmoid", {y}, {{"alpha", -0.3}});
      },
      [](const Var& y) {
        return call("leaky_relu", {y}, {{"alpha", -2.5}});
      },
      [](const Var& y) {
        return call("prelu", {y, weights({kChannels})});
      },
      [](const Var& y) {
        return call("prelu", {y, weights({29, 1})});
      },
      [](const Var& y) {
        return call("clip", {y}, {{"max", 0.5}});
      },
      [](const Var& y) { return call("hard_swish", {y}) + y; },
      [](const Var& y) { return call("leaky_relu", {y}) * y; }};
  for (const auto& activation : activations) {
    const auto build = [&] {
      const Var x = random_tensor({29, 40});
      float* terms = x->writeMap<float>();
      terms[0] = NAN;
      terms[45] = INFINITY;
      return activation(_MatMul(x, weights({40, kChannels})));
    };
    expect_as_reference(build, 1e-6);
  }
}

INGOT_TEST("cpu/conv/a_result_that_also_goes_into_a_concat") {
  const auto build = [] {
    const Var x = random_tensor({2, 20, 17, 23});
    const Var dense = _Relu(call("conv2d", {x, weights({21, 20, 1, 1})}));
    const Var pooled = call("max_pool", {dense}, {{"kernel_shape", 3}, {"pads", 1}});
    const Var wide = call("conv2d", {pooled, weights({19, 21, 3, 3})}, {{"pads", 1}});
    const Var last = call("conv2d", {wide, weights({9, 19, 1, 1})});
    return call("conv2d", {_Concat({dense, pooled, wide, last}, 1), weights({5, 70, 1, 1})});
  };
  expect_as_reference(build, 1e-5);
}

INGOT_TEST("cpu/matmul/one_row_takes_several_panels") {
  for (const int64_t columns : {24, 61, 64, 80, 128, 135, 300}) {
    const auto build = [&] {
      return _Relu(_MatMul(random_tensor({1, 37}), weights({37, columns})) + weights({columns}));
    };
    expect_as_reference(build, 1e-6);
  }
}

INGOT_TEST("cpu/matmul/blocks_and_panels") {
  const std::vector<Shape> cases = {
      {1, 700, 203}, {211, 33, 57}, {50, 300, 290}, {3000, 5, 3}, {97, 1, 130}};
  for (const Shape& c : cases) {
    for (const DType dtype : {DType::Float32, DType::Float16}) {
      const double tolerance = dtype.is_half() ? 2e-3 : 1e-5;
      expect_as_reference(
          [&] {
            return _Tanh(_MatMul(random_tensor({c[0], c[1]}, dtype), weights({c[1], c[2]}, dtype)));
          },
          10 * tolerance);
      expect_as_reference(
          [&] {
            return _MatMul(random_tensor({c[1], c[0]}, dtype),
                           random_tensor({c[2], c[1]}, dtype, 1), true, true);
          },
          tolerance);
    }
  }
}

// A tile's loop may take two steps at a time, and load ahead of them.
INGOT_TEST("cpu/matmul/every_tile_at_shallow_depths") {
  for (const int64_t rows : {8, 29}) {
    for (const int64_t columns : {4, 8, 12}) {
      for (int64_t depth = 1; depth <= 6; ++depth) {
        const Var b = weights({depth, columns});
        expect_as_reference([&] { return _MatMul(random_tensor({rows, depth}), b); }, 1e-5);
        expect_as_reference([&] { return _MatMul(random_tensor({depth, rows}), b, true); }, 1e-5);
        const auto wide = [](const Var& x) { return _Cast<int32_t>(x); };
        expect_as_reference(
            [&] {
              return _MatMul(wide(random_tensor({rows, 3 * depth}, DType::UInt8)),
                             wide(weights({3 * depth, columns}, DType::Int8)));
            },
            0);
      }
    }
  }
}

// With a = 1 + 2^-12, a * a is 1 + 2^-11 + 2^-24, whose last term only one rounding keeps.
INGOT_TEST("cpu/multiply_adds_round_once") {
  const auto filled = [](const Shape& shape, double value) {
    return tensor(DType::Float32, shape, std::vector<Scalar>(shape[0] * shape[1], value));
  };
  for (const std::string& isa : instruction_sets()) {
    if (isa == "generic") continue;
    const Scope scope({.isa = isa});
    const Shape shape{4, 256};
    const Var a = filled(shape, 1 + 0x1p-12);
    const Var b = filled(shape, 1 + 0x1p-12);
    const Var c = filled(shape, 1 + 0x1p-11);
    expect_close(a * b - c, filled(shape, 0x1p-24), 0);
    expect_close(c - a * b, filled(shape, -0x1p-24), 0);
    const Var product =
        _MatMul(filled({4, 1}, 1 + 0x1p-12), as_constant(filled({1, 256}, 1 + 0x1p-12)));
    expect_close(product + as_constant(filled({1, 256}, -1 - 0x1p-11)), filled(shape, 0x1p-24), 0);
  }
}

INGOT_OP_TEST("cpu/map/a_value_does_not_depend_on_the_length") {
  const auto start = [](const Var& x) {
    const Var first = call("slice", {as_constant(x)}, {{"starts", 0}, {"ends", 64}, {"axes", 0}});
    return tensor(x->dtype(), {64}, to_scalars(values(first)));
  };
  for (const DType dtype : {DType::Float32, DType::Float64}) {
    const Var x = random_tensor({4096}, dtype);
    for (const char* op : {"sin", "cos", "asin", "acos", "atan", "tanh", "exp", "erf"})
      expect_identical(call(op, {start(x)}), start(call(op, {x})));
  }
}

INGOT_TEST("cpu/map/channels_of_interleaved_pixels") {
  for (const Shape& shape :
       std::vector<Shape>{{64, 64, 3}, {37, 301, 3}, {5, 128, 4}, {1, 4099, 4}}) {
    const auto planes = [&] {
      return _Cast<float>(_Transpose(random_tensor(shape, DType::UInt8), {2, 0, 1}));
    };
    expect_as_reference([&] { return (planes() - weights({shape[2], 1, 1})) * 0.25F; }, 0);
    expect_as_reference([&] { return _ReduceMax(planes(), {2}); }, 0);
  }
}

INGOT_TEST("cpu/map/a_factor_for_each_short_row") {
  for (const int64_t width : {2, 3, 4, 5, 8, 11, 16}) {
    for (const int64_t rows : {2, 7, 1500}) {
      expect_as_reference([&] { return random_tensor({rows, width}) * weights({rows, 1}); }, 0);
    }
  }
}

INGOT_TEST("cpu/map/every_two_steps_of_arithmetic") {
  using Step = std::function<Var(const Var&, uint64_t)>;
  const auto other = [](uint64_t seed) { return random_tensor({3, 150}, DType::Float32, seed); };
  const std::vector<Step> steps = {
      [&](const Var& x, uint64_t seed) { return x + other(seed); },
      [&](const Var& x, uint64_t seed) { return x - other(seed); },
      [&](const Var& x, uint64_t seed) { return x * other(seed); },
      [&](const Var& x, uint64_t seed) { return x / other(seed); },
      [&](const Var& x, uint64_t seed) { return other(seed) / x; },
      [&](const Var& x, uint64_t seed) { return x + other(seed) * 0.5F; },
      [&](const Var& x, uint64_t seed) { return x - other(seed) * 0.5F; },
      [&](const Var& x, uint64_t seed) { return x + other(seed) * other(seed + 5); },
      [&](const Var& x, uint64_t seed) { return other(seed) * other(seed + 5) - x; },
      [](const Var& x, uint64_t) { return x + 3.0F; },
      [](const Var& x, uint64_t) { return x - 3.0F; },
      [](const Var& x, uint64_t) { return x * 3.0F; },
      [](const Var& x, uint64_t) { return _Relu(x); }};
  for (const Step& first : steps) {
    for (const Step& second : steps) {
      // With 8 added, no divisor is near zero but those that are read from memory.
      expect_as_reference([&] { return second(first(_Abs(other(0)) + 8.0F, 1), 2); }, 1e-6);
    }
  }
}

INGOT_TEST("cpu/map/bytes_far_apart") {
  for (const int step : {5, 6, 8, 9, 12, 16}) {
    for (const int64_t columns : {135, 4200}) {
      const auto sampled = [&] {
        const Var x = random_tensor({5, (columns - 1) * step + 1}, DType::UInt8);
        const Var every =
            call("slice", {x}, {{"axes", 1}, {"starts", 0}, {"ends", INT32_MAX}, {"steps", step}});
        return _Cast<float>(every) * 2;
      };
      expect_as_reference(sampled, 0);
    }
  }
}

// A block of one row is read as a plain load, between blocks that are gathered.
INGOT_TEST("cpu/gather/sequences_that_end_in_the_same_row") {
  for (const auto& [length, width] : {std::pair(257, 8), {513, 8}, {103, 20}, {205, 20}}) {
    std::vector<int32_t> tokens(size_t{3} * length);
    for (int index = 0; index < std::ssize(tokens); ++index)
      tokens[index] = index % length == length - 1 ? 49 : index * 7 % 49;
    const Shape shape{3, length, width};
    const auto build = [&] {
      return call("gather",
                  {random_tensor({50, shape[2]}), tensor<int32_t>({3, shape[1]}, tokens)}) +
             random_tensor({shape[1], shape[2]});
    };
    expect_as_reference(build, 0);
  }
}

INGOT_TEST("cpu/gather/columns_of_bytes") {
  for (const int64_t columns : {3, 4, 131}) {
    const auto picked = [&] {
      const Var indices = _Cast<int32_t>(random_tensor({columns}, DType::UInt8, 1));
      return call("gather", {random_tensor({37, 256}, DType::UInt8), indices}, {{"axis", 1}});
    };
    expect_as_reference(picked, 0);
  }
}

// Summed in order in `float`, a million tenths come to 100,958.
INGOT_OP_TEST("cpu/reduce/long_sums_stay_accurate") {
  expect(call("reduce_sum", {tensor<float>({1000000}, {0.1F})}), {100000.0}, 1e-5);
  expect(_ReduceSum(tensor<float>({200000, 3}, {0.1F}), {0}), {20000.0, 20000.0, 20000.0}, 1e-5);
  expect(call("average_pool", {tensor<float>({1, 1, 500, 400}, {0.1F})},
              {{"kernel_shape", Shape{500, 400}}}),
         {0.1}, 1e-6);
  expect(_ReduceMax(_ReduceSum(tensor<float>({20000, 70}, {0.1F}), {0}), {0}), {2000.0}, 1e-5);
}

// A cast that is only stored takes a shorter way, except in chunks that hold values like these.
INGOT_OP_TEST("cpu/cast/saturates_on_the_way_to_memory") {
  const std::vector<float> specials = {NAN, 3e9F, -3e9F, INFINITY, 300, -300, 70000};
  const std::vector<int> as_int8 = {0, 127, -128, 127, 127, -128, 127};
  const std::vector<int> as_uint8 = {0, 255, 0, 255, 255, 0, 255};
  for (size_t index = 0; index < specials.size(); ++index) {
    std::vector<float> values(300, 5.5F);
    values[70] = specials[index];
    const Var x = tensor<float>({300}, values);
    std::vector<int> expected(300, 5);
    expected[70] = as_int8[index];
    expect(_Cast<int8_t>(x), expected);
    const Var bytes = _Cast<uint8_t>(x);
    const Var words = _Cast<int32_t>(bytes);
    compute({bytes, words});
    expected[70] = as_uint8[index];
    expect(bytes, expected);
    expect(words, expected);
  }
}

}  // namespace
}  // namespace ingot::testing
