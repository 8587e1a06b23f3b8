#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backend/constants.h"
#include "backend/device.h"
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
  };
  std::vector<Call> calls;
};

struct CompileOptions {
  /// Whether to fold constants and pack weights ahead of the runs.
  bool fold = true;
  /// Whether to fill in `description()`.
  bool describe = false;
};

/// A graph, ready to run. It is immutable, so that any number of threads may run it at once.
class CompiledPlan {
 public:
  CompiledPlan(const Graph& graph, const Settings& settings, CompileOptions options = {});

  int argument_count() const { return static_cast<int>(used_arguments_.size()); }
  /// False for an argument of which only the shape matters.
  bool uses_argument(int index) const { return index < argument_count() && used_arguments_[index]; }
  const Plan& description() const { return description_; }

  /// Folds and packs what follows from the constant arguments, or finds it already made.
  Binding bind(const InputReader& read_constant) const;

  /// Allocates nothing once the arena and the threads' scratch have grown to size. With `seconds`,
  /// it also times each kernel.
  void run(Binding& binding, std::span<const void* const> arguments, std::span<void* const> results,
           std::span<double> seconds = {}) const;

 private:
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
  };

  void run_call(size_t index, Binding& binding) const;
  void compile(const Graph& source, const Settings& settings, CompileOptions options);
  void compile_for_reference(const Graph& graph, CompileOptions options);
  int add_buffer(Buffer::Home home, int64_t place, const TensorType& type);
  int add_constant(Derivation derivation, const TensorType& type);
  void use_argument(int index);

  std::vector<Buffer> buffers_;
  std::vector<Constant> constants_;
  /// Null stands for the next of `calls_`.
  std::vector<std::unique_ptr<Executable>> kernels_;
  std::vector<Call> calls_;
  Settings settings_;
  bool folds_;
  std::vector<bool> used_arguments_;
  int64_t arena_bytes_ = 0;
  Plan description_;
};

/// What `explain` shows of a kernel whose accesses still name nodes.
Plan::Kernel describe(Kernel& kernel, const Graph& graph, const std::vector<Buffer>& buffer_of_node,
                      const Device& device);

}  // namespace ingot
