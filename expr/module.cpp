#include "ingot/module.h"

#include <algorithm>
#include <utility>

#include "expr/calls.h"
#include "expr/model_inputs.h"
#include "expr/program.h"
#include "expr/settings.h"

namespace ingot {
namespace {

bool fits(const TensorInfo& declared, const Value& given) {
  if (given.dtype() != declared.dtype) return false;
  if (!declared.has_shape) return true;
  return std::equal(declared.shape.begin(), declared.shape.end(), given.shape().begin(),
                    given.shape().end(),
                    [](int64_t wanted, int64_t extent) { return wanted < 0 || wanted == extent; });
}

// Adds the program's primitives to the caller's trace, at the shapes of the call's inputs.
Values inline_program(const Program& program, const OpCall& call) {
  Values values(program.value_count);
  const auto look_up = [&](const std::vector<Program::ValueId>& ids) {
    Values found;
    found.reserve(ids.size());
    for (const Program::ValueId id : ids) {
      found.push_back(id == Program::kAbsent ? Value() : values[id]);
    }
    return found;
  };

  for (size_t i = 0; i < program.inputs.size(); ++i) {
    const TensorInfo& declared = program.inputs[i];
    if (!fits(declared, call[i])) {
      fail("input \"", declared.name, "\" is ", to_string(call[i]), " but the model takes ",
           to_string(declared));
    }
    values[program.input_values[i]] = call[i];
  }
  for (const auto& [id, tensor] : program.constants) values[id] = constant(call.trace(), tensor);

  for (const Program::Statement& statement : program.statements) {
    const Values results = expand(*statement.op, call.trace(), look_up(statement.inputs),
                                  statement.attributes, statement.label);
    if (results.size() < statement.outputs.size()) {
      fail(statement.op->name, " \"", statement.label, "\" gives ", results.size(),
           " results, but the model uses ", statement.outputs.size());
    }
    for (size_t i = 0; i < statement.outputs.size(); ++i) {
      if (statement.outputs[i] != Program::kAbsent) values[statement.outputs[i]] = results[i];
    }
  }
  return look_up(program.output_values);
}

}  // namespace

/// Calls hold `op`, and through it the whole state, so a result outlives its `Module`.
struct Module::State {
  State(Program source, const Options& options)
      : program(std::move(source)),
        settings(resolve(options)),
        op(
            text("model \"", program.name, "\""), program.inputs.empty() ? "" : "inputs...", "", "",
            [this](const OpCall& call) { return inline_program(program, call); },
            [this](const OpCall&) { return std::ssize(program.outputs); }) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  // Cached plans hold the weights.
  ~State() { forget_plans(identity); }

  Program program;
  Settings settings;
  Fingerprint identity = Fingerprint::unique();
  Op op;
};

Module::Module(Program program, const Options& options)
    : state_(std::make_shared<const State>(std::move(program), options)) {}

const std::vector<TensorInfo>& Module::inputs() const { return state_->program.inputs; }
const std::vector<TensorInfo>& Module::outputs() const { return state_->program.outputs; }

std::vector<Var> Module::operator()(const std::vector<Var>& inputs) const {
  check_inputs(state_->op.name, this->inputs(), inputs);
  std::vector<Var> results = call_op(std::shared_ptr<const Op>(state_, &state_->op),
                                     state_->identity, inputs, {}, state_->settings);
  for (size_t i = 0; i < results.size(); ++i) results[i]->setName(outputs()[i].name);
  return results;
}

std::vector<Var> Module::operator()(const std::map<std::string, Var>& inputs) const {
  return (*this)(order_inputs(state_->op.name, this->inputs(), inputs));
}

Stream Module::stream(const std::map<std::string, std::string>& feedback) const {
  return {*this, feedback};
}

std::string to_string(const TensorInfo& info) {
  std::string result(info.dtype.name());
  if (!info.has_shape) return result + " of any shape";
  result += '[';
  for (size_t axis = 0; axis < info.shape.size(); ++axis) {
    if (axis > 0) result += ',';
    const bool named = axis < info.dim_names.size() && !info.dim_names[axis].empty();
    result += info.shape[axis] >= 0 ? text(info.shape[axis]) : named ? info.dim_names[axis] : "?";
  }
  return result + ']';
}

}  // namespace ingot
