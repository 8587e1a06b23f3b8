#include "formats/onnx/adapters.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace ingot::onnx::adapt {
namespace {

constexpr ValueId kAbsent = Program::kAbsent;

DType stash_type(const NodeCall& call) {
  constexpr int64_t kOnnxFloat = 1;
  const DType type = element_type(call.get("stash_type", kOnnxFloat));
  if (type == DType::Float64) throw Unsupported("a stash_type of float64");
  return type;
}

}  // namespace

// Before opset 14, only the extra outputs tell that a node is in training mode. With `spatial=0`
// the statistics are either vectors, which makes no difference, or refused by the op.
void batch_norm(NodeCall& call) {
  const auto& outputs = call.node().outputs;
  const auto named = std::ranges::count_if(outputs, [](auto name) { return !name.empty(); });
  if (named > 1 || call.get<int64_t>("training_mode", 0) != 0) throw Unsupported("training mode");
}

void bit_shift(NodeCall& call) {
  const auto direction = call.get<std::string>("direction", "");
  if (direction != "LEFT" && direction != "RIGHT") throw Unsupported("this direction");
  call.op = direction == "LEFT" ? "left_shift" : "right_shift";
}

void constant(NodeCall& call) {
  if (call.node().attributes.size() != 1) throw Unsupported("anything but one value");
  call.define_constant(call.output(0), call.read_tensor(call.node().attributes[0]));
}

void constant_of_shape(NodeCall& call) {
  const AttributeProto* const value = call.find("value");
  const Tensor fill = value ? call.read_tensor(*value) : scalar_tensor(0, DType::Float32);
  call.inputs = {call.constant(fill), call.input(0)};
}

void dropout(NodeCall& call) {
  if (call.input(2) != kAbsent) {
    const std::optional<Tensor> training = call.constant_input(2);
    if (!training || training->to_vector<double>() != std::vector{0.0}) {
      throw Unsupported("training mode");
    }
  }
  if (call.output(1) != kAbsent) {
    call.define({call.output(1)}, "ones", {call.call("shape_of", {call.input(0)})},
                {{"dtype", DType(DType::Bool)}});
  }
  call.inputs.resize(1, kAbsent);
  call.outputs.resize(1, kAbsent);
}

void dropout_7(NodeCall& call) {
  if (call.output(1) != kAbsent) call.define({call.output(1)}, "ones_like", {call.input(0)});
  call.outputs.resize(1, kAbsent);
}

void gate(NodeCall& call) {
  const ValueId activated = call.call(call.op, {call.input(0)}, std::exchange(call.attributes, {}));
  call.op = "multiply";
  call.inputs = {activated, call.input(1)};
}

void gated_swish(NodeCall& call) {
  const ValueId value = call.input(1);
  swish(call);
  call.inputs = {call.call("multiply", call.inputs), value};
}

// The rank is not known yet, so the spatial axes are folded as one, and another global pool lends
// its shape.
void global_lp_pool(NodeCall& call) {
  const ValueId x = call.input(0);
  const auto p = static_cast<double>(call.get<int64_t>("p", 2));
  const auto power = [&](ValueId base, double exponent) {
    return call.call("pow", {base, call.constant(scalar_tensor(exponent, DType::Float64))});
  };
  const ValueId rows = call.call("flatten", {call.call("abs", {x})}, {{"axis", 2}});
  const ValueId wide = call.call("cast", {rows}, {{"dtype", DType(DType::Float64)}});
  const ValueId norms = power(call.call("reduce_sum", {power(wide, p)}, {{"axes", 1}}), 1 / p);
  call.inputs = {call.call("cast_like", {norms, x}),
                 call.call("shape_of", {call.call("global_max_pool", {x})})};
}

void layer_norm(NodeCall& call) {
  const DType stash = stash_type(call);
  for (size_t i = 1; i <= 2; ++i) {
    if (call.output(i) == kAbsent) continue;
    ValueIds results(i, kAbsent);
    results.back() = call.new_value();
    call.define(results, "layer_norm_stats", {call.input(0)}, call.attributes);
    call.define({call.output(i)}, "cast", {results.back()}, {{"dtype", stash}});
  }
  call.outputs.resize(1, kAbsent);
}

void mean_variance_norm(NodeCall& call) {
  const ValueId x = call.input(0);
  const Attributes over = {{"axes", call.get<std::vector<int64_t>>("axes", {0, 2, 3})},
                           {"keepdims", 1}};
  const ValueId centred = call.call("subtract", {x, call.call("reduce_mean", {x}, over)});
  const ValueId deviation = call.call("sqrt", {call.call("reduce_variance", {x}, over)});
  const ValueId epsilon = call.scalar(call.get<double>("epsilon", 1e-9), x);
  call.inputs = {centred, call.call("add", {deviation, epsilon})};
}

void mod(NodeCall& call) {
  if (call.get<int64_t>("fmod", 0) != 0) call.op = "fmod";
}

void one_hot_9(NodeCall& call) {
  const ValueId indices = call.call("cast", {call.input(0)}, {{"dtype", DType(DType::Int64)}});
  const ValueId negative = call.call("less", {indices, call.scalar(0, indices)});
  const ValueId past_end = call.constant(scalar_tensor(INT64_MAX, DType::Int64));
  call.inputs = {call.call("where", {negative, past_end, indices}), call.input(1), call.input(2)};
}

void resize_9(NodeCall& call) { call.inputs = {call.input(0), kAbsent, call.input(1)}; }

void split(NodeCall& call) {
  const int64_t count = std::ssize(call.outputs);
  if (call.get<int64_t>("num_outputs", count) != count) {
    throw Unsupported("a num_outputs that is not the number of its outputs");
  }
  if (call.find("split") == nullptr) call.attributes.emplace_back("sections", count);
  if (call.find("num_outputs") != nullptr) call.attributes.emplace_back("uneven", 1);
}

void stashed(NodeCall& call) { stash_type(call); }

void swish(NodeCall& call) {
  const ValueId x = call.input(0);
  const ValueId scaled = call.call("multiply", {x, call.scalar(call.get<double>("alpha", 1), x)});
  call.inputs = {x, call.call("sigmoid", {scaled})};
}

void typed(NodeCall& call) {
  for (Attribute& attribute : call.attributes) {
    const int64_t* const number = std::get_if<int64_t>(&attribute.value);
    if (attribute.name == "dtype" && number != nullptr)
      attribute = {"dtype", element_type(*number)};
  }
}

}  // namespace ingot::onnx::adapt
