#include "formats/onnx/reader.h"

#include <algorithm>
#include <functional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "formats/encoding.h"
#include "formats/onnx/control_flow.h"
#include "formats/onnx/dependencies.h"
#include "formats/onnx/refusals.h"
#include "formats/onnx/rules.h"
#include "formats/onnx/unbinding.h"

namespace ingot::onnx {
namespace {

constexpr ValueId kAbsent = Program::kAbsent;
// Functions that call each other could otherwise expand a small file without end.
constexpr int64_t kMostInlinedNodes = 1 << 21;

/// What all the graphs of one model share.
struct ModelState {
  const ModelProto& model;
  TensorReader tensors;
  Refusals refusals = {};
  int64_t inlined_nodes = 0;
};

/// What a node means depends on the function that it is in.
struct Frame {
  const Opsets* opsets;
  /// The caller's attributes, and then the function's defaults.
  std::vector<AttributeProto> arguments = {};
  std::string label_prefix = {};
};

TensorInfo tensor_info(const ValueInfoProto& proto) {
  TensorInfo info{std::string(proto.name), {}, {}, {}, proto.shape.has_value()};
  if (proto.elem_type != 0) info.dtype = element_type(proto.elem_type);
  if (!proto.shape) return info;
  for (const ValueInfoProto::Dimension& dimension : *proto.shape) {
    info.shape.push_back(std::max<int64_t>(dimension.value, -1));
    info.dim_names.emplace_back(dimension.value < 0 ? dimension.param : "");
  }
  return info;
}

const Op* find_custom_op(std::string_view name) {
  const Op* op = find_op(name);
  return op != nullptr && op->group == kCustomGroup ? op : nullptr;
}

void call_custom_op(const Op& op, NodeCall& call) {
  for (const AttributeProto& attribute : call.node().attributes) {
    const auto* value = std::get_if<Attribute::Value>(&attribute.value);
    if (value == nullptr) throw Unsupported(text("this kind of value for ", attribute.name));
    call.attributes.emplace_back(attribute.name, 0).value = *value;
  }
  call.define(call.outputs, op.name, call.inputs, call.attributes);
}

/// Reads one graph, subgraph or call of a function into a program.
class GraphReader {
 public:
  /// A subgraph sees the names of its `parent`.
  GraphReader(ModelState& state, const GraphProto& graph, const Frame& frame, Program& program,
              int depth, GraphReader* parent = nullptr)
      : state_(state),
        graph_(graph),
        frame_(frame),
        program_(program),
        depth_(depth),
        parent_(parent) {
    if (depth > kMostNesting)
      fail("its graphs and functions nest more than ", kMostNesting,
           " deep, or a function calls itself");
    for (const TensorProto& weight : graph.initializers) {
      declare(weight.name).read_weight = [&] { return state.tensors.read(weight); };
    }
    for (const SparseTensorProto& weight : graph.sparse_initializers) {
      declare(weight.values.name).read_weight = [&] { return state.tensors.read(weight); };
    }
  }

  void read_main_graph() {
    const std::vector<const ValueInfoProto*> inputs = declare_inputs();
    program_.input_values.clear();
    for (const ValueInfoProto* input : inputs) {
      const ValueId id = names_[input->name].id;
      unless_refused("an input", input->name, {id}, [&] {
        if (input->elem_type == 0) throw Unsupported("a type that is not a tensor");
        program_.inputs.push_back(tensor_info(*input));
        program_.input_values.push_back(id);
      });
    }
    program_.output_values = read_nodes();
    declare_outputs();
  }

 private:
  /// What the graph says about one of its names.
  struct Definition {
    ValueId id = kAbsent;
    /// Set for a weight until its first use, so that an unused one is never copied.
    std::function<Tensor()> read_weight;
  };

  void add_stand_in(const std::string& op, const Unsupported& reason, std::string_view label,
                    ValueIds inputs, ValueIds results) {
    Program::Statement& added =
        program_.statements.emplace_back(stand_in(op, reason, std::string(label)));
    added.inputs = std::move(inputs);
    added.outputs = std::move(results);
  }

  // If it is refused, a stand-in defines `results`.
  template <typename Read>
  void unless_refused(const char* what, std::string_view name, const ValueIds& results, Read read) {
    try {
      read();
    } catch (const Unsupported& reason) {
      state_.refusals.add(what, reason, std::string(name));
      add_stand_in(what, reason, name, {}, results);
    }
  }

  Definition& declare(std::string_view name) {
    const auto [entry, is_new] = names_.try_emplace(name);
    if (!is_new) fail("\"", name, "\" is defined twice");
    entry->second.id = program_.new_value();
    program_.names[entry->second.id] = text(frame_.label_prefix, name);
    return entry->second;
  }

  std::vector<const ValueInfoProto*> declare_inputs() {
    std::vector<const ValueInfoProto*> inputs;
    for (const ValueInfoProto& input : graph_.inputs) {
      // Before IR version 4, every weight had to be listed as an input too.
      if (names_.contains(input.name) && names_[input.name].read_weight) continue;
      program_.input_values.push_back(declare(input.name).id);
      inputs.push_back(&input);
    }
    return inputs;
  }

  void declare_outputs() {
    for (const ValueInfoProto& output : graph_.outputs) {
      unless_refused("an output", output.name, {},
                     [&] { program_.outputs.push_back(tensor_info(output)); });
    }
  }

  ValueId use(std::string_view name) {
    if (name.empty()) return kAbsent;
    const auto entry = names_.find(name);
    if (entry == names_.end()) return capture(name);
    Definition& definition = entry->second;
    try {
      if (definition.read_weight)
        program_.constants.emplace(definition.id, std::exchange(definition.read_weight, nullptr)());
    } catch (const Unsupported& reason) {
      add_stand_in("a constant", reason, name, {}, {definition.id});
      throw;
    }
    return definition.id;
  }

  // A constant of an enclosing graph becomes a constant here too, and any other value an input.
  ValueId capture(std::string_view name) {
    if (parent_ == nullptr) fail("\"", name, "\" is used, but nothing defines it");
    const ValueId outer = parent_->use(name);
    if (outer == kAbsent) return kAbsent;
    const ValueId id = declare(name).id;
    if (const Tensor* tensor = parent_->program_.find_constant(outer)) {
      program_.constants.emplace(id, *tensor);
    } else {
      program_.input_values.push_back(id);
      captured_.push_back(outer);
    }
    return id;
  }

  // Gives the graph's outputs.
  ValueIds read_nodes() {
    for (const NodeProto& node : graph_.nodes) {
      for (const std::string_view name : node.outputs) {
        if (!name.empty()) declare(name);
      }
    }
    const Dependencies dependencies(graph_);
    for (const NodeProto* node : dependencies.nodes)
      read_node(with_arguments(*node), dependencies.used);
    ValueIds outputs;
    for (const ValueInfoProto& output : graph_.outputs) {
      if (output.name.empty()) fail("an output has no name");
      // If it is refused, any value will do.
      outputs.push_back(program_.new_value());
      unless_refused("an output", output.name, {outputs.back()},
                     [&] { outputs.back() = use(output.name); });
      if (outputs.back() == kAbsent) fail("the output \"", output.name, "\" is an absent input");
    }
    return outputs;
  }

  // An attribute that refers to one that the caller left out is left out too.
  NodeProto with_arguments(NodeProto node) const {
    std::erase_if(node.attributes, [&](const AttributeProto& attribute) {
      return !attribute.reference.empty() &&
             std::ranges::count(frame_.arguments, attribute.reference, &AttributeProto::name) == 0;
    });
    for (AttributeProto& attribute : node.attributes) {
      if (attribute.reference.empty()) continue;
      attribute.value = std::ranges::find(frame_.arguments, std::exchange(attribute.reference, {}),
                                          &AttributeProto::name)
                            ->value;
    }
    return node;
  }

  // Only a node needs it, so an import that nothing uses may be of any version.
  int64_t opset_of(std::string_view domain) const {
    for (const Opsets* opsets : {frame_.opsets, &state_.model.opsets}) {
      const auto opset = opsets->find(domain);
      if (opset == opsets->end()) continue;
      if (!domain.empty() || opset->second <= kNewestOpset) return opset->second;
      fail("opset ", opset->second, " is not supported; export the model for opset ", kNewestOpset,
           " or an older one");
    }
    if (domain.empty()) fail("the file is truncated or damaged: it imports no opset");
    return 1;
  }

  void read_node(NodeProto node, const std::set<std::string_view>& used) {
    const std::string label =
        frame_.label_prefix + NodeCall(node, program_, state_.tensors).label();
    node.name = label;
    NodeCall call(node, program_, state_.tensors);
    ValueIds inputs;
    ValueIds outputs;
    for (const std::string_view name : node.outputs)
      outputs.push_back(used.contains(name) ? names_[name].id : kAbsent);
    try {
      for (const std::string_view name : node.inputs) inputs.push_back(use(name));
      call.inputs = inputs;
      call.outputs = outputs;
      dispatch(call);
    } catch (const Unsupported& reason) {
      state_.refusals.add(describe(node), reason, label);
      add_stand_in(op_name(node), reason, label, inputs, outputs);
    }
  }

  // A user's op never takes the place of a standard one that Ingot has.
  void dispatch(NodeCall& call) {
    const NodeProto& node = call.node();
    const auto function = state_.model.functions.find({node.domain, node.op_type, node.overload});
    if (function != state_.model.functions.end()) return inline_function(function->second, call);
    const int64_t opset = opset_of(node.domain);
    const auto read = [&](const GraphProto& graph) { return read_subgraph(graph); };
    const std::string name = op_name(node);
    if (read_control_flow(call, name, opset, read)) return;

    const Op* custom = find_custom_op(name);
    if (custom == nullptr) custom = find_custom_op(node.op_type);
    const Rule* rule = nullptr;
    try {
      if (custom == nullptr || node.domain.empty()) rule = &find_rule(name, opset);
    } catch (const Unsupported&) {
      if (custom == nullptr) throw;
    }
    rule != nullptr ? apply_rule(*rule, call) : call_custom_op(*custom, call);
  }

  Subgraph read_subgraph(const GraphProto& graph) {
    Subgraph body;
    GraphReader reader(state_, graph, frame_, body.program, depth_ + 1, this);
    reader.declare_inputs();
    body.program.output_values = reader.read_nodes();
    reader.declare_outputs();
    body.captured = std::move(reader.captured_);
    return body;
  }

  void inline_function(const FunctionProto& function, const NodeCall& call) {
    const NodeProto& node = call.node();
    const GraphProto& body = function.body;
    if (node.inputs.size() > body.inputs.size() || node.outputs.size() > body.outputs.size()) {
      fail(describe(node), " \"", call.label(), "\" has more inputs or outputs than its function");
    }
    state_.inlined_nodes += 1 + std::ssize(body.nodes);
    if (state_.inlined_nodes > kMostInlinedNodes)
      fail("its functions expand to more than ", kMostInlinedNodes, " nodes");
    Frame frame{&function.opsets, node.attributes, call.label() + "/"};
    frame.arguments.insert(frame.arguments.end(), function.defaults.begin(),
                           function.defaults.end());
    GraphReader reader(state_, body, frame, program_, depth_ + 1);
    for (size_t i = 0; i < body.inputs.size(); ++i)
      reader.declare(body.inputs[i].name).id = call.input(i);
    const ValueIds results = reader.read_nodes();
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (!node.outputs[i].empty()) names_[node.outputs[i]].id = results[i];
    }
  }

  ModelState& state_;
  const GraphProto& graph_;
  const Frame& frame_;
  Program& program_;
  int depth_;
  GraphReader* parent_;
  std::unordered_map<std::string_view, Definition> names_;
  ValueIds captured_;
};

}  // namespace

Program read_program(std::string_view bytes, const std::optional<std::filesystem::path>& path,
                     const MappedFile* file, IfUnsupported policy) {
  ModelProto model = parse_model(bytes);
  if (!model.graph) fail("the file is truncated, or is not an ONNX model: it holds no graph");
  if (model.graph->outputs.empty()) fail("the graph has no outputs");
  gather_unbound_slices(*model.graph);
  ModelState state{model, TensorReader(path, file)};
  const Frame frame{&model.opsets};
  Program program;
  GraphReader(state, *model.graph, frame, program, 0).read_main_graph();
  if (policy == IfUnsupported::kFail) state.refusals.throw_if_any();
  describe_quantization(program);
  return program;
}

}  // namespace ingot::onnx
