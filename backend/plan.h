#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "backend/constants.h"
#include "backend/device.h"
#include "backend/plan_map.h"
#include "backend/replays.h"
#include "backend/routine.h"
#include "ingot/plan.h"

namespace ingot {

/// A plan's state for one set of constant arguments. It serves one run at a time.
struct Binding {
  std::vector<std::shared_ptr<Storage>> constants;
  std::vector<std::byte*> addresses;

  struct Call {
    Routine::Run run;
    std::vector<const void*> operands;
    std::vector<void*> results;
    /// On a device with memory of its own, the host's copy of each operand and then each result.
    std::vector<std::shared_ptr<Storage>> staged = {};
  };
  std::vector<Call> calls;
  /// Only a plan that is nested in a device's plan has an arena of its own.
  std::shared_ptr<Storage> arena = nullptr;
  Fingerprint identity = {};
};

struct CompileOptions {
  /// Whether to fold constants and pack weights ahead of the runs.
  bool fold = true;
  /// Whether to fill in `description()` and `map()`.
  bool describe = false;
  /// Whether it runs as a step of another plan, which may be recording its kernels.
  bool is_nested = false;
  /// Whether convolutions and pools may form chains.
  bool chain = true;
};

/// Called as each kernel finishes, with its number and the time that it took.
using KernelWatcher = std::function<void(size_t kernel, double seconds)>;

/// A graph, ready to run. It is immutable, so that any number of threads may run it at once.
class CompiledPlan {
 public:
  CompiledPlan(const Graph& graph, const Settings& settings, CompileOptions options = {});

  int argument_count() const { return static_cast<int>(used_arguments_.size()); }
  /// False for an argument of which only the shape matters.
  bool uses_argument(int index) const { return use_of(index) != Use::kShape; }
  /// False too for a constant that `bind` has taken all that it needs from.
  bool needs_address(int index) const { return use_of(index) == Use::kAddress; }
  /// Where arguments and results must lie. Null is the host's memory.
  DeviceMemory* memory() const { return memory_; }
  /// As `Routine::queued_kernels`.
  std::optional<int64_t> queued_kernels() const;
  const Plan& description() const { return description_; }
  const PlanMap& map() const { return map_; }

  /// Folds and packs what follows from the constant arguments, or finds it already made.
  Binding bind(const InputReader& read_constant) const;

  /// Allocates nothing once the arena and the threads' scratch have grown to size. With `watcher`,
  /// it also times each kernel. A device with memory of its own may not have finished on return.
  void run(Binding& binding, std::span<const void* const> arguments, std::span<void* const> results,
           const KernelWatcher& watcher = nullptr) const;

 private:
  enum class Use : uint8_t { kShape, kContents, kAddress };

  struct Constant {
    /// One of the two is set: the contents if the plan's literals settle them, or how to get them.
    std::shared_ptr<Storage> contents;
    std::optional<Derivation> derivation;
  };

  struct Call {
    std::shared_ptr<const Routine> routine;
    /// These name buffers.
    std::vector<Access> operands;
    std::vector<TensorType> operand_types;
    std::vector<int> results;
    /// For each operand, the one of `constants_` that holds it in the host's memory, or -1.
    std::vector<int> host_constants;
  };

  /// Kernels that a device can be given in one step, or else one call that waits for the device.
  struct Batch {
    size_t first_kernel;
    size_t end_kernel;
    size_t first_call;
    int64_t queued;
  };

  Use use_of(int index) const {
    return index < argument_count() ? used_arguments_[index] : Use::kShape;
  }
  void run_call(size_t index, Binding& binding) const;
  // These are in device_run.cpp.
  void prepare_for_device();
  void run_on_device(Binding& binding, std::byte* arena, const KernelWatcher& watcher) const;
  void run_batch(const Batch& batch, Binding& binding, const KernelWatcher& watcher) const;
  void run_staged(const Call& call, Binding::Call& bound, const std::byte* fault) const;
  void check_fault(const std::byte* fault) const;

  void compile(const Graph& source, const Settings& settings, CompileOptions options);
  void compile_for_reference(const Graph& graph, CompileOptions options);
  int add_buffer(Buffer::Home home, int64_t place, const TensorType& type);
  /// Gives its place among `constants_`.
  int add_constant(Derivation derivation);
  void use_argument(int index, Use use);

  std::vector<Buffer> buffers_;
  std::vector<Constant> constants_;
  /// Null stands for the next of `calls_`.
  std::vector<std::unique_ptr<Executable>> kernels_;
  std::vector<Call> calls_;
  Settings settings_;
  bool folds_;
  bool is_nested_;
  std::vector<Use> used_arguments_;
  int64_t arena_bytes_ = 0;
  Plan description_;
  PlanMap map_;

  DeviceMemory* memory_ = nullptr;
  std::vector<Batch> batches_;
  bool may_fault_ = false;
  mutable Replays replays_;
};

/// What `explain` shows of a kernel whose accesses still name nodes.
Plan::Kernel describe(Kernel& kernel, const Graph& graph, const std::vector<Buffer>& buffer_of_node,
                      const Device& device);

}  // namespace ingot
