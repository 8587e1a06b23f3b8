#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <cstdint>

namespace ingot::cpu {

/// How many of `allowed` threads (0 for all processors) work of this many cycles repays.
int threads_for(double cycles, int allowed);

/// Runs `task(0)` to `task(count - 1)` on up to `threads` threads, the caller among them. Each
/// thread starts on its own range of tasks, so that consecutive kernels find their rows in its
/// cache. If the workers are busy or late, the caller does it all. It rethrows a task's exception.
void parallel_for(int64_t count, int threads, absl::FunctionRef<void(int64_t)> task);

/// This thread's working memory, valid until it asks again.
std::byte* thread_scratch(int64_t bytes);
/// The same, for memory that a caller of `parallel_for` shares with its tasks.
std::byte* shared_scratch(int64_t bytes);

/// Lays out the parts of a scratch block.
class ScratchLayout {
 public:
  /// The offset of a new part.
  int64_t add(int64_t bytes);
  int64_t bytes() const { return bytes_; }

 private:
  int64_t bytes_ = 0;
};

}  // namespace ingot::cpu
