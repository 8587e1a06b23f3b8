#include "backend/constants.h"

#include <algorithm>

#include "backend/device_memory.h"
#include "backend/passes.h"
#include "backend/plan.h"

namespace ingot {
namespace {

// A tensor this small costs nothing to keep, and less to evaluate plainly than to compile for.
constexpr int64_t kSmall = 4096;

}  // namespace

std::vector<bool> find_given(const Graph& graph, bool fold) {
  // Folding a broadcast would store more than its sources hold, so this follows how much they do.
  std::vector<int64_t> source_size(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    const bool computes = node.is_leaf() || node.is_product() || node.prim == Prim::Reduce ||
                          node.prim == Prim::Result;
    int64_t total = computes ? node.type.size() : 0;
    for (const NodeId operand : node.operands) {
      total = std::min(total + source_size[operand], node.type.size());
    }
    source_size[id] = total;
  }

  // An expression of constants alone is the user's work, and runs when it is read.
  std::vector<bool> feeds_variable(graph.size());
  std::vector<bool> given(graph.size());
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    const bool is_constant = node.known != Known::AtRun;
    const bool is_free = node.prim == Prim::View || node.prim == Prim::Iota;
    const bool folds = fold && is_constant && feeds_variable[id] && node.prim != Prim::Routine;
    given[id] = given[id] || node.is_leaf() ||
                (folds && !is_free && node.type.size() <= std::max(source_size[id], kSmall));
    for (const NodeId operand : node.operands) {
      // A routine may prepare for its constant operands, so those must be at hand when it is bound.
      if (node.prim == Prim::Routine && graph[operand].known != Known::AtRun && fold)
        given[operand] = true;
      if (!is_constant || feeds_variable[id]) feeds_variable[operand] = true;
    }
  }
  for (const NodeId output : graph.outputs) given[output] = false;
  return given;
}

Derivation::Derivation(const Graph& graph, NodeId root, std::optional<Packer> packer,
                       const Settings& settings, DeviceMemory* memory)
    : graph_(graph.extract(root)),
      packer_(std::move(packer)),
      settings_(settings),
      memory_(memory) {
  settings_.device = &settings.device->host();
}

std::shared_ptr<Storage> Derivation::get(const InputReader& read_argument) const {
  const auto make = [&] {
    const Tensor value = compute_constant(graph_, settings_, read_argument);
    const std::shared_ptr<Storage> contents =
        packer_ ? packer_->pack(value, settings_.threads) : value.storage;
    return memory_ != nullptr ? uploaded(*contents, *memory_) : contents;
  };
  const bool is_leaf = graph_[graph_.outputs[0]].is_leaf();
  if (is_leaf && !packer_) {
    const std::shared_ptr<Storage> source =
        compute_constant(graph_, settings_, read_argument).storage;
    return memory_ != nullptr ? shared_copy(*source, *memory_) : source;
  }

  if (is_leaf && packer_->rearrange) {
    const Tensor source = compute_constant(graph_, settings_, read_argument);
    const auto change = packer_->rearrange(source.type, settings_.threads);
    if (auto packed = change ? source.storage->rearranged(packer_->recipe, *change) : nullptr)
      return packed;
  }

  Fingerprint recipe = Fingerprint().add(packer_ ? packer_->recipe : Fingerprint(), memory_);
  std::shared_ptr<Storage> largest_source;
  for (NodeId id = 0; id < graph_.size(); ++id) {
    const Node& node = graph_[id];
    if (!node.is_leaf()) {
      recipe.add(fingerprint(node), node.operands);
      continue;
    }
    const Tensor source = node.prim == Prim::Input ? read_argument(node.index()) : node.tensor();
    recipe.add(fingerprint(source));
    if (!largest_source || source.storage->bytes() > largest_source->bytes()) {
      largest_source = source.storage;
    }
  }
  return largest_source ? largest_source->derived(recipe, make) : make();
}

Tensor compute_constant(const Graph& graph, const Settings& settings,
                        const InputReader& read_argument) {
  const Node& root = graph[graph.outputs[0]];
  bool small = true;
  for (NodeId id = 0; id < graph.size(); ++id) small &= graph[id].type.size() <= kSmall;
  if (small || root.is_leaf()) return evaluate(graph, graph.outputs, read_argument)[0];

  const CompiledPlan plan(graph, settings, {.fold = false});
  std::vector<const void*> arguments;
  for (int index = 0; index < plan.argument_count(); ++index) {
    arguments.push_back(plan.uses_argument(index) ? read_argument(index).data() : nullptr);
  }
  Tensor result = Tensor::allocate(root.type);
  void* const destination = result.data();
  Binding binding = plan.bind(read_argument);
  plan.run(binding, arguments, {&destination, 1});
  return result;
}

}  // namespace ingot
