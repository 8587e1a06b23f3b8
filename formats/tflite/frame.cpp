#include "formats/tflite/frame.h"

#include <algorithm>
#include <utility>

#include "formats/tflite/rules.h"

namespace ingot::tflite {
namespace {

// Subgraphs that call each other could otherwise expand a small file without end.
constexpr int kMostNesting = 64;
constexpr int64_t kMostOperators = 1 << 20;

// As in `MyOp(alpha=2)`.
std::string describe(const Operator& op) {
  if (!op.is_custom) return op.name;
  return text(op.name, "(", to_string(read_flexbuffer(op.custom_options).value_or(Attributes())),
              ")");
}

}  // namespace

Reading::Reading(const Model& parsed, const MappedFile* file) : model(parsed), weights(file) {
  // A handle gives its variable's container and name.
  std::map<std::pair<std::string_view, std::string_view>, int> named;
  const auto add_variable = [&](const TensorDef* type) {
    variable_types.push_back(type);
    return static_cast<int>(variable_types.size()) - 1;
  };
  for (const Subgraph& graph : model.subgraphs) {
    for (const TensorDef& tensor : graph.tensors) {
      if (tensor.is_variable && tensor.type.dtype)
        tensor_variables[&tensor] = add_variable(&tensor);
    }
    for (const Operator& op : graph.operators) {
      if (op.is_custom || op.name != "VAR_HANDLE") continue;
      const auto [found, is_new] = named.try_emplace({op.options.bytes(0), op.options.bytes(1)});
      if (is_new) found->second = add_variable(nullptr);
      handle_variables[&op] = found->second;
    }
  }
}

Frame::Frame(Reading& shared, int64_t subgraph, Builder& target, Terms& state, int depth)
    : reading(shared),
      graph(entry(shared.model.subgraphs, subgraph, "subgraph")),
      builder(target),
      variables(state),
      contents_(graph.tensors.size()),
      depth_(depth) {
  if (depth > kMostNesting)
    fail("its subgraphs nest more than ", kMostNesting, " deep, or one calls itself");
  reading.operators_read += 1 + std::ssize(graph.operators);
  if (reading.operators_read > kMostOperators)
    fail("its subgraphs expand to more than ", kMostOperators, " ops");
}

void Frame::read_operators() {
  for (const Operator& op : graph.operators) read_operator(op);
}

void Frame::read_operator(const Operator& op) {
  const bool has_output = !op.outputs.empty() && op.outputs[0] >= 0;
  const std::string label = has_output ? graph.tensors[op.outputs[0]].name : "";
  builder.label = label;
  try {
    apply_rule(*this, op);
  } catch (const Unsupported& reason) {
    if (reading.refused.insert(&op).second) reading.refusals.add(describe(op), reason, label);
    Terms operands;
    for (const int64_t input : op.inputs)
      operands.push_back(input < 0 ? Term() : contents_[input].value);
    builder.label = label;
    const Terms results =
        builder.add(stand_in(op.name, reason, label), operands, op.outputs.size());
    for (size_t i = 0; i < results.size(); ++i) set(op.outputs[i], {results[i]});
  } catch (const Error& error) {
    if (depth_ > 0) throw;
    fail_within(error, op.name, " \"", label, "\"");
  }
}

Contents Frame::call(int64_t subgraph, Builder& target, const Contents& inputs,
                     Terms& state) const {
  const std::string label = target.label;
  Frame callee(reading, subgraph, target, state, depth_ + 1);
  if (inputs.size() != callee.graph.inputs.size()) {
    fail_damaged("subgraph ", subgraph, " takes ", callee.graph.inputs.size(), " inputs, not ",
                 inputs.size());
  }
  // Otherwise an op on outer values alone would run outside its branch.
  for (Term& variable : state) variable = target.import(variable);
  for (size_t i = 0; i < inputs.size(); ++i) {
    callee.set(callee.graph.inputs[i], {target.import(inputs[i].value),
                                        target.import(inputs[i].imaginary), inputs[i].variable});
  }
  callee.read_operators();
  Contents outputs;
  for (const int64_t output : callee.graph.outputs) outputs.push_back(callee.get(output));
  target.label = label;
  return outputs;
}

Content Frame::get(int64_t tensor) {
  if (tensor < 0) return {};
  const TensorDef& declared = graph.tensors[tensor];
  if (!declared.obstacle.empty()) throw Unsupported(std::string(declared.obstacle));
  if (const auto found = reading.tensor_variables.find(&declared);
      found != reading.tensor_variables.end())
    return {variables[found->second]};
  if (!contents_[tensor].value && contents_[tensor].variable < 0) {
    if (declared.data.empty() && !declared.sparsity && std::ranges::count(declared.shape, 0) == 0)
      fail_damaged("\"", declared.name, "\" is used, but nothing defines it");
    set(tensor, {builder.constant(reading.weights.read(declared))});
  }
  return contents_[tensor];
}

void Frame::set(int64_t tensor, const Content& content) {
  if (tensor < 0) return;
  const TensorDef& declared = graph.tensors[tensor];
  contents_[tensor] = content;
  if (!content.value) return;
  builder.program.names.emplace(content.value.id, declared.name);
  if (declared.quantization)
    builder.program.quantization[content.value.id] = *declared.quantization;
  if (const auto found = reading.tensor_variables.find(&declared);
      found != reading.tensor_variables.end())
    variables[found->second] = content.value;
}

}  // namespace ingot::tflite
