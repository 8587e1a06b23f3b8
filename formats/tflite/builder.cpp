#include "formats/tflite/builder.h"

#include <utility>

#include "formats/tflite/table.h"

namespace ingot::tflite {
namespace {

Builder& innermost(const Terms& terms) {
  Builder* found = nullptr;
  for (const Term& term : terms) {
    if (term && (found == nullptr || term.builder->depth() > found->depth())) found = term.builder;
  }
  if (found == nullptr) fail_damaged("an input is missing");
  return *found;
}

}  // namespace

Builder::Builder(Builder* parent)
    : label(parent != nullptr ? parent->label : ""),
      parent_(parent),
      depth_(parent != nullptr ? parent->depth_ + 1 : 0) {}

Term Builder::input() {
  const Term term = new_value();
  program.input_values.push_back(term.id);
  return term;
}

Term Builder::constant(Tensor tensor) {
  const Term term = new_value();
  program.constants.emplace(term.id, std::move(tensor));
  return term;
}

Term Builder::import(Term term) {
  if (!term || term.builder == this) return term;
  const Term outer = parent_->import(term);
  Term& inner = imported_[outer.id];
  if (inner) return inner;
  if (const Tensor* tensor = find_constant(outer)) return inner = constant(*tensor);
  captured_.push_back(outer);
  return inner = input();
}

Terms Builder::add(Program::Statement statement, const Terms& operands, size_t count) {
  for (const Term& operand : operands) statement.inputs.push_back(import(operand).id);
  Terms results(count);
  for (Term& result : results) statement.outputs.push_back((result = new_value()).id);
  statement.label = label;
  program.statements.push_back(std::move(statement));
  return results;
}

std::shared_ptr<const Program> Builder::finish(const Terms& results, Terms& operands) {
  for (const Term& result : results) program.output_values.push_back(import(result).id);
  operands.insert(operands.end(), captured_.begin(), captured_.end());
  return std::make_shared<const Program>(std::move(program));
}

Terms emit_several(size_t count, std::string_view op, Terms operands, Attributes attributes) {
  while (!operands.empty() && !operands.back()) operands.pop_back();
  return innermost(operands).add({find_op(op), {}, std::move(attributes), {}, {}}, operands, count);
}

Term emit(std::string_view op, const Terms& operands, Attributes attributes) {
  return emit_several(1, op, operands, std::move(attributes))[0];
}

const Tensor* find_constant(Term term) {
  return term ? term.builder->program.find_constant(term.id) : nullptr;
}

Term number_like(Term like, double number) {
  return emit("cast_like", {innermost({like}).scalar(number, DType::Float64), like});
}

Term operator+(Term a, Term b) { return emit("add", {a, b}); }
Term operator-(Term a, Term b) { return emit("subtract", {a, b}); }
Term operator*(Term a, Term b) { return emit("multiply", {a, b}); }
Term operator/(Term a, Term b) { return emit("divide", {a, b}); }

Term cast(Term x, DType dtype) { return emit("cast", {x}, {{"dtype", dtype}}); }
Term clip(Term x, double low, double high) {
  return emit("clip", {x}, {{"min", low}, {"max", high}});
}
Term reshape(Term x, const Shape& shape) {
  return emit("reshape", {x}, {{"shape", shape}, {"allowzero", 1}});
}
Term squeeze(Term x, int64_t axis) { return emit("squeeze", {x}, {{"axes", axis}}); }
Term unsqueeze(Term x, int64_t axis) { return emit("unsqueeze", {x}, {{"axes", axis}}); }
Term move_axis(Term x, int64_t source, int64_t destination) {
  return emit("move_axis", {x}, {{"source", source}, {"destination", destination}});
}
Term concat(const Terms& parts, int64_t axis) { return emit("concat", parts, {{"axis", axis}}); }
Term gather(Term x, Term indices, int64_t axis) {
  return emit("gather", {x, indices}, {{"axis", axis}});
}

Term between(Term x, int64_t axis, int64_t start, int64_t end) {
  return emit("slice", {x}, {{"starts", start}, {"ends", end}, {"axes", axis}});
}

Term extent_of(Term x, int64_t axis) {
  return emit("shape_of", {x}, {{"start", axis}, {"end", axis == -1 ? INT64_MAX : axis + 1}});
}

Term count_to(Term count) {
  const Term limit = cast(count, DType::Int32);
  return emit("range", {number_like(limit, 0), limit});
}

Term fit_axis(Term x, int64_t axis, Term extent) {
  const Term added = cast(extent, DType::Int64) - extent_of(x, axis);
  return emit("pad", {x, concat({added.builder->list({0}), added}, 0)}, {{"axes", axis}});
}

Terms scan(const Terms& states, Term sequence, const Step& step) {
  Terms operands{{}, {}};
  operands.insert(operands.end(), states.begin(), states.end());
  operands.push_back(sequence);
  Builder& outer = innermost(operands);

  Builder body(&outer);
  body.input();  // The trip's number.
  const Term goes_on = body.input();
  Terms carried(states.size());
  for (Term& state : carried) state = body.input();
  Terms results = step(carried, body.input());
  results.insert(results.begin(), goes_on);

  Program::Statement loop;
  loop.kind = Program::Statement::kLoop;
  loop.bodies = {body.finish(results, operands)};
  loop.carried = static_cast<int>(states.size());
  loop.sequences = 1;
  return outer.add(std::move(loop), operands, results.size() - 1);
}

}  // namespace ingot::tflite
