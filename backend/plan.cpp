#include "backend/plan.h"

#include <absl/container/flat_hash_map.h>

#include <chrono>
#include <cstring>

#include "backend/arena.h"
#include "backend/passes.h"

namespace ingot {
namespace {

// Runs a whole graph on the reference evaluator. Its buffers are its inputs and then its outputs.
class ReferenceKernel : public Executable {
 public:
  ReferenceKernel(Graph graph, std::vector<NodeId> inputs)
      : graph_(std::move(graph)), inputs_(std::move(inputs)) {
    for (size_t i = 0; i < inputs_.size(); ++i) position_of_.emplace(graph_[inputs_[i]].index(), i);
  }

  void run(std::byte* const* addresses) const override {
    const InputReader read_input = [&](int index) {
      const size_t position = position_of_.at(index);
      return Tensor::copy_of(graph_[inputs_[position]].type, addresses[position]);
    };
    std::byte* const* destination = addresses + inputs_.size();
    for (const Tensor& result : evaluate(graph_, graph_.outputs, read_input)) {
      std::memcpy(*destination++, result.data(), result.type.bytes());
    }
  }

 private:
  Graph graph_;
  std::vector<NodeId> inputs_;
  absl::flat_hash_map<int, size_t> position_of_;
};

}  // namespace

CompiledPlan::CompiledPlan(const Graph& graph, const Settings& settings, CompileOptions options)
    : settings_(settings), folds_(options.fold) {
  if (settings.device != nullptr) {
    compile(graph, settings, options);
  } else {
    compile_for_reference(graph, options);
  }
  description_.arena_bytes = arena_bytes_;
}

void CompiledPlan::compile(const Graph& source, const Settings& settings, CompileOptions options) {
  const Device& device = *settings.device;
  const std::optional<Graph> narrowed = narrow_integers(source, device);
  const Graph graph = simplify(narrowed ? *narrowed : source, device);
  const std::vector<bool> given = find_given(graph, options.fold);
  std::vector<Stage> stages = build_stages(graph, given, settings.fuse);
  if (settings.fuse) merge_stages(graph, stages);
  choose_layouts(graph, device, stages);
  Schedule schedule = group_kernels(graph, device.traits(), std::move(stages), settings.fuse);

  std::vector<Buffer> homes(graph.size());
  for (int index = 0; index < std::ssize(graph.outputs); ++index) {
    homes[graph.outputs[index]] = {Buffer::Result, index};
  }
  for (const auto& [id, buffer] : schedule.locals) homes[id] = buffer;

  // Only the nodes that some kernel touches get a buffer.
  std::vector<int> buffer_of(graph.size(), -1);
  const auto assign_buffer = [&](Access& access) {
    const NodeId id = access.tensor;
    if (id < 0) return;
    const Node& node = graph[id];
    if (buffer_of[id] >= 0) {
    } else if (node.prim == Prim::Input) {
      use_argument(node.index());
      buffer_of[id] = add_buffer(Buffer::Argument, node.index(), node.type);
    } else if (given[id]) {
      buffer_of[id] = add_constant({graph, id, std::nullopt, settings}, node.type);
    } else {
      buffer_of[id] = add_buffer(homes[id].home, homes[id].place, node.type);
      if (homes[id].home == Buffer::Local) buffers_.back() = homes[id];
    }
    access.tensor = buffer_of[id];
  };
  for (Kernel& kernel : schedule.kernels) {
    if (options.describe) description_.kernels.push_back(describe(kernel, graph, homes, device));
    kernel.for_each_stage([&](Stage& stage) {
      if (stage.call) {
        Call& call = calls_.emplace_back(Call{stage.call->routine, {}, {}, {}});
        for (Access& operand : stage.call->operands) {
          call.operand_types.push_back(graph[operand.tensor].type);
          assign_buffer(operand);
        }
        call.operands = stage.call->operands;
        for (Sink& sink : stage.sinks) {
          // A routine writes all its results, also one that has been folded for others to read.
          if (given[sink.access.tensor]) {
            sink.access.tensor = add_buffer(Buffer::Arena, 0, graph[sink.access.tensor].type);
          } else {
            assign_buffer(sink.access);
          }
          call.results.push_back(sink.access.tensor);
        }
        return;
      }
      stage.for_each_access(assign_buffer);
      if (!stage.product) return;
      Product& product = *stage.product;
      assign_buffer(product.input);
      if (!product.weights) return;
      const NodeId id = product.weights->tensor;
      product.packed = options.fold && given[id] && graph[id].known != Known::AtRun;
      const Packer packer = product.packed ? device.packer(product) : Packer();
      product.packed = packer.pack != nullptr;
      if (!product.packed) return assign_buffer(*product.weights);
      product.weights->tensor = add_constant({graph, id, packer, settings}, graph[id].type);
    });
  }
  arena_bytes_ = place_in_arena(schedule.kernels, buffers_);
  for (const Kernel& kernel : schedule.kernels) {
    const bool is_call = !kernel.stages.empty() && kernel.stages[0].call;
    kernels_.push_back(is_call ? nullptr : device.compile(kernel, buffers_, settings.threads));
  }
}

void CompiledPlan::compile_for_reference(const Graph& graph, CompileOptions options) {
  std::vector<NodeId> inputs;
  for (const NodeId id : graph.ancestors(graph.outputs)) {
    if (graph[id].prim != Prim::Input) continue;
    inputs.push_back(id);
    use_argument(graph[id].index());
    add_buffer(Buffer::Argument, graph[id].index(), graph[id].type);
  }
  Plan::Kernel description{
      .kind = "reference", .device = "reference", .ops = graph.origins, .results = {}};
  for (int index = 0; index < std::ssize(graph.outputs); ++index) {
    add_buffer(Buffer::Result, index, graph[graph.outputs[index]].type);
    description.results.push_back(to_string(graph[graph.outputs[index]].type));
  }
  if (options.describe) description_.kernels.push_back(std::move(description));
  kernels_.push_back(std::make_unique<ReferenceKernel>(graph, std::move(inputs)));
}

int CompiledPlan::add_buffer(Buffer::Home home, int64_t place, const TensorType& type) {
  buffers_.push_back({home, place, type.dtype, type.size()});
  return static_cast<int>(buffers_.size()) - 1;
}

int CompiledPlan::add_constant(Derivation derivation, const TensorType& type) {
  if (derivation.needs_arguments()) {
    const Graph& graph = derivation.graph();
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (graph[id].prim == Prim::Input) use_argument(graph[id].index());
    }
    constants_.push_back({nullptr, std::move(derivation)});
  } else {
    constants_.push_back({derivation.get(nullptr), std::nullopt});
  }
  return add_buffer(Buffer::Constant, std::ssize(constants_) - 1, type);
}

void CompiledPlan::use_argument(int index) {
  if (index >= argument_count()) used_arguments_.resize(index + 1);
  used_arguments_[index] = true;
}

Binding CompiledPlan::bind(const InputReader& read_constant) const {
  Binding binding{{}, std::vector<std::byte*>(buffers_.size()), {}};
  for (const Constant& constant : constants_) {
    binding.constants.push_back(constant.derivation ? constant.derivation->get(read_constant)
                                                    : constant.contents);
  }
  for (size_t index = 0; index < buffers_.size(); ++index) {
    if (buffers_[index].home != Buffer::Constant) continue;
    binding.addresses[index] = binding.constants[buffers_[index].place]->data();
  }
  for (const Call& call : calls_) {
    const InputReader read_operand = [&](int index) -> Tensor {
      const Buffer& buffer = buffers_[call.operands[index].tensor];
      if (buffer.home == Buffer::Argument) return read_constant(static_cast<int>(buffer.place));
      return {call.operand_types[index], binding.constants[buffer.place]};
    };
    binding.calls.push_back({call.routine->bind(settings_, folds_ ? read_operand : nullptr),
                             std::vector<const void*>(call.operands.size()),
                             std::vector<void*>(call.results.size())});
  }
  return binding;
}

void CompiledPlan::run_call(size_t index, Binding& binding) const {
  const Call& call = calls_[index];
  Binding::Call& bound = binding.calls[index];
  for (size_t i = 0; i < call.operands.size(); ++i) {
    const auto& [buffer, positions] = call.operands[i];
    bound.operands[i] =
        binding.addresses[buffer] + positions.offset * buffers_[buffer].dtype.bytes();
  }
  for (size_t i = 0; i < call.results.size(); ++i)
    bound.results[i] = binding.addresses[call.results[i]];
  bound.run(bound.operands, bound.results);
}

void CompiledPlan::run(Binding& binding, std::span<const void* const> arguments,
                       std::span<void* const> results, std::span<double> seconds) const {
  const ArenaLoan arena(arena_bytes_);
  for (size_t index = 0; index < buffers_.size(); ++index) {
    const Buffer& buffer = buffers_[index];
    std::byte*& address = binding.addresses[index];
    if (buffer.home == Buffer::Arena) address = arena.data() + buffer.place;
    if (buffer.home == Buffer::Result) address = static_cast<std::byte*>(results[buffer.place]);
    if (buffer.home == Buffer::Argument) {
      address = static_cast<std::byte*>(const_cast<void*>(arguments[buffer.place]));
    }
  }
  using Clock = std::chrono::steady_clock;
  for (size_t index = 0, calls = 0; index < kernels_.size(); ++index) {
    const auto start = seconds.empty() ? Clock::time_point() : Clock::now();
    if (kernels_[index]) {
      kernels_[index]->run(binding.addresses.data());
    } else {
      run_call(calls++, binding);
    }
    if (!seconds.empty())
      seconds[index] = std::chrono::duration<double>(Clock::now() - start).count();
  }
}

}  // namespace ingot
