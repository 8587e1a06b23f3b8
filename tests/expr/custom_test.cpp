#include <ingot/testing.h>

#include <numeric>

#include "tests/formats/onnx_builder.h"

namespace ingot::testing {
namespace {

using onnx_builder::bytes_field;
using onnx_builder::Model;
using Vars = std::vector<Var>;

[[maybe_unused]] const bool registered = [] {
  register_op({"test.Affine", "x shift?", "scale=2"},
              [](const Vars& in, const AttributeValues& attributes) -> Vars {
                const Var scaled = in[0] * attributes.real("scale");
                return {in[1] ? scaled + in[1] : scaled};
              });
  register_op({"TestFold", "x shape"}, [](const Vars& in, const AttributeValues&) -> Vars {
    const Var folded = call("reshape", in);
    return {folded.sum({static_cast<int>(folded->shape().size()) - 1})};
  });
  register_op(
      {.name = "test.Totals", .inputs = "start? x", .results = 2},
      [](const KernelTensors& in, const AttributeValues&) -> KernelTensors {
        if (in[0].is_present && in[0].size() != 1) throw Error("start must be one number");
        return {in[1], {DType::Int64, {}}};
      },
      [](const KernelTensors& in, const KernelTensors& out, const AttributeValues&) {
        const float start = in[0].is_present ? *in[0].data<float>() : 0;
        std::exclusive_scan(in[1].data<float>(), in[1].data<float>() + in[1].size(),
                            out[0].data<float>(), start);
        *out[1].data<int64_t>() = in[1].size();
      });
  register_op({"test.Leaky", "x"},
              [outside = make_input({1}, DType::Float32)](
                  const Vars& in, const AttributeValues&) -> Vars { return {in[0] + outside}; });
  return true;
}();

INGOT_OP_TEST("expr/custom/composition") {
  const Var x = tensor<float>({3}, {1, 2, 3});
  expect(call("test.Affine", {x}), {2, 4, 6});
  expect(call("test.Affine", {x, x}, {{"scale", 10}}), {11, 22, 33});
}

INGOT_TEST("expr/custom/composition_fuses") {
  const Var x = tensor<float>({3}, {1, 2, 3});
  check(explain({_Exp(call("test.Affine", {x + 1, x}))}).kernels.size() == 1, "one kernel");
}

INGOT_OP_TEST("expr/custom/composition_reads_a_shape") {
  const Var shape = tensor<int64_t>({2}, {2, 3});
  const Var y = call("TestFold", {tensor<float>({6}, {1, 2, 3, 4, 5, 6}), shape});
  expect(y, {6, 15});
  shape->input(tensor<int64_t>({2}, {3, 2}));
  expect(y, {3, 7, 11});
}

INGOT_OP_TEST("expr/custom/kernel") {
  const Var x = tensor<float>({2, 2}, {1, 2, 3, 4});
  const Vars totals = call_multi("test.Totals", {nullptr, _Transpose(x, {1, 0}) * 2});
  expect(_Transpose(totals[0], {1, 0}) + 1, {1, 9, 3, 13});
  expect(totals[1], {4});
  x->input(tensor<float>({0, 2}, {}));
  expect_shape(totals[0], {2, 0});
  expect(totals[1], {0});
}

INGOT_OP_TEST("expr/custom/kernel_of_constants") {
  const Vars totals =
      call_multi("test.Totals", {constant<float>({}, {5}), constant<float>({3}, {1, 2, 3})});
  const Var y = totals[0] * tensor<float>({3}, {1, 10, 100});
  compute({y, totals[1]});
  expect(y, {5, 60, 800});
  expect(totals[1], {3});
}

INGOT_OP_TEST("expr/custom/in_a_model") {
  Model model(17);
  model.import("test", 1)
      .import("other", 3)
      .input("x")
      .output("y")
      .weight(onnx_builder::int64s("shape", {2, 2}));
  model.node("Affine", {"x"}, {"a"}, {{"scale", 3.0}}, bytes_field(7, "test"));
  model.node("Totals", {"", "a"}, {"b"}, {}, bytes_field(7, "test"));
  model.node("TestFold", {"b", "shape"}, {"y"}, {}, bytes_field(7, "other"));
  expect(model.load()({tensor<float>({4}, {1, 2, 3, 4})})[0], {3, 27});
}

INGOT_TEST("expr/custom/errors") {
  const Var x = tensor<float>({1}, {1});
  const Composition same = [](const Vars& in, const AttributeValues&) { return in; };
  expect_error([&] { register_op({"add", "x"}, same); }, {"add", "already"});
  expect_error([&] { register_op({"", "x"}, same); }, {"name"});
  expect_error(
      [&] {
        call("test.Affine", {x}, {{"shift", 1}});
      },
      {"test.Affine", "shift", "scale"});
  expect_error([&] { call("test.Leaky", {x}); }, {"test.Leaky", "not one of its own inputs"});
  const Vars mistyped = call_multi("test.Totals", {nullptr, tensor<int32_t>({1}, {1})});
  expect_error([&] { values(mistyped[0]); }, {"test.Totals", "float32", "int32[1]"});
}

}  // namespace
}  // namespace ingot::testing
