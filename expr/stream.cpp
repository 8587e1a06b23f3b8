#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "backend/fail.h"
#include "backend/tensor.h"
#include "expr/model_inputs.h"
#include "ingot/module.h"

namespace ingot {
namespace {

constexpr std::string_view kWho = "stream";

using Feedback = std::map<std::string, std::string>;

// The inputs that the caller supplies.
std::vector<TensorInfo> open_inputs(const Module& module, const Feedback& feedback) {
  std::vector<TensorInfo> open = module.inputs();
  for (const auto& [output, input] : feedback) {
    std::erase_if(open, [&name = input](const TensorInfo& info) { return info.name == name; });
  }
  return open;
}

// The extent that the caller's inputs give to each named free dimension.
std::map<std::string, int64_t> named_extents(const std::vector<TensorInfo>& declared,
                                             const std::vector<Var>& given) {
  std::map<std::string, int64_t> extents;
  for (size_t i = 0; i < declared.size(); ++i) {
    const std::vector<std::string>& names = declared[i].dim_names;
    const Shape& shape = given[i]->shape();
    for (size_t axis = 0; axis < std::min(names.size(), shape.size()); ++axis) {
      if (!names[axis].empty()) extents.emplace(names[axis], shape[axis]);
    }
  }
  return extents;
}

Var zero_state(const TensorInfo& declared, const std::map<std::string, int64_t>& extents) {
  TensorType type{declared.dtype, declared.shape};
  for (size_t axis = 0; axis < type.shape.size(); ++axis) {
    if (type.shape[axis] >= 0) continue;
    const auto named =
        axis < declared.dim_names.size() ? extents.find(declared.dim_names[axis]) : extents.end();
    type.shape[axis] = named == extents.end() ? 1 : named->second;
  }
  Var state = make_input(type.shape, type.dtype);
  std::memset(state->writeMap<void>(), 0, type.bytes());
  return state;
}

// The state is an input, and not a constant, so that nothing is folded again at each step. It is a
// new one each time, since a copy of the stream may hold the last.
Var next_state(const Var& result) {
  Var state = make_input(result->shape(), result->dtype());
  state->input(result);
  return state;
}

}  // namespace

Stream::Stream(Module module, Feedback feedback)
    : module_(std::move(module)), feedback_(std::move(feedback)) {
  std::set<std::string> fed;
  for (const auto& [from, to] : feedback_) {
    const TensorInfo& output =
        module_.outputs()[position_of(kWho, "output", module_.outputs(), from)];
    const TensorInfo& input = module_.inputs()[position_of(kWho, "input", module_.inputs(), to)];
    if (!fed.insert(to).second) fail(kWho, ": input \"", to, "\" is fed by two outputs");
    if (!input.has_shape) fail(kWho, ": input \"", to, "\" has no declared shape to start from");
    if (output.dtype != input.dtype) {
      fail(kWho, ": output \"", from, "\" is ", to_string(output), " but input \"", to, "\" is ",
           to_string(input));
    }
  }
}

std::vector<Var> Stream::operator()(const std::vector<Var>& inputs) {
  const std::vector<TensorInfo> open = open_inputs(module_, feedback_);
  check_inputs(kWho, open, inputs);

  std::map<std::string, Var> all = state_;
  for (const auto& [from, to] : feedback_) {
    if (all.contains(to)) continue;
    const TensorInfo& declared = module_.inputs()[position_of(kWho, "input", module_.inputs(), to)];
    all[to] = zero_state(declared, named_extents(open, inputs));
  }
  for (size_t i = 0; i < open.size(); ++i) all[open[i].name] = inputs[i];

  std::vector<Var> variables = variables_;
  std::vector<Var> results = module_.step(order_inputs(kWho, module_.inputs(), all), variables);
  std::vector<Var> wanted = results;
  wanted.insert(wanted.end(), variables.begin(), variables.end());
  compute(wanted);
  for (const Var& result : results) result.fix(Var::CONSTANT);

  for (const auto& [from, to] : feedback_)
    state_[to] = next_state(results[position_of(kWho, "output", module_.outputs(), from)]);
  std::ranges::transform(variables, variables.begin(), next_state);
  variables_ = std::move(variables);
  return results;
}

std::vector<Var> Stream::operator()(const std::map<std::string, Var>& inputs) {
  return (*this)(order_inputs(kWho, open_inputs(module_, feedback_), inputs));
}

void Stream::reset() {
  state_.clear();
  variables_.clear();
}

}  // namespace ingot
