#include "ingot/module.h"

#include <utility>

#include "expr/model_inputs.h"
#include "expr/settings.h"
#include "expr/staged_program.h"

namespace ingot {

struct Module::State {
  State(Program source, const Options& options)
      : program(std::move(source)),
        name(text("model \"", program.name, "\"")),
        stages(program, name, resolve(options)) {}

  Program program;
  std::string name;
  StagedProgram stages;
};

Module::Module(Program program, const Options& options)
    : state_(std::make_shared<const State>(std::move(program), options)) {}

const std::vector<TensorInfo>& Module::inputs() const { return state_->program.inputs; }
const std::vector<TensorInfo>& Module::outputs() const { return state_->program.outputs; }

std::vector<Var> Module::operator()(const std::vector<Var>& inputs) const {
  check_inputs(state_->name, this->inputs(), inputs);
  std::vector<Var> results = state_->stages(inputs);
  for (size_t i = 0; i < results.size(); ++i) results[i]->setName(outputs()[i].name);
  return results;
}

std::vector<Var> Module::operator()(const std::map<std::string, Var>& inputs) const {
  return (*this)(order_inputs(state_->name, this->inputs(), inputs));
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
