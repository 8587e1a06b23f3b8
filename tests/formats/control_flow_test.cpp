#include <ingot/testing.h>

#include <algorithm>
#include <thread>

#include "tests/formats/onnx_builder.h"

namespace ingot::testing {
namespace {

using namespace onnx_builder;

constexpr int64_t kOpset = 17;

Var flag(bool value) { return tensor(DType::Bool, {}, {value ? 1 : 0}); }
Var count(int64_t value) { return tensor<int64_t>({}, {value}); }

int64_t kernels_of_kind(const std::vector<Var>& outputs, const std::string& kind) {
  return std::ranges::count(explain(outputs).kernels, kind, &Plan::Kernel::kind);
}

Model graph_of(std::string_view op, const Names& inputs, const Attributes& attributes = {}) {
  Model graph(kOpset);
  graph.node(op, inputs, {"result"}, attributes).output("result");
  return graph;
}

std::string branches(const Model& then, const Model& otherwise) {
  return then.as_attribute("then_branch") + otherwise.as_attribute("else_branch");
}

Model loop_body(const Names& carried) {
  Model body(kOpset);
  body.input("i", kInt64).input("go", kBool);
  for (const std::string& name : carried) body.input(name);
  return body;
}

INGOT_OP_TEST("formats/if/follows_the_data") {
  Model model(kOpset);
  model.input("x").output("y").weight(floats("zero", {}, {0})).weight(floats("w", {2}, {10, 20}));
  model.node("Neg", {"x"}, {"n"})
      .node("ReduceSum", {"n"}, {"sum"})
      .node("Less", {"sum", "zero"}, {"c"});
  model.node("If", {"c"}, {"y"}, {},
             branches(graph_of("Mul", {"n", "w"}), graph_of("Concat", {"x", "n"}, {{"axis", 0}})));
  const Var x = tensor<float>({2}, {1, 2});
  const Var y = model.load()({x})[0] + 1;
  for (int round = 0; round < 2; ++round) {
    expect(y, {-9, -39});
    x->writeMap<float>()[1] = -5;
    expect(y, {2, -4, 0, 6});
    x->writeMap<float>()[1] = 2;
  }
}

INGOT_OP_TEST("formats/if/checks_only_the_taken_branch") {
  Model model(kOpset);
  model.input("c", kBool).input("x").output("y").weight(int64s("shape", {7}));
  model.node("If", {"c"}, {"y"}, {},
             branches(graph_of("Abs", {"x"}), graph_of("Reshape", {"x", "shape"})));
  const Module net = model.load();
  const Var x = tensor<float>({2}, {-1, 2});
  expect(net({flag(true), x})[0], {1, 2});
  expect_error([&] { net({flag(false), x}); }, {"if \"y\"", "reshape", "float32[2]"});
}

INGOT_TEST("formats/if/on_shapes_leaves_no_cut") {
  Model model(kOpset);
  model.input("x").output("y").weight(int64s("two", {2}));
  model.node("Exp", {"x"}, {"e"})
      .node("Shape", {"e"}, {"shape"})
      .node("Equal", {"shape", "two"}, {"c"});
  model.node("If", {"c"}, {"y"}, {}, branches(graph_of("Neg", {"e"}), graph_of("Identity", {"e"})));
  const Var x = make_input({2}, DType::Float32);
  const std::vector<Var> y = model.load()({x});
  check(explain(y).kernels.size() == 1, "one kernel, planned before the input is written");
  x->input(tensor<float>({1}, {0}));
  expect(y[0], {1});
}

INGOT_OP_TEST("formats/if/with_a_cut_inside") {
  Model then(kOpset);
  then.node("NonZero", {"x"}, {"where"})
      .node("Cast", {"where"}, {"result"}, {{"to", kFloat + 0}})
      .output("result");
  Model model(kOpset);
  model.input("c", kBool)
      .input("x")
      .output("y")
      .node("If", {"c"}, {"y"}, {}, branches(then, Model(kOpset).output("x")));
  const Var c = flag(true);
  const Var y = model.load()({c, tensor<float>({3}, {4, 0, 6})})[0];
  expect(y, {0, 2});
  c->input(flag(false));
  expect(y, {4, 0, 6});
}

// total = total * w + i, with each total collected.
Model counted_loop() {
  Model body = loop_body({"total"});
  body.node("Identity", {"go"}, {"again"}).node("Cast", {"i"}, {"f"}, {{"to", kFloat + 0}});
  body.node("Mul", {"total", "w"}, {"scaled"}).node("Add", {"scaled", "f"}, {"next"});
  body.output("again", kBool).output("next").output("next");
  Model model(kOpset);
  model.input("n", kInt64)
      .input("c", kBool)
      .input("x")
      .output("last")
      .output("all")
      .weight(floats("w", {2}, {1, 2}));
  model.node("Loop", {"n", "c", "x"}, {"last", "all"}, {}, body.as_attribute("body"));
  return model;
}

INGOT_OP_TEST("formats/loop/counted") {
  const Var n = count(3);
  const Var c = flag(true);
  const std::vector<Var> y = counted_loop().load()({n, c, tensor<float>({2}, {1, 1})});
  expect(y[0], {4, 12});
  expect(y[1], {1, 2, 2, 5, 4, 12});
  n->input(count(2));
  expect(y[0], {2, 5});
  n->input(count(1));
  expect_shape(y[1], {1, 2});
  c->input(flag(false));
  expect(y[0], {1, 1});
  expect_shape(y[1], {0, 2});
}

INGOT_TEST("formats/loop/compiles_its_body_once") {
  const std::vector<Var> y =
      counted_loop().load()({count(100000), flag(true), tensor<float>({2}, {0})});
  check(explain(y).kernels.size() <= 3 && kernels_of_kind(y, "loop") == 1,
        "one loop in a short plan");
}

// Doubles a list by joining it to itself, while its sum is below a limit.
Model growing_loop(const std::string& trips, const std::string& condition) {
  Model body = loop_body({"list"});
  body.node("Concat", {"list", "list"}, {"next"}, {{"axis", 0}})
      .node("ReduceSum", {"next"}, {"sum"}, {{"keepdims", 0}});
  body.node("Less", {"sum", "limit"}, {"again"})
      .output("again", kBool)
      .output("next")
      .output("sum");
  Model model(kOpset);
  model.input("n", kInt64)
      .input("c", kBool)
      .input("x")
      .input("limit")
      .output("last")
      .output("sums");
  model.node("Loop", {trips, condition, "x"}, {"last", "sums"}, {}, body.as_attribute("body"));
  return model;
}

INGOT_OP_TEST("formats/loop/while_with_growing_shapes") {
  const Var limit = tensor<float>({}, {20});
  const std::vector<Var> inputs{count(4), flag(true), tensor<float>({1}, {3}), limit};
  const std::vector<Var> y = growing_loop("n", "c").load()(inputs);
  expect(y[1], {6, 12, 24});
  expect_shape(y[0], {8});
  limit->writeMap<float>()[0] = 100;
  expect(y[1], {6, 12, 24, 48});
  expect(growing_loop("", "c").load()(inputs)[1], {6, 12, 24, 48, 96, 192});
  // Without a condition of its own, a loop still heeds the body's, as in ONNX Runtime.
  limit->writeMap<float>()[0] = 10;
  expect(growing_loop("n", "").load()(inputs)[1], {6, 12});
}

INGOT_OP_TEST("formats/loop/slices_by_its_trip_number") {
  Model body = loop_body({"total"});
  body.node("Add", {"i", "one"}, {"end"})
      .node("Slice", {"x", "zero", "end"}, {"head"})
      .node("ReduceSum", {"head"}, {"sum"});
  body.node("Add", {"total", "sum"}, {"next"}).output("go", kBool).output("next");
  Model model(kOpset);
  model.input("x")
      .output("y")
      .weight(int64s("zero", {0}))
      .weight(int64s("one", {1}))
      .weight(floats("start", {1}, {0}));
  model.node("Size", {"x"}, {"n"})
      .node("Loop", {"n", "", "start"}, {"y"}, {}, body.as_attribute("body"));
  expect(model.load()({tensor<float>({3}, {1, 10, 100})})[0], {123});
}

INGOT_OP_TEST("formats/stages/a_slice_that_moves") {
  Model model(kOpset);
  model.input("x").input("start", kInt64).output("y").weight(int64s("two", {2}));
  model.node("Add", {"start", "two"}, {"end"})
      .node("Slice", {"x", "start", "end"}, {"part"})
      .node("Neg", {"part"}, {"y"});
  const Var start = tensor<int64_t>({1}, {0});
  const Var y = model.load()({tensor<float>({4}, {1, 2, 3, 4}), start})[0];
  expect(y, {-1, -2});
  *start->writeMap<int64_t>() = -3;
  expect(y, {-2, -3});
  *start->writeMap<int64_t>() = 3;
  expect(y, {-4});
  *start->writeMap<int64_t>() = 7;
  expect_shape(y, {0});
}

Model running_sum(int64_t opset, const Names& inputs, Attributes attributes) {
  Model body(opset);
  body.input("total")
      .input("item")
      .node("Add", {"total", "item"}, {"next"})
      .output("next")
      .output("next");
  attributes.emplace_back("num_scan_inputs", 1);
  Model model(opset);
  model.input("start").input("x").output("last").output("all");
  model.node("Scan", inputs, {"last", "all"}, attributes, body.as_attribute("body"));
  return model;
}

INGOT_OP_TEST("formats/scan/axes_and_directions") {
  const std::vector<Var> inputs{tensor<float>({2}, {0, 100}),
                                tensor<float>({2, 3}, {1, 2, 3, 4, 5, 6})};
  const std::vector<Var> y = running_sum(kOpset, {"start", "x"},
                                         {{"scan_input_axes", {-1}},
                                          {"scan_input_directions", {1}},
                                          {"scan_output_axes", {1}},
                                          {"scan_output_directions", {1}}})
                                 .load()(inputs);
  expect(y[0], {6, 115});
  expect(y[1], {6, 5, 3, 115, 111, 106});
  expect(running_sum(8, {"", "start", "x"}, {}).load()(inputs)[1], {1, 3, 6, 104, 109, 115});
}

// Doubles the positive values, and gives them with their count added.
Module select_positive() {
  Model model(kOpset);
  model.input("x", kFloat, {"n"}).output("y").output("doubled").weight(floats("zero", {}, {0}));
  model.node("Add", {"x", "x"}, {"doubled"})
      .node("Greater", {"doubled", "zero"}, {"mask"})
      .node("NonZero", {"mask"}, {"where"});
  model.node("Gather", {"doubled", "where"}, {"picked"}).node("Size", {"picked"}, {"size"});
  model.node("Cast", {"size"}, {"f"}, {{"to", kFloat + 0}}).node("Add", {"picked", "f"}, {"y"});
  return model.load();
}

INGOT_OP_TEST("formats/stages/shapes_follow_the_data") {
  const Var x = make_input({3}, DType::Float32);
  const std::vector<Var> y = select_positive()({x});
  expect_error([&] { y[0]->shape(); }, {"has not been written"});
  x->input(tensor<float>({3}, {1, -2, 3}));
  expect(y[0], {4, 8});
  expect(y[1], {2, -4, 6});
  x->writeMap<float>()[1] = 2;
  expect(y[0], {5, 7, 9});
  x->input(tensor<float>({1}, {-1}));
  expect_shape(y[0], {1, 0});
  check(kernels_of_kind(y, "eager") == 1 && profile(y, 1).kernels.size() >= 2,
        "the plan shows each stage");
  expect_error([&] { select_positive()({tensor<int32_t>({1}, {1})}); },
               {"input \"x\"", "int32[1]", "float32[n]"});
}

INGOT_TEST("formats/stages/serve_several_threads") {
  const Module staged = select_positive();
  const Module loop = counted_loop().load();
  std::vector<std::jthread> threads;
  for (int thread = 1; thread <= 4; ++thread) {
    threads.emplace_back([&, thread] {
      for (int round = 0; round < 50; ++round) {
        expect(staged({tensor<float>({thread}, {1})})[0], std::vector<int>(thread, 2 + thread));
        expect(loop({count(3), flag(true), tensor(DType::Float32, {2}, {thread})})[0],
               {thread + 3, 8 * thread + 4});
      }
    });
  }
  threads.clear();
  expect(staged({tensor<float>({1}, {1})})[0], {3});
}

INGOT_OP_TEST("formats/function/attributes_and_absent_inputs") {
  const std::string local = bytes_field(7, "local");
  const auto refer = [](const char* name, const char* to) {
    return attribute_proto(name, 1, bytes_field(21, to));
  };
  Model inner(kOpset);
  inner.node("LeakyRelu", {"a"}, {"t"}, {}, refer("alpha", "slope"))
      .node("Clip", {"t", "", "top"}, {"b"});
  Model outer(kOpset);
  outer.node("Inner", {"a", "top"}, {"t"}, {}, local + refer("slope", "steep"))
      .node("Neg", {"t"}, {"b"});
  const std::string half =
      bytes_field(11, bytes_field(1, "slope") + float_field(2, 0.5) + integer_field(20, 1));
  Model model(kOpset);
  model.function("local", "Outer", {"a", "top"}, {"b"}, outer)
      .function("local", "Inner", {"a", "top"}, {"b"}, inner, half);
  model.input("x").output("p").output("q").weight(floats("one", {}, {1}));
  model.node("Outer", {"x"}, {"p"}, {}, local)
      .node("Outer", {"x", "one"}, {"q"}, {{"steep", 3.0}}, local);
  const std::vector<Var> y = model.load()({tensor<float>({2}, {-2, 4})});
  expect(y[0], {1, -4});
  expect(y[1], {6, -1});
}

INGOT_TEST("formats/function/errors") {
  const std::string local = bytes_field(7, "local");
  Model calls_itself(kOpset);
  calls_itself.node("F", {"a"}, {"b"}, {}, local);
  Model model(kOpset);
  model.function("local", "F", {"a"}, {"b"}, calls_itself)
      .input("x")
      .output("y")
      .node("F", {"x"}, {"y"}, {}, local);
  expect_error([&] { model.load(); }, {"calls itself"});

  Model lacking(kOpset);
  lacking.function("local", "G", {"x"}, {"result"}, graph_of("Mystery", {"x"}))
      .input("c", kBool)
      .input("x")
      .output("y");
  lacking.node("G", {"x"}, {"g"}, {}, local)
      .node("If", {"c"}, {"y"}, {}, branches(graph_of("Riddle", {"g"}), graph_of("Enigma", {"x"})));
  expect_error([&] { lacking.load(); }, {"Mystery()", "g/result", "Riddle()", "Enigma()"});
}

}  // namespace
}  // namespace ingot::testing
