#include "formats/tflite/reader.h"

#include <algorithm>
#include <set>

#include "formats/tflite/frame.h"

namespace ingot::tflite {
namespace {

// The first subgraph under its tensors' names, as LiteRT's interpreter shows it.
Signature main_entry(const Model& model) {
  const Subgraph& graph = entry(model.subgraphs, 0, "subgraph");
  const auto ports = [&](const Shape& tensors, std::string_view role) {
    std::vector<Signature::Port> list;
    std::set<std::string> taken;
    for (const int64_t tensor : tensors) {
      // Names may be stripped to save space, but each port needs its own.
      std::string name = graph.tensors[tensor].name;
      while (name.empty() || !taken.insert(name).second)
        name = text(name.empty() ? role : name, "_", list.size());
      list.push_back({name, tensor});
    }
    return list;
  };
  return {"", 0, ports(graph.inputs, "input"), ports(graph.outputs, "output")};
}

TensorInfo tensor_info(const std::string& name, const TensorDef& tensor) {
  if (tensor.type.packed_bits > 0) throw Unsupported(text("the type ", tensor.type.name));
  return {name,
          tensor.dtype(),
          tensor.signature,
          std::vector<std::string>(tensor.rank()),
          tensor.has_rank,
          tensor.quantization};
}

Program read_entry(Reading& reading, const Signature& signature) {
  Builder builder;
  Program& program = builder.program;
  Terms variables(reading.variable_types.size());
  for (Term& variable : variables) variable = builder.new_value();
  const Terms first_values = variables;
  Frame frame(reading, signature.subgraph, builder, variables);

  const auto declare = [&](const char* what, const Signature::Port& port, auto& infos, auto use) {
    try {
      TensorInfo info = tensor_info(port.name, frame.graph.tensors[port.tensor]);
      use();
      infos.push_back(std::move(info));
    } catch (const Unsupported& reason) {
      reading.refusals.add(what, reason, port.name);
      frame.set(port.tensor, {builder.add(stand_in(what, reason, ""), {}, 1)[0]});
    }
  };
  for (const Signature::Port& port : signature.inputs)
    declare("an input", port, program.inputs, [&] { frame.set(port.tensor, {builder.input()}); });
  frame.read_operators();
  if (signature.outputs.empty() && variables.empty()) fail("the graph has no outputs");
  for (const Signature::Port& port : signature.outputs) {
    declare("an output", port, program.outputs, [&] {
      const Term value = frame.get(port.tensor).value;
      if (!value) fail_damaged("the output \"", port.name, "\" is a handle");
      program.output_values.push_back(value.id);
    });
  }
  for (size_t i = 0; i < variables.size(); ++i) {
    program.input_values.push_back(first_values[i].id);
    program.output_values.push_back(variables[i].id);
  }
  return std::move(program);
}

// Variables are zero, unless an initialising subgraph assigns something else.
std::shared_ptr<const Program> read_start(Reading& reading) {
  Builder builder;
  Terms variables;
  for (const TensorDef* type : reading.variable_types) {
    const int64_t zero =
        type != nullptr && type->quantization ? type->quantization->zero_point[0] : 0;
    const Term value = builder.scalar(zero, type != nullptr ? type->dtype() : DType());
    variables.push_back(
        emit("full", {value}, {{"shape", type != nullptr ? type->shape : Shape()}}));
  }
  for (const int64_t subgraph : std::set(reading.initializers))
    Frame(reading, subgraph, builder, variables).read_operators();
  Terms captured;
  return variables.empty() ? nullptr : builder.finish(variables, captured);
}

}  // namespace

bool is_model(std::string_view bytes) { return bytes.size() >= 8 && bytes.substr(4, 4) == "TFL3"; }

Program read_program(std::string_view bytes, const MappedFile* file, IfUnsupported policy) {
  // FlatBuffers reads numbers in place.
  if (reinterpret_cast<uintptr_t>(bytes.data()) % alignof(uint64_t) != 0)
    return read_program(Tensor::copy_of({DType::UInt8, {std::ssize(bytes)}}, bytes.data()).bytes(),
                        nullptr, policy);

  const Model model = parse_model(bytes);
  Reading reading(model, file);
  Program program = read_entry(reading, main_entry(model));
  std::vector<Program> entries;
  for (const Signature& signature : model.signatures)
    entries.push_back(read_entry(reading, signature));
  program.start = read_start(reading);
  if (policy == IfUnsupported::kFail) reading.refusals.throw_if_any();
  for (size_t i = 0; i < entries.size(); ++i) {
    entries[i].start = program.start;
    program.signatures[model.signatures[i].name] =
        std::make_shared<const Program>(std::move(entries[i]));
  }
  return program;
}

}  // namespace ingot::tflite
