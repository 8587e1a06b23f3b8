#include "formats/tflite/rules.h"

// The ops that call subgraphs, and those on variables. A handle is followed while the model is
// read, so that a variable is a plain value, which branches and loops pass along.
namespace ingot::tflite {
namespace {

using enum Form;

Contents inputs_from(const Node& node, size_t first) {
  Contents inputs;
  for (size_t i = first; i < node.op.inputs.size(); ++i) {
    node.declared(i);
    inputs.push_back(node.content(i));
  }
  return inputs;
}

void require_count(const Contents& results, size_t count) {
  if (results.size() != count)
    fail_damaged("a subgraph gives ", results.size(), " results, not ", count);
}

Outputs set_outputs(const Node& node, const Contents& results) {
  require_count(results, node.op.outputs.size());
  for (size_t i = 0; i < results.size(); ++i) node.frame.set(node.op.outputs[i], results[i]);
  return {};
}

// The terms that a body passes on: those that `contents` hold, and the variables.
std::vector<Term*> terms_of(Contents& contents, Terms& variables) {
  std::vector<Term*> terms;
  for (Content& content : contents) {
    if (content.value) terms.push_back(&content.value);
    if (content.imaginary) terms.push_back(&content.imaginary);
  }
  for (Term& variable : variables) terms.push_back(&variable);
  return terms;
}

void append(Terms& list, const std::vector<Term*>& terms) {
  for (const Term* term : terms) list.push_back(*term);
}

void require_alike(const Contents& a, const Contents& b) {
  require_count(a, b.size());
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i].variable != b[i].variable || !a[i].imaginary != !b[i].imaginary)
      throw Unsupported("a handle or a type that is known only when the model runs");
  }
}

void add_statement(Node& node, const Program::Statement& statement, const Terms& operands,
                   Contents& results) {
  const std::vector<Term*> targets = terms_of(results, node.frame.variables);
  const Terms values = node.builder.add(statement, operands, targets.size());
  for (size_t i = 0; i < values.size(); ++i) *targets[i] = values[i];
}

Outputs branch(Node& node) {
  const Contents inputs = inputs_from(node, 1);
  Program::Statement statement;
  statement.kind = Program::Statement::kIf;
  Terms operands{emit("identity", {node[0]})};
  Contents results[2];
  for (const int side : {0, 1}) {
    Builder body(&node.builder);
    Terms variables = node.frame.variables;
    results[side] = node.frame.call(node.options.get<int32_t>(side), body, inputs, variables);
    Terms given;
    append(given, terms_of(results[side], variables));
    statement.bodies.push_back(body.finish(given, operands));
  }
  require_alike(results[0], results[1]);
  add_statement(node, statement, operands, results[0]);
  return set_outputs(node, results[0]);
}

Outputs loop(Node& node) {
  Frame& frame = node.frame;
  const int64_t body_index = node.options.get<int32_t>(1);
  const Subgraph& graph = entry(frame.reading.model.subgraphs, body_index, "subgraph");
  const Contents inputs = inputs_from(node, 0);
  if (graph.inputs.size() != inputs.size() || graph.outputs.size() != inputs.size())
    fail_damaged("its body does not take and give ", inputs.size(), " values");
  const auto condition = [&](Builder& target, const Contents& values, Terms& variables) {
    const Contents results = frame.call(node.options.get<int32_t>(0), target, values, variables);
    require_count(results, 1);
    return emit("identity", {results[0].value});
  };
  // What the body only hands on, such as a weight, is not carried, and so stays a constant.
  const auto carried_of = [&](const Contents& all) {
    Contents carried;
    for (size_t i = 0; i < all.size(); ++i) {
      if (graph.inputs[i] != graph.outputs[i]) carried.push_back(all[i]);
    }
    return carried;
  };
  const auto with_the_rest = [&](const Contents& carried) {
    Contents all = inputs;
    for (size_t i = 0, next = 0; i < all.size(); ++i) {
      if (graph.inputs[i] != graph.outputs[i]) all[i] = carried[next++];
    }
    return all;
  };

  Terms operands{{}, condition(node.builder, inputs, frame.variables)};
  Contents carried = carried_of(inputs);
  append(operands, terms_of(carried, frame.variables));
  Program::Statement statement;
  statement.kind = Program::Statement::kLoop;
  statement.carried = static_cast<int>(operands.size()) - 2;

  Builder body(&node.builder);
  body.input();  // The trip's number.
  body.input();  // The condition, which holds.
  Terms variables = frame.variables;
  for (Term* term : terms_of(carried, variables)) *term = body.input();
  const Contents next = frame.call(body_index, body, with_the_rest(carried), variables);
  require_alike(next, inputs);
  Terms given{condition(body, next, variables)};
  carried = carried_of(next);
  append(given, terms_of(carried, variables));
  statement.bodies = {body.finish(given, operands)};

  add_statement(node, statement, operands, carried);
  return set_outputs(node, with_the_rest(carried));
}

// An op that only some runtimes know, with a subgraph that spells it out.
Outputs composite(Node& node) {
  return set_outputs(node, node.frame.call(node.options.get<int32_t>(1), node.builder,
                                           inputs_from(node, 0), node.frame.variables));
}

Outputs call_once(Node& node) {
  node.frame.reading.initializers.insert(node.options.get<int32_t>(0));
  return {};
}

Outputs handle(Node& node) {
  return set_outputs(node, {{.variable = node.frame.reading.handle_variables.at(&node.op)}});
}

// The variable that input 0 names, which holds a tensor like `type`.
Term& variable_of(const Node& node, const TensorDef& type) {
  const int number = node.content(0).variable;
  if (number < 0) throw Unsupported("a handle that is known only when the model runs");
  type.dtype();
  const TensorDef*& known = node.frame.reading.variable_types[number];
  if (known == nullptr) known = &type;
  return node.frame.variables[number];
}

Outputs read_variable(Node& node) { return variable_of(node, node.output()); }

Outputs assign_variable(Node& node) {
  const Term value = emit("identity", {node[1]});
  variable_of(node, node.declared(1)) = value;
  return {};
}

constexpr Rule kRules[] = {
    {"ASSIGN_VARIABLE", kStored, "", 0, "", assign_variable},
    {"CALL_ONCE", kStored, "", 103, "", call_once},
    {"IF", kStored, "", 92, "", branch},
    {"READ_VARIABLE", kStored, "", 0, "", read_variable},
    {"STABLEHLO_COMPOSITE", kStored, "", kSecondUnion + 21, "", composite},
    {"VAR_HANDLE", kStored, "", 0, "", handle},
    {"WHILE", kStored, "", 93, "", loop},
};

}  // namespace

Rules control_rules() { return kRules; }

}  // namespace ingot::tflite
