#include <algorithm>

#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

struct Geometry {
  Shape input;
  Shape weight;
  Shape strides;
  Shape dilations;
  Shape pads;
  int64_t groups;

  size_t axes() const { return strides.size(); }
  int64_t reach(size_t axis) const { return (weight[2 + axis] - 1) * dilations[axis] + 1; }
  int64_t padding(size_t axis) const { return pads[axis] + pads[axes() + axis]; }
  Attributes attributes() const {
    return {{"strides", strides}, {"dilations", dilations}, {"pads", pads}, {"groups", groups}};
  }
};

// Channel counts are odd or just past a vector's width, so that kernels meet their tails.
std::vector<Geometry> geometries() {
  return {
      {{2, 3, 20}, {5, 3, 4}, {3}, {2}, {2, 1}, 1},
      {{1, 3, 9, 11}, {18, 3, 3, 3}, {2, 2}, {1, 1}, {1, 1, 1, 1}, 1},
      {{1, 17, 6, 7}, {9, 17, 3, 3}, {1, 1}, {1, 1}, {1, 1, 1, 1}, 1},
      {{2, 19, 5, 3}, {35, 19, 1, 1}, {1, 1}, {1, 1}, {0, 0, 0, 0}, 1},
      {{1, 4, 5, 5}, {3, 4, 1, 1}, {2, 2}, {1, 1}, {1, 0, 2, 1}, 1},
      {{1, 6, 7, 6}, {4, 3, 2, 3}, {1, 2}, {2, 1}, {0, 2, 1, 0}, 2},
      {{2, 19, 7, 9}, {19, 1, 3, 3}, {1, 1}, {1, 1}, {1, 1, 1, 1}, 19},
      {{1, 9, 8, 9}, {9, 1, 5, 5}, {2, 2}, {1, 2}, {2, 4, 2, 4}, 9},
      {{1, 3, 5, 5}, {6, 1, 3, 2}, {1, 1}, {1, 1}, {0, 0, 0, 0}, 3},
      {{1, 2, 4, 5, 3}, {3, 2, 2, 3, 2}, {1, 2, 1}, {2, 1, 1}, {1, 0, 0, 0, 1, 1}, 1},
  };
}

Shape result_shape(const Geometry& g) {
  Shape shape = {g.input[0], g.weight[0]};
  for (size_t axis = 0; axis < g.axes(); ++axis) {
    shape.push_back((g.input[2 + axis] + g.padding(axis) - g.reach(axis)) / g.strides[axis] + 1);
  }
  return shape;
}

// Calls `visit(result, input, weight)` with the three positions of each product in a convolution.
void for_each_product(const Geometry& g, const std::function<void(size_t, size_t, size_t)>& visit) {
  const std::vector<Shape> results = indices_of(result_shape(g));
  const std::vector<Shape> taps = indices_of({g.weight.begin() + 1, g.weight.end()});
  for (size_t r = 0; r < results.size(); ++r) {
    const Shape& result = results[r];
    const int64_t first_channel = result[1] / (g.weight[0] / g.groups) * g.weight[1];
    for (size_t t = 0; t < taps.size(); ++t) {
      int64_t position = result[0] * g.input[1] + first_channel + taps[t][0];
      bool inside = true;
      for (size_t axis = 0; axis < g.axes(); ++axis) {
        const int64_t index = result[2 + axis] * g.strides[axis] +
                              taps[t][1 + axis] * g.dilations[axis] - g.pads[axis];
        inside = inside && index >= 0 && index < g.input[2 + axis];
        position = position * g.input[2 + axis] + index;
      }
      if (inside) visit(r, position, result[1] * taps.size() + t);
    }
  }
}

INGOT_OP_TEST("op/conv/against_plain_loops") {
  for (const Geometry& g : geometries()) {
    const Var x = random_tensor(g.input, DType::Float32, 1);
    const Var weight = random_tensor(g.weight, DType::Float32, 2);
    const Var bias = random_tensor({g.weight[0]}, DType::Float32, 3);
    const std::vector<double> xs = values(x), weights = values(weight), biases = values(bias);
    std::vector<double> sums;
    for (const Shape& index : indices_of(result_shape(g))) sums.push_back(biases[index[1]]);
    for_each_product(g, [&](size_t r, size_t i, size_t w) { sums[r] += xs[i] * weights[w]; });
    const Var expected = tensor(DType::Float32, result_shape(g), to_scalars(sums));

    Attributes attributes = g.attributes();
    const std::string ranked = "conv" + std::to_string(g.axes()) + "d";
    expect_close(call("conv", {x, weight, bias}, attributes), expected, 1e-5);
    expect_close(call(ranked, {x, as_constant(weight), as_constant(bias)}, attributes), expected,
                 1e-5);
    attributes.insert(attributes.end(), {{"layout", "NHWC"}, {"weight_layout", "OHWI"}});
    const Var channels_last = _Clone(_Convert(x, NHWC), true);
    expect_close(
        call("conv", {channels_last, as_constant(_Convert(weight, NHWC)), bias}, attributes),
        _Convert(expected, NHWC), 1e-5);
  }
}

// A transposed convolution sends each product of the plain one the other way.
INGOT_OP_TEST("op/conv/transposed_against_plain_loops") {
  for (const Geometry& g : geometries()) {
    const Var x = random_tensor(result_shape(g), DType::Float32, 1);
    const Var weight = as_constant(random_tensor(g.weight, DType::Float32, 2));
    const std::vector<double> xs = values(x), weights = values(weight);
    std::vector<double> sums(size_of(g.input));
    for_each_product(g, [&](size_t r, size_t i, size_t w) { sums[i] += xs[r] * weights[w]; });

    Shape unreached;
    for (size_t axis = 0; axis < g.axes(); ++axis) {
      unreached.push_back((g.input[2 + axis] + g.padding(axis) - g.reach(axis)) % g.strides[axis]);
    }
    Attributes attributes = g.attributes();
    attributes.emplace_back("output_padding", unreached);
    expect_close(call("conv_transpose", {x, weight}, attributes),
                 tensor(DType::Float32, g.input, to_scalars(sums)), 1e-5);
  }
}

INGOT_OP_TEST("op/conv/same_padding_with_dilation") {
  for (const Form& form : kForms) {
    // Long forms of the input have many samples, and those of the weight many filters.
    for (const Form& weight_form : {Form{false, 1}, Form{true, 1}, Form{true, 19}}) {
      const Var x = form(DType::Float32, {1, 1, 6}, {1, 2, 3, 4, 5, 6});
      const Var weight = weight_form(DType::Float32, {1, 1, 3}, {1, 10, 100});
      const auto expect_same = [&](const char* mode, const std::vector<Scalar>& row) {
        const Var y =
            call("conv1d", {x, weight}, {{"strides", 2}, {"dilations", 2}, {"auto_pad", mode}});
        expect_identical(
            y, _Tile(form(DType::Float32, {1, 1, 3}, row), ints({1, weight_form.repeats, 1})));
      };
      expect_same("SAME_UPPER", {420, 642, 64});
      expect_same("SAME_LOWER", {310, 531, 53});
    }
  }
}

INGOT_OP_TEST("op/conv/transposed_to_a_shape") {
  const std::vector<Var> inputs = {floats({1, 1, 2}, {1, 2}), floats({1, 1, 3}, {1, 10, 100})};
  const auto spread = [&](const Attribute& size) {
    return call("conv_transpose", inputs, {{"strides", 2}, size});
  };
  expect(spread({"pads", 0}), {1, 10, 102, 20, 200});
  expect(spread({"auto_pad", "SAME_UPPER"}), {1, 10, 102, 20});
  expect(spread({"auto_pad", "SAME_LOWER"}), {10, 102, 20, 200});
  expect(spread({"output_shape", 6}), {1, 10, 102, 20, 200, 0});
  expect(spread({"pads", {3, 0}}), {20, 200});
  expect(call("conv_transpose", inputs, {{"strides", 5}}), {1, 10, 100, 0, 0, 2, 20, 200});
  // An infinity reaches no further than its window.
  expect(call("conv_transpose", {floats({1, 1, 2}, {kInf, 2}), inputs[1]}, {{"strides", 2}}),
         {kInf, kInf, kInf, 20, 200});
}

INGOT_OP_TEST("op/conv/other_types_and_empty_operands") {
  for (const DType dtype : {DType::Float16, DType::BFloat16, DType::Float64, DType::Int32}) {
    // A 16-bit sum would stall long before 4608.
    const Var ones = tensor(dtype, {1, 512, 3, 3}, {1});
    expect_identical(call("conv2d", {ones, as_constant(ones)}),
                     tensor(dtype, {1, 1, 1, 1}, {4608}));
  }
  expect_tensor(call("conv2d", {counting({0, 2, 4, 4}), counting({3, 2, 3, 3})}), {0, 3, 2, 2}, {});
  expect(call("conv2d", {counting({1, 0, 1, 1}), counting({2, 0, 1, 1}), floats({5, 6})}), {5, 6});
}

INGOT_OP_TEST("op/conv/errors") {
  const Var x = _Input({1, 3, 8, 8});
  const Var weight = _Input({4, 3, 3, 3});
  const auto conv = [&](const Attribute& attribute) { call("conv2d", {x, weight}, {attribute}); };
  expect_error(
      [&] { _Conv(_Cast<float16>(weight), nullptr, x); },
      {"conv2d: input is float32[1,3,8,8] but weight is float16[4,3,3,3]; cast one to match"});
  expect_error([&] { _Conv(weight, _Input({4}, NCHW, DType::Int32), x); },
               {"input is float32[1,3,8,8] but bias is int32[4]"});
  expect_error([&] { _Conv(weight, _Input({3}), x); }, {"bias is float32[3]", "4 channels"});
  expect_error([&] { _Conv(weight, nullptr, _Input({1, 2, 8, 8})); }, {"2 channels", "[4,3,3,3]"});
  expect_error([&] { call("conv1d", {x, weight}); }, {"conv1d", "rank 3"});
  expect_error([&] { conv({"strides", 0}); }, {"strides"});
  expect_error([&] { conv({"pads", {1, 1, 1}}); }, {"pads"});
  expect_error([&] { conv({"groups", 0}); }, {"groups"});
  expect_error([&] { conv({"dilations", 4}); }, {"covers 9", "only 8"});
  expect_error([&] { conv({"kernel_shape", {2, 2}}); }, {"kernel_shape is [2,2]"});
}

INGOT_OP_TEST("op/pool/against_plain_loops") {
  for (Geometry g : geometries()) {
    // A pool has the products of a depthwise convolution.
    g.weight[0] = g.groups = g.input[1];
    g.weight[1] = 1;
    const Var x = random_tensor(g.input);
    const std::vector<double> xs = values(x);
    const Shape shape = result_shape(g);
    std::vector<double> maxima(size_of(shape), -kInf), means(maxima.size()), counts(maxima.size());
    for_each_product(g, [&](size_t r, size_t i, size_t) {
      maxima[r] = std::max(maxima[r], xs[i]);
      means[r] += xs[i];
      ++counts[r];
    });
    for (size_t r = 0; r < means.size(); ++r) means[r] /= counts[r];

    Attributes attributes = g.attributes();
    attributes.back() = {"kernel_shape", Shape(g.weight.begin() + 2, g.weight.end())};
    const Var expected_means = tensor(DType::Float32, shape, to_scalars(means));
    expect_tensor(call("max_pool", {x}, attributes), shape, to_scalars(maxima));
    expect_close(call("average_pool", {x}, attributes), expected_means, 1e-6);
    attributes.emplace_back("layout", "NHWC");
    expect_close(call("average_pool", {_Convert(x, NHWC)}, attributes),
                 _Convert(expected_means, NHWC), 1e-6);
  }
}

INGOT_OP_TEST("op/pool/ceil_mode_and_padding") {
  const Var x = floats({1, 1, 4}, {2, 4, 6, 8});
  const auto pooled = [&](const char* op, int size, Attributes attributes) {
    attributes.insert(attributes.end(), {{"kernel_shape", size}, {"strides", 2}});
    return call(op, {x}, attributes);
  };
  expect(pooled("max_pool", 3, {}), {6});
  expect(pooled("max_pool", 3, {{"ceil_mode", 1}}), {6, 8});
  expect(pooled("max_pool", 1, {{"ceil_mode", 1}}), {2, 6});
  expect(pooled("max_pool", 5, {{"ceil_mode", 1}}), {8});
  expect(pooled("max_pool", 3, {{"auto_pad", "SAME_LOWER"}}), {4, 8});
  expect(pooled("average_pool", 3, {{"pads", 1}, {"ceil_mode", 1}}), {3, 6, 8});
  expect(pooled("average_pool", 3, {{"pads", 1}, {"ceil_mode", 1}, {"count_include_pad", 1}}),
         {2, 6, 4});
  expect(pooled("lp_pool", 2, {{"pads", {0, 0}}, {"p", 1}}), {6, 14});
  expect(call("lp_pool", {floats({1, 1, 2}, {3, -4})}, {{"kernel_shape", 2}}), {5});
  expect_error([&] { pooled("max_pool", 5, {}); }, {"max_pool", "covers 5"});
  expect_error([&] { call("max_pool", {x}); }, {"kernel_shape"});
}

INGOT_OP_TEST("op/pool/types_and_special_values") {
  expect(_MaxPool(tensor<int8_t>({1, 1, 1, 2}, {-7, -9}), {2, 1}, {1, 1}, SAME), {-7, -9});
  expect(_MaxPool(floats({1, 1, 1, 4}, {1, kNaN, 2, 3}), {2, 1}), {kNaN, kNaN, 3});
  expect(_AvePool(tensor(DType::Float16, {1, 1, 2, 2}, {60000}), {2, 2}), {60000});
}

INGOT_OP_TEST("op/pool/global") {
  expect_tensor(_AvePool(counting({1, 2, 2, 2}), {-1, -1}), {1, 2, 1, 1}, {1.5, 5.5});
  expect_tensor(_MaxPool(counting({1, 2, 2, 2}, NHWC), {-1, -1}), {1, 1, 1, 2}, {6, 7});
}

INGOT_OP_TEST("op/pool/global_lp_pool") {
  expect_tensor(call("global_lp_pool", {floats({1, 2, 2}, {3, -4, 0, 1})}), {1, 2, 1}, {5, 1});
}

}  // namespace
}  // namespace ingot::testing
