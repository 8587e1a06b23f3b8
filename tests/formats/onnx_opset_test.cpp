// Each opset's own meaning of an op. The values follow from ONNX's operator changelog.

#include <cmath>
#include <limits>

#include "ingot/testing.h"
#include "tests/formats/onnx_builder.h"

namespace ingot::onnx_builder {
namespace {

using testing::expect;
using testing::expect_dtype;
using testing::expect_error;
using testing::expect_shape;
using testing::tensor;

std::string scalar(float value) { return floats("", {}, {value}); }

INGOT_OP_TEST("formats/onnx/opset/softmax_flattens_before_13") {
  const Var x = tensor<float>({1, 2, 2}, {0, 0, 0, std::log(5.0f)});
  expect(run_node(11, "Softmax", x), {1. / 8, 1. / 8, 1. / 8, 5. / 8}, 1e-6);
  expect(run_node(13, "Softmax", x), {0.5, 0.5, 1. / 6, 5. / 6}, 1e-6);
  expect(run_node(13, "Softmax", x, {{"axis", 1}}), {0.5, 1. / 6, 0.5, 5. / 6}, 1e-6);
  expect(run_node(12, "LogSoftmax", x),
         {std::log(1. / 8), std::log(1. / 8), std::log(1. / 8), std::log(5. / 8)}, 1e-6);
  expect(run_node(11, "Hardmax", x), {0, 0, 0, 1});
  expect(run_node(13, "Hardmax", x), {1, 0, 0, 1});
}

INGOT_OP_TEST("formats/onnx/opset/clip") {
  const Var x = tensor<float>({3}, {-5, 0.5, 9});
  expect(run_node(7, "Clip", x, {{"min", 0.0}, {"max", 2.0}}), {0, 0.5, 2});
  expect(run_node(10, "Clip", x, {{"max", 2.0}}), {-5, 0.5, 2});
  expect(run_node(11, "Clip", x, {}, {"", scalar(2)}), {-5, 0.5, 2});
  expect(run_node(13, "Clip", x, {}, {scalar(1), ""}), {1, 1, 9});
  expect_error([&] { run_node(11, "Clip", x, {{"max", 2.0}}); }, {"Clip(max=2", "attribute max"});
}

INGOT_OP_TEST("formats/onnx/opset/pad") {
  const Var x = tensor<float>({1, 3}, {1, 2, 3});
  expect(run_node(7, "Pad", x, {{"pads", {0, 1, 0, 0}}, {"value", 7.0}}), {7, 1, 2, 3});
  expect(run_node(10, "Pad", x, {{"pads", {0, 2, 0, -1}}, {"mode", "edge"}}), {1, 1, 1, 2});
  expect(run_node(11, "Pad", x, {}, {int64s("", {0, 0, 0, 1}), scalar(8)}), {1, 2, 3, 8});
  expect(run_node(18, "Pad", x, {{"mode", "reflect"}}, {int64s("", {1, 1}), "", int64s("", {-1})}),
         {2, 1, 2, 3, 2});
}

INGOT_OP_TEST("formats/onnx/opset/slice") {
  const Var x = tensor<float>({2, 3}, {1, 2, 3, 4, 5, 6});
  expect(run_node(9, "Slice", x, {{"starts", {1}}, {"ends", {INT64_MAX}}, {"axes", {1}}}),
         {2, 3, 5, 6});
  expect(run_node(10, "Slice", x, {},
                  {int64s("", {-1}), int64s("", {INT64_MIN}), int64s("", {1}), int64s("", {-2})}),
         {3, 1, 6, 4});
}

INGOT_OP_TEST("formats/onnx/opset/axes_became_inputs") {
  const Var x = tensor<float>({1, 2, 1}, {3, 4});
  expect_shape(run_node(11, "Squeeze", x, {{"axes", {-1}}}), {1, 2});
  expect_shape(run_node(13, "Squeeze", x, {}, {int64s("", {0})}), {2, 1});
  expect_shape(run_node(13, "Squeeze", x), {2});
  expect_shape(run_node(11, "Unsqueeze", x, {{"axes", {1}}}), {1, 1, 2, 1});
  expect_shape(run_node(13, "Unsqueeze", x, {}, {int64s("", {-1})}), {1, 2, 1, 1});
  expect_shape(run_node(11, "ReduceSum", x, {{"axes", {1}}}), {1, 1, 1});
  expect(run_node(13, "ReduceSum", x, {{"keepdims", 0}}, {int64s("", {1})}), {7});
  expect(run_node(13, "ReduceSum", x, {{"noop_with_empty_axes", 1}}), {3, 4});
  expect(run_node(17, "ReduceMean", x, {{"axes", {1}}}), {3.5});
  expect(run_node(18, "ReduceMean", x, {}, {int64s("", {2})}), {3, 4});
  expect_shape(run_node(13, "ArgMax", x, {{"axis", 1}}), {1, 1, 1});
}

INGOT_OP_TEST("formats/onnx/opset/split") {
  const Var x = tensor<float>({5}, {1, 2, 3, 4, 5});
  const auto second = [&](Model model, const Names& inputs, const Attributes& attributes) {
    return model.input("x")
        .node("Split", inputs, {"a", "b"}, attributes)
        .output("b")
        .load()({x})[0];
  };
  expect(second(Model(11), {"x"}, {{"split", {1, 4}}}), {2, 3, 4, 5});
  expect(second(Model(13).weight(int64s("sizes", {4, 1})), {"x", "sizes"}, {}), {5});
  expect(second(Model(18), {"x"}, {{"num_outputs", 2}}), {4, 5});
  expect_error([&] { second(Model(13), {"x"}, {}); }, {"split", "5"});

  // The parts that nothing uses still count.
  Model fifths(11);
  fifths.input("x").node("Split", {"x"}, {"a", "b", "c", "d", "e"}).output("b");
  expect(fifths.load()({x})[0], {2});
}

INGOT_OP_TEST("formats/onnx/opset/upsample_and_resize") {
  const Var x = tensor<float>({1, 1, 1, 3}, {0, 3, 6});
  const std::string twice = floats("", {4}, {1, 1, 1, 2});
  const std::string none = floats("", {0}, {});
  const Attributes linear = {{"mode", "linear"}};
  expect(run_node(7, "Upsample", x, {{"scales", {1.0, 1.0, 1.0, 2.0}}}), {0, 0, 3, 3, 6, 6});
  expect(run_node(9, "Upsample", x, linear, {twice}), {0, 1.5, 3, 4.5, 6, 6});
  expect(run_node(10, "Resize", x, linear, {twice}), {0, 1.5, 3, 4.5, 6, 6});
  expect(run_node(11, "Resize", x, linear, {none, twice}), {0, 0.75, 2.25, 3.75, 5.25, 6});
  expect(run_node(11, "Resize", x, linear, {none, none, int64s("", {1, 1, 1, 4})}),
         {0, 1.875, 4.125, 6}, 1e-6);
  expect(run_node(13, "Resize", x, linear, {"", floats("", {4}, {1, 1, 1, 1.5})}),
         {0, 1.5, 3.5, 5.5}, 1e-6);
  expect(run_node(18, "Resize", x,
                  {{"mode", "linear"},
                   {"axes", {3}},
                   {"coordinate_transformation_mode", "align_corners"},
                   {"keep_aspect_ratio_policy", "stretch"}},
                  {"", "", int64s("", {5})}),
         {0, 1.5, 3, 4.5, 6}, 1e-6);
}

INGOT_OP_TEST("formats/onnx/opset/batch_norm") {
  const Var x = tensor<float>({1, 2, 1}, {3, 10});
  const std::vector<std::string> statistics = {floats("", {2}, {2, 1}), floats("", {2}, {1, 0}),
                                               floats("", {2}, {1, 2}), floats("", {2}, {3, 15})};
  const Attributes old = {{"epsilon", 1.0}, {"momentum", 0.5}, {"spatial", 1}};
  expect(run_node(7, "BatchNormalization", x, old, statistics), {3, 2}, 1e-6);
  expect(run_node(15, "BatchNormalization", x, {{"epsilon", 1.0}}, statistics), {3, 2}, 1e-6);

  const std::string zeros = floats("", {2, 2}, {0, 0, 0, 0});
  const std::string each = floats("", {2, 2}, {1, 4, 16, 64});
  const Var square = tensor<float>({1, 2, 2}, {1, 1, 1, 1});
  const Var y = run_node(7, "BatchNormalization", square, {{"spatial", 0}, {"epsilon", 0.0}},
                         {each, zeros, zeros, each});
  expect(y, {1, 2, 4, 8});
  expect_shape(y, {1, 2, 2});

  const std::vector<std::string> lone(4, floats("", {1}, {4}));
  expect(run_node(15, "BatchNormalization", tensor<float>({2}, {4, 5}), {{"epsilon", 0.0}}, lone),
         {4, 6});
}

INGOT_OP_TEST("formats/onnx/opset/batch_norm_in_training_mode") {
  for (const int64_t opset : {9, 15}) {
    Attributes attributes = {{"epsilon", 0.0}, {"momentum", 0.75}};
    if (opset >= 14) attributes.emplace_back("training_mode", 1);
    Model model(opset);
    model.input("x").weight(floats("two", {1}, {2})).output("y").output("mean").output("variance");
    model.node("BatchNormalization", {"x", "two", "two", "two", "two"}, {"y", "mean", "variance"},
               attributes);
    const std::vector<Var> results = model.load()({tensor<float>({2, 1}, {2, 10})});
    expect(results[0], {0, 4});
    expect(results[1], {3});
    expect(results[2], {5.5});
  }
}

INGOT_OP_TEST("formats/onnx/opset/group_norm_scales_groups_before_21") {
  const Var x = tensor<float>({1, 4, 1}, {0, 2, 5, 1});
  const Attributes halves = {{"num_groups", 2}, {"epsilon", 0.0}};
  expect(run_node(18, "GroupNormalization", x, halves,
                  {floats("", {2}, {1, 2}), floats("", {2}, {0, 10})}),
         {-1, 1, 12, 8});
}

INGOT_OP_TEST("formats/onnx/opset/defaults_that_changed") {
  const Var line = tensor<float>({1, 1, 1, 4}, {0, 1, 2, 3});
  const std::vector<std::string> region = {floats("", {1, 4}, {1, 0, 3, 1}), int64s("", {0})};
  expect(run_node(10, "RoiAlign", line, {}, region), {2});
  expect(run_node(16, "RoiAlign", line, {}, region), {1.5});
  const std::string centre = floats("", {1, 1, 1, 2}, {0, 0});
  expect(run_node(16, "GridSample", line, {{"mode", "bilinear"}}, {centre}), {1.5});

  const Var signal = tensor<float>({1, 2, 1, 1}, {1, 2});
  expect(run_node(17, "DFT", signal), {3, 0, -1, 0}, 1e-6);
  expect(run_node(20, "DFT", signal), {1, 0, 2, 0}, 1e-6);
  expect(run_node(17, "HammingWindow", tensor<int64_t>({}, {2})), {4. / 46, 1}, 1e-7);
  expect(run_node(29, "HammingWindow", tensor<int64_t>({}, {2})), {0.08, 1}, 1e-7);

  // A mask of one key broadcasts in opset 23, and from 24 on hides the other keys.
  const Var query = tensor<float>({1, 1, 1, 1}, {0});
  const std::string pair = floats("", {1, 1, 2, 1}, {2, 4});
  expect(run_node(23, "Attention", query, {}, {pair, pair, floats("", {1}, {0})}), {3});
  expect(run_node(24, "Attention", query, {}, {pair, pair, floats("", {1}, {0})}), {2});
}

INGOT_OP_TEST("formats/onnx/opset/old_scatter_and_top_k") {
  const Var x = tensor<float>({3}, {1, 3, 2});
  expect(run_node(9, "TopK", x, {{"k", 2}}), {3, 2});
  expect(run_node(10, "TopK", x, {}, {int64s("", {1})}), {3});
  expect(run_node(9, "Scatter", x, {}, {int64s("", {1}), floats("", {1}, {7})}), {1, 7, 2});
}

INGOT_OP_TEST("formats/onnx/opset/dropout") {
  const Var x = tensor<float>({2}, {3, 4});
  const auto with_mask = [&](int64_t opset) {
    Model model(opset);
    return model.input("x").node("Dropout", {"x"}, {"y", "m"}).output("y").output("m").load()({x});
  };
  expect(with_mask(7)[0], {3, 4});
  expect_dtype(with_mask(7)[1], DType::Float32);
  expect_dtype(with_mask(10)[1], DType::Bool);
  expect(with_mask(13)[1], {1, 1});

  const auto flag = [](int value) { return tensor_proto("", kBool, {}, packed_field(5, {value})); };
  expect(run_node(12, "Dropout", x, {}, {scalar(0.5), flag(0)}), {3, 4});
  expect(run_node(12, "Dropout", x, {}, {scalar(0), flag(1)}), {3, 4});
  expect_error([&] { run_node(12, "Dropout", x, {}, {scalar(0.5), flag(1)}); }, {"training mode"});
}

INGOT_OP_TEST("formats/onnx/opset/division_signs") {
  const Var x = tensor<int64_t>({4}, {9, -9, 9, -9});
  const std::string divisor = int64s("", {4, 4, -4, -4});
  expect(run_node(14, "Div", x, {}, {divisor}), {2, -2, -2, 2});
  expect(run_node(13, "Mod", x, {}, {divisor}), {1, 3, -3, -1});
  expect(run_node(13, "Mod", x, {{"fmod", 1}}, {divisor}), {1, -1, 1, -1});
}

INGOT_OP_TEST("formats/onnx/opset/one_hot_counts_from_the_end_since_11") {
  const Var indices = tensor<int64_t>({2}, {-1, 0});
  const std::vector<std::string> weights = {scalar(2), floats("", {2}, {0, 1})};
  expect(run_node(9, "OneHot", indices, {}, weights), {0, 0, 1, 0});
  expect(run_node(11, "OneHot", indices, {}, weights), {0, 1, 1, 0});
}

INGOT_OP_TEST("formats/onnx/opset/gemm_with_zero_beta_ignores_the_addend") {
  const std::string nan = scalar(std::numeric_limits<float>::quiet_NaN());
  expect(run_node(13, "Gemm", tensor<float>({1, 2}, {1, 2}), {{"beta", 0.0}, {"transB", 1}},
                  {floats("", {1, 2}, {3, 4}), nan}),
         {11});
}

INGOT_OP_TEST("formats/onnx/opset/constant_forms") {
  const std::string pair = floats("", {2}, {5, 6});
  const auto sparse = [&](const std::string& indices) {
    const std::string tensor =
        bytes_field(1, pair) + bytes_field(2, indices) + packed_field(3, {2, 2});
    return attribute_proto("sparse_value", 11, bytes_field(22, tensor));
  };
  const auto constant = [](const Attributes& attributes, const std::string& fields = {}) {
    Model model(13);
    model.node("Constant", {}, {"y"}, attributes, fields).output("y");
    return model.load()({})[0];
  };
  expect(constant({}, tensor_attribute("value", pair)), {5, 6});
  testing::expect_identical(constant({{"value_float", 1.5}}), tensor<float>({}, {1.5}));
  testing::expect_identical(constant({{"value_floats", {1.5, 2.0}}}), tensor<float>({2}, {1.5, 2}));
  testing::expect_identical(constant({{"value_int", -3}}), tensor<int64_t>({}, {-3}));
  testing::expect_identical(constant({{"value_ints", {7}}}), tensor<int64_t>({1}, {7}));
  expect_shape(constant({{"value_ints", std::vector<int64_t>{}}}), {0});
  expect(constant({}, sparse(int64s("", {1, 3}))), {0, 5, 0, 6});
  expect(constant({}, sparse(tensor_proto("", kInt64, {2, 2}, packed_field(7, {0, 0, 1, 0})))),
         {5, 0, 6, 0});
  expect_error([&] { constant({}, sparse(int64s("", {1, 4}))); }, {"index 4", "out of range"});
  expect_error([&] { constant({{"value_string", "a"}}); }, {"Constant(value_string=\"a\")"});
}

INGOT_OP_TEST("formats/onnx/opset/constant_of_shape") {
  const Var shape = tensor<int64_t>({2}, {1, 2});
  testing::expect_identical(run_node(9, "ConstantOfShape", shape), tensor<float>({1, 2}, {0, 0}));
  Model model(9);
  model.input("x", kInt64).output("y", kInt64);
  model.node("ConstantOfShape", {"x"}, {"y"}, {}, tensor_attribute("value", int64s("", {7})));
  testing::expect_identical(model.load()({shape})[0], tensor<int64_t>({1, 2}, {7, 7}));
}

INGOT_OP_TEST("formats/onnx/opset/global_lp_pool") {
  const Var x =
      tensor<float16>({1, 2, 1, 2}, {float16(300), float16(-400), float16(0), float16(1)});
  expect(run_node(7, "GlobalLpPool", x), {500, 1});
  expect(run_node(7, "GlobalLpPool", x, {{"p", 1}}), {700, 1});
  expect_shape(run_node(7, "GlobalLpPool", x), {1, 2, 1, 1});
}

INGOT_TEST("formats/onnx/opset/unknown_versions_are_refused") {
  const Var x = tensor<float>({1}, {-1});
  expect(run_node(6, "Relu", x), {0});
  expect_error([&] { run_node(1000, "Relu", x); }, {"opset 1000 is not supported"});
  expect_error([&] { run_node(13, "HardSwish", x); }, {"HardSwish", "opset 13", "from 14"});
  expect_error(
      [&] {
        run_node(6, "Add", x, {{"broadcast", 1}, {"axis", 0}}, {scalar(1)});
      },
      {"Add(broadcast=1, axis=0)"});

  Model model(13);
  model.import("com.example", 1000).input("x").node("Neg", {"x"}, {"y"}).output("y");
  expect(model.load()({x})[0], {1});
}

}  // namespace
}  // namespace ingot::onnx_builder
