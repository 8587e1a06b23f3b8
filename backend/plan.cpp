#include "backend/plan.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <numeric>

#include "backend/arena.h"
#include "backend/fail.h"
#include "backend/fusion_stops.h"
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
    : settings_(settings), folds_(options.fold), is_nested_(options.is_nested) {
  if (settings.device != nullptr) {
    compile(graph, settings, options);
  } else {
    compile_for_reference(graph, options);
  }
  description_.arena_bytes = arena_bytes_;
  if (memory_ != nullptr) prepare_for_device();
}

void CompiledPlan::compile(const Graph& source, const Settings& settings, CompileOptions options) {
  const Device& device = *settings.device;
  memory_ = device.memory();
  Renaming renaming(options.describe ? source.size() : 0);
  std::iota(renaming.begin(), renaming.end(), 0);
  const std::optional<Graph> narrowed = narrow_integers(source, device, renaming);
  const Graph graph = simplify(narrowed ? *narrowed : source, device, renaming);
  const std::vector<bool> given = find_given(graph, options.fold);
  std::vector<Stage> stages = build_stages(graph, given, settings.fuse);
  if (settings.fuse) merge_stages(graph, stages);
  const Layouts layouts = choose_layouts(graph, device, stages);
  Schedule schedule = group_kernels(graph, device, std::move(stages), settings.fuse);
  if (settings.fuse && options.fold && options.chain)
    chain_kernels(graph, given, settings, schedule);

  std::vector<Buffer> homes(graph.size());
  for (int index = 0; index < std::ssize(graph.outputs); ++index) {
    homes[graph.outputs[index]] = {Buffer::Result, index};
  }
  for (const auto& [id, buffer] : schedule.locals) homes[id] = buffer;

  if (options.describe) {
    for (std::string& stop : find_fusion_stops(graph, schedule.kernels, settings.fuse)) {
      Kernel& kernel = schedule.kernels[description_.kernels.size()];
      description_.kernels.emplace_back(describe(kernel, graph, homes, device)).fusion_stop =
          std::move(stop);
      // A loop that comes back to the host on each trip runs on both.
      const auto& call = kernel.stages.empty() ? std::nullopt : kernel.stages[0].call;
      if (memory_ != nullptr && call && call->routine->queued_kernels &&
          !call->routine->queued_kernels(settings))
        description_.kernels.back().device += text("+", device.host().name());
    }
  }

  // Only the nodes that some kernel touches get a buffer.
  std::vector<int> buffer_of(graph.size(), -1);
  const auto add_constant_buffer = [&](NodeId id, std::optional<Packer> packer) {
    const int place = add_constant({graph, id, std::move(packer), settings, memory_});
    return add_buffer(Buffer::Constant, place, graph[id].type);
  };
  const auto assign_buffer = [&](Access& access) {
    const NodeId id = access.tensor;
    if (id < 0) return;
    const Node& node = graph[id];
    if (buffer_of[id] >= 0) {
    } else if (node.prim == Prim::Input && (node.known == Known::AtRun || memory_ == nullptr)) {
      use_argument(node.index(), Use::kAddress);
      buffer_of[id] = add_buffer(Buffer::Argument, node.index(), node.type);
    } else if (given[id]) {
      buffer_of[id] = add_constant_buffer(id, std::nullopt);
    } else {
      buffer_of[id] = add_buffer(homes[id].home, homes[id].place, node.type);
      if (homes[id].home == Buffer::Local) buffers_.back() = homes[id];
    }
    access.tensor = buffer_of[id];
  };
  for (Kernel& kernel : schedule.kernels) {
    kernel.for_each_stage([&](Stage& stage) {
      if (stage.call) {
        Call& call = calls_.emplace_back(Call{stage.call->routine, {}, {}, {}, {}});
        for (Access& operand : stage.call->operands) {
          const NodeId id = operand.tensor;
          call.operand_types.push_back(graph[id].type);
          const bool is_constant = options.fold && given[id] && graph[id].known != Known::AtRun;
          call.host_constants.push_back(
              is_constant ? add_constant({graph, id, std::nullopt, settings, nullptr}) : -1);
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
      product.weights->tensor = add_constant_buffer(id, packer);
    });
  }
  arena_bytes_ = place_in_arena(schedule.kernels, buffers_);
  if (options.describe)
    map_ =
        map_plan(source, {renaming, graph, given, layouts, schedule.kernels, buffer_of, buffers_});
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
    use_argument(graph[id].index(), Use::kAddress);
    add_buffer(Buffer::Argument, graph[id].index(), graph[id].type);
  }
  Plan::Kernel description{
      .kind = "reference", .device = "reference", .ops = graph.origins, .results = {}};
  for (int index = 0; index < std::ssize(graph.outputs); ++index) {
    add_buffer(Buffer::Result, index, graph[graph.outputs[index]].type);
    description.results.push_back(to_string(graph[graph.outputs[index]].type));
  }
  if (options.describe) {
    description.fusion_stop = "the reference evaluator runs each primitive by itself";
    description_.kernels.push_back(std::move(description));
    map_ = map_reference_plan(graph, buffers_);
  }
  kernels_.push_back(std::make_unique<ReferenceKernel>(graph, std::move(inputs)));
}

int CompiledPlan::add_buffer(Buffer::Home home, int64_t place, const TensorType& type) {
  buffers_.push_back({home, place, type.dtype, type.size()});
  return static_cast<int>(buffers_.size()) - 1;
}

int CompiledPlan::add_constant(Derivation derivation) {
  if (derivation.needs_arguments()) {
    const Graph& graph = derivation.graph();
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (graph[id].prim == Prim::Input) use_argument(graph[id].index(), Use::kContents);
    }
    constants_.push_back({nullptr, std::move(derivation)});
  } else {
    constants_.push_back({derivation.get(nullptr), std::nullopt});
  }
  return static_cast<int>(constants_.size()) - 1;
}

void CompiledPlan::use_argument(int index, Use use) {
  if (index >= argument_count()) used_arguments_.resize(index + 1);
  used_arguments_[index] = std::max(used_arguments_[index], use);
}

Binding CompiledPlan::bind(const InputReader& read_constant) const {
  Binding binding{{}, std::vector<std::byte*>(buffers_.size() + 2), {}};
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
      return {call.operand_types[index], binding.constants[call.host_constants[index]]};
    };
    binding.calls.push_back({call.routine->bind(settings_, folds_ ? read_operand : nullptr),
                             std::vector<const void*>(call.operands.size()),
                             std::vector<void*>(call.results.size())});
    if (memory_ == nullptr) continue;
    if (call.routine->queued_kernels) {
      // A recording of it holds the addresses of buffers that only this binding keeps.
      binding.identity = Fingerprint::unique();
      continue;
    }
    auto& staged = binding.calls.back().staged;
    for (size_t i = 0; i < call.operands.size(); ++i) {
      const int64_t count = element_count(call.operands[i].positions.shape);
      staged.push_back(
          call.host_constants[i] >= 0
              ? binding.constants[call.host_constants[i]]
              : std::make_shared<Storage>(count * call.operand_types[i].dtype.bytes()));
    }
    for (const TensorType& type : call.routine->results)
      staged.push_back(std::make_shared<Storage>(type.bytes()));
  }
  if (memory_ != nullptr && is_nested_)
    binding.arena = std::make_shared<Storage>(arena_bytes_, memory_);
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
  if (!bound.staged.empty()) return run_staged(call, bound, binding.addresses.back());
  bound.run(bound.operands, bound.results);
}

void CompiledPlan::run(Binding& binding, std::span<const void* const> arguments,
                       std::span<void* const> results, const KernelWatcher& watcher) const {
  const ArenaLoan loan(binding.arena ? 0 : arena_bytes_, memory_);
  std::byte* const arena = binding.arena ? binding.arena->data() : loan.data();
  for (size_t index = 0; index < buffers_.size(); ++index) {
    const Buffer& buffer = buffers_[index];
    std::byte*& address = binding.addresses[index];
    if (buffer.home == Buffer::Arena) address = arena + buffer.place;
    if (buffer.home == Buffer::Result) address = static_cast<std::byte*>(results[buffer.place]);
    if (buffer.home == Buffer::Argument) {
      address = static_cast<std::byte*>(const_cast<void*>(arguments[buffer.place]));
    }
  }
  if (memory_ != nullptr) return run_on_device(binding, arena, watcher);
  using Clock = std::chrono::steady_clock;
  for (size_t index = 0, calls = 0; index < kernels_.size(); ++index) {
    const auto start = !watcher ? Clock::time_point() : Clock::now();
    if (kernels_[index]) {
      kernels_[index]->run(binding.addresses.data());
    } else {
      run_call(calls++, binding);
    }
    if (watcher) watcher(index, std::chrono::duration<double>(Clock::now() - start).count());
  }
}

}  // namespace ingot
