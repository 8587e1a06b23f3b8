#include <bit>
#include <cmath>
#include <deque>
#include <functional>
#include <string>

#include "cpu/device.h"
#include "expr/slot.h"
#include "ingot/testing.h"
#include "tests/backend/random_graph.h"

namespace ingot::testing {
namespace {

// The CPU, but for a change to each loop before it is compiled.
class FaultyDevice : public Device {
 public:
  explicit FaultyDevice(std::function<void(Stage&)> spoil) : spoil_(std::move(spoil)) {}

  std::string name() const override { return "faulty"; }
  DeviceTraits traits() const override { return cpu_.traits(); }
  bool accepts(const Node& product, const Node& input, const Node& weights) const override {
    return cpu_.accepts(product, input, weights);
  }
  bool prefers_channels_last(const Product& product) const override {
    return cpu_.prefers_channels_last(product);
  }
  Packer packer(const Product& product) const override { return cpu_.packer(product); }
  Shape chain_rows(std::span<const Stage* const> chain, int threads) const override {
    return cpu_.chain_rows(chain, threads);
  }
  std::unique_ptr<Executable> compile(const Kernel& kernel, const std::vector<Buffer>& buffers,
                                      int threads) const override {
    Kernel spoilt = kernel;
    spoilt.for_each_stage(spoil_);
    return cpu_.compile(spoilt, buffers, threads);
  }

 private:
  const Device& cpu_ = *cpu::device("");
  std::function<void(Stage&)> spoil_;
};

void move_to(const Device& device, const Slot& slot) {
  if (!slot.call || slot.call->settings.device == &device) return;
  slot.call->settings = {.device = &device};
  for (const SlotPointer& operand : slot.call->operands) {
    if (operand) move_to(device, *operand);
  }
}

Verdict check_spoilt(const Var& y, const std::function<void(Stage&)>& spoil) {
  // Folded and cached plans refer to their device, so it must outlive the case.
  static auto& devices = *new std::deque<FaultyDevice>;
  move_to(devices.emplace_back(spoil), *slot_pointer(y));
  return ingot::check({y});
}

std::function<void(Stage&)> replacing(Fn right, Fn wrong) {
  return [=](Stage& stage) {
    for (Instruction& step : stage.code) {
      if (step.kind == Instruction::Map && step.fn == right) step.fn = wrong;
    }
  };
}

// Scales the results of depthwise convolutions by 1.002.
void detune_depthwise(Stage& stage) {
  if (!stage.product || !stage.product->is_depthwise()) return;
  const int factor =
      stage.emit({.kind = Instruction::Literal, .bits = std::bit_cast<uint32_t>(1.002F)});
  for (Sink& sink : stage.sinks)
    sink.value = stage.emit({.fn = Fn::Mul, .operands = {sink.value, factor, -1}});
}

void expect_verdict(const Verdict& verdict, Verdict::Kind kind, const std::string& op,
                    const std::string& detail = "", Location location = Location::here()) {
  check(verdict.kind == kind && verdict.op == op && verdict.message.starts_with(op) &&
            verdict.message.find(detail) != std::string::npos,
        "the verdict is: " + verdict.message, location);
}

Var named(const char* name, Var x) {
  x->setName(name);
  return x;
}

Var weights(const Shape& shape) { return as_constant(random_tensor(shape, DType::Float32, 1)); }

Var conv(const char* name, const Var& x, int64_t size, int64_t groups = 1) {
  return named(name, call("conv2d", {x, weights({16, x->shape()[1] / groups, size, size})},
                          {{"pads", size / 2}, {"groups", groups}}));
}

Var network() {
  const Var stem = call("relu", {conv("stem", random_tensor({1, 3, 12, 12}), 3)});
  const Var squashed = named("squash", call("tanh", {conv("spread", stem, 3, 16) * 0.25F}));
  return call("softmax", {conv("head", named("shift", squashed + 1.0F), 1)}, {{"axis", 1}});
}

INGOT_TEST("formats/check/a_sound_device_agrees") {
  expect_verdict(check_spoilt(network(), [](Stage&) {}), Verdict::Agrees, "");
}

INGOT_TEST("formats/check/finds_a_product_that_is_slightly_wrong") {
  expect_verdict(check_spoilt(network(), detune_depthwise), Verdict::Differs, "conv2d \"spread\"",
                 "kernel 1, depthwise on faulty");
}

INGOT_TEST("formats/check/finds_a_link_of_a_chain_that_is_slightly_wrong") {
  Var y = conv("spread", conv("stem", random_tensor({1, 3, 70, 70}), 1), 3, 16);
  for (int layer = 0; layer < 6; ++layer) y = conv("mix", y, 1);
  expect_verdict(check_spoilt(y, detune_depthwise), Verdict::Differs, "conv2d \"spread\"",
                 "each link of a chain");
}

INGOT_TEST("formats/check/finds_the_wrong_op_in_the_middle_of_a_fused_kernel") {
  expect_verdict(check_spoilt(network(), replacing(Fn::Tanh, Fn::Atan)), Verdict::Differs,
                 "tanh \"squash\"", "holds conv2d \"spread\", multiply, tanh \"squash\", add");
}

INGOT_TEST("formats/check/finds_an_op_that_is_wrong_only_when_fused") {
  const auto in_epilogues = [](Stage& stage) {
    if (stage.product) replacing(Fn::Add, Fn::Sub)(stage);
  };
  expect_verdict(check_spoilt(network(), in_epilogues), Verdict::Differs, "add \"shift\"");
}

INGOT_TEST("formats/check/names_the_first_of_two_faults") {
  const auto both = [](Stage& stage) {
    replacing(Fn::Exp, Fn::Cos)(stage);
    replacing(Fn::Max, Fn::Min)(stage);
  };
  expect_verdict(check_spoilt(network(), both), Verdict::Differs, "relu");
}

INGOT_TEST("formats/check/finds_integers_that_are_off_by_one") {
  const Var x = tensor<float>({2, 2}, {0.25F, 1.25F, 2.75F, 3.25F});
  const Var y = _Cast<int8_t>(named("nearest", call("floor", {x * 3.0F})));
  expect_verdict(check_spoilt(y, replacing(Fn::Floor, Fn::Ceil)), Verdict::Differs,
                 "floor \"nearest\"", "4 of 4 elements of int8[2,2]; the first, at [0,0], is 1");
}

INGOT_TEST("formats/check/finds_quantised_values_that_are_off_by_one") {
  const Var y = call("quantize", {tensor<float>({2}, {0.3F, 0.8F}), constant<float>({}, {0.25F}),
                                  constant<uint8_t>({}, {100})});
  const auto one_more = [](Stage& stage) {
    const int one = stage.emit({.kind = Instruction::Literal, .dtype = DType::UInt8, .bits = 1});
    int& value = stage.sinks[0].value;
    value = stage.emit({.dtype = DType::UInt8, .fn = Fn::Add, .operands = {value, one, -1}});
  };
  expect_verdict(check_spoilt(y, one_more), Verdict::Differs, "quantize",
                 "is 102 but should be within 0 of 101");
}

INGOT_TEST("formats/check/finds_which_writer_of_a_concat_is_wrong") {
  const Var x = random_tensor({1, 16, 8, 8});
  const Var y = call("concat", {conv("left", x, 3, 16), conv("right", x, 1)}, {{"axis", 1}});
  const auto in_a_concat = [](Stage& stage) {
    if (stage.origins.size() > 1) detune_depthwise(stage);
  };
  expect_verdict(check_spoilt(y, in_a_concat), Verdict::Differs, "conv2d \"left\"",
                 "kernel 0, depthwise");
}

INGOT_TEST("formats/check/looks_inside_a_loop") {
  const auto states = [] {
    return named("layer", call_multi("rnn", {random_tensor({5, 1, 4}), weights({1, 8, 4}),
                                             weights({1, 8, 8})})[0]);
  };
  expect_verdict(ingot::check({states()}), Verdict::Agrees, "");
  expect_verdict(check_spoilt(states(), replacing(Fn::Tanh, Fn::Atan)), Verdict::Differs,
                 "rnn \"layer\"", "in trip 0");
}

INGOT_OP_TEST("formats/check/finds_the_first_nan") {
  const Var x = tensor<float>({2, 2}, {4, 9, -1, 16});
  const Var root = named("root", call("sqrt", {x * 2.0F}));
  expect_verdict(ingot::check({call("exp", {root}).sum({})}), Verdict::NonFinite, "sqrt \"root\"",
                 "1 of 4 elements of float32[2,2]; the first, at [1,0], is nan");
}

INGOT_OP_TEST("formats/check/finds_an_overflow_that_no_output_shows") {
  const Var large = named("large", call("exp", {tensor<float>({2}, {1, 100})}));
  expect_verdict(ingot::check({call("tanh", {large})}), Verdict::NonFinite, "exp \"large\"");
  const Var half = tensor(DType::Float16, {2}, {1, 300});
  expect_verdict(ingot::check({half * half}), Verdict::NonFinite, "multiply", "is inf");
  expect_verdict(ingot::check({call("relu", {call("log", {tensor<float>({1}, {0})})})}),
                 Verdict::NonFinite, "log", "is -inf");
}

INGOT_OP_TEST("formats/check/says_when_the_weights_were_not_finite") {
  for (const float bad : {NAN, INFINITY}) {
    const Var y =
        call("matmul", {tensor<float>({1, 2}, {1, 2}), constant<float>({2, 1}, {1, bad})});
    expect_verdict(ingot::check({y}), Verdict::NonFinite, "matmul", "a constant held such a value");
  }
}

INGOT_OP_TEST("formats/check/masks_are_no_fault") {
  const Var scores = random_tensor({2, 2});
  const Var keep = tensor<float>({2, 2}, {1, 0, 1, 1});
  const Var lowest = (1.0F - keep) * -3e38F;
  const Var chosen = call("where", {_Cast<bool>(keep), scores, constant<float>({}, {-INFINITY})});
  for (const Var& masked : {scores + constant<float>({2}, {0, -INFINITY}), chosen,
                            scores + call("log", {keep}), scores + lowest + lowest}) {
    expect_verdict(ingot::check({call("softmax", {masked})}), Verdict::Agrees, "");
  }
  expect_verdict(ingot::check({call("log_softmax", {chosen})}), Verdict::Agrees, "");
  const Var all_masked = scores + constant<float>({2, 1}, {0, -INFINITY});
  expect_verdict(ingot::check({call("softmax", {all_masked})}), Verdict::NonFinite, "softmax");
}

INGOT_OP_TEST("formats/check/a_nan_counts_only_if_where_chooses_it") {
  const Var x = tensor<float>({2}, {4, -1});
  const Var root = named("root", call("sqrt", {x}));
  const Var is_nan = call("isnan", {root});
  expect_verdict(ingot::check({call("where", {is_nan, x, root})}), Verdict::Agrees, "");
  expect_verdict(ingot::check({call("where", {is_nan, root, x})}), Verdict::NonFinite,
                 "sqrt \"root\"");
}

INGOT_OP_TEST("formats/check/rounding_is_no_fault") {
  const Var x = random_tensor({64, 300});
  const Var cancels = (x - call("reduce_mean", {x}, {{"axes", 1}, {"keepdims", 1}})).sum({1});
  const Var steep = call("floor", {call("matmul", {x, weights({300, 64})}) * 1e5F});
  const Var half = _Cast<float16>(x) * 2.1F;
  for (const Var& y : {cancels, steep, call("exp", {half * half - half}),
                       call("argmax", {call("sin", {x * 1e-3F + 1.5707F})}, {{"axis", 1}})}) {
    expect_verdict(ingot::check({y}), Verdict::Agrees, "");
  }
}

INGOT_OP_TEST("formats/check/a_large_bias_is_no_fault") {
  // Each term is too small to change the bias, but their sum is not.
  const Var x = tensor<float>({1, 2000, 2, 2}, {1});
  const Var y =
      call("conv2d", {x, constant<float>({16, 2000, 1, 1}, {5e-8F}), constant<float>({16}, {1})});
  expect_verdict(ingot::check({y}), Verdict::Agrees, "");
}

INGOT_TEST("formats/check/random_graphs_do_not_differ") {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    const std::vector<Var> outputs = random_graph({seed, 600}, {}).values();
    const Verdict verdict = ingot::check(outputs);
    check(verdict.kind != Verdict::Differs,
          "seed " + std::to_string(seed) + ": " + verdict.message);
  }
}

INGOT_TEST("formats/check/needs_its_inputs") {
  const Var x = named("frame", make_input({2}, DType::Float32));
  expect_error([&] { ingot::check({x * 2.0F}); }, {"frame", "has not been written"});
  expect_error([] { ingot::check({Var()}); }, {"check: output 0 is a null Var"});
}

}  // namespace
}  // namespace ingot::testing
