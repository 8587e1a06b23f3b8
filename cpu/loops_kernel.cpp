#include <algorithm>

#include "cpu/kernel.h"
#include "cpu/loop.h"

namespace ingot::cpu {
namespace {

class LoopsKernel : public Executable {
 public:
  LoopsKernel(const Kernel& kernel, const Target& target)
      : rows_(kernel.rows), strip_(kernel.strip), threads_(target.threads) {
    for (const Stage& stage : kernel.stages) {
      ScratchLayout scratch;
      whole_.emplace_back(stage, target.buffers, target.table, scratch);
      whole_scratch_bytes_ = std::max(whole_scratch_bytes_, scratch.bytes());
    }
    if (kernel.strip_stages.empty()) return;

    // The locals come first, with room for a loop to read a chunk past them.
    strip_scratch_.add(kernel.local_bytes + int64_t{kChunkVectors} * target.table.lanes * 8);
    Shape shorter = strip_;
    for (size_t row = 0; row < rows_.size(); ++row) {
      strips_ *= ceil_div(rows_[row], strip_[row]);
      if (rows_[row] % strip_[row] != 0) shorter[row] = rows_[row] % strip_[row];
    }
    for (const Stage& stage : kernel.strip_stages) {
      cycles_ +=
          full_.emplace_back(stage, target.buffers, target.table, strip_scratch_, strip_).cycles();
      if (shorter != strip_)
        last_.emplace_back(stage, target.buffers, target.table, strip_scratch_, shorter);
    }
  }

  void run(std::byte* const* addresses) const override {
    for (const Loop& loop : whole_) loop.run(addresses, whole_scratch_bytes_, threads_);
    if (full_.empty()) return;
    constexpr int64_t kTasksPerThread = 8;
    const int threads = threads_for(cycles_ * static_cast<double>(strips_), threads_);
    const int64_t tasks = threads == 1 ? 1 : std::min(strips_, threads * kTasksPerThread);
    parallel_for(tasks, threads, [&](int64_t task) {
      run_strips(addresses, strips_ * task / tasks, strips_ * (task + 1) / tasks);
    });
  }

 private:
  using Origin = absl::InlinedVector<int64_t, 8>;

  void advance(Origin& origin) const {
    for (size_t row = rows_.size(); row-- > 0;) {
      origin[row] += strip_[row];
      if (origin[row] < rows_[row]) return;
      origin[row] = 0;
    }
  }

  void run_strips(std::byte* const* addresses, int64_t first, int64_t end) const {
    std::byte* scratch = thread_scratch(strip_scratch_.bytes());
    absl::InlinedVector<Loop::Runner, 8> runners;
    for (const Loop& loop : full_) runners.emplace_back(loop, addresses, scratch, scratch);
    Origin origin(rows_.size());
    int64_t rest = first;
    for (size_t row = rows_.size(); row-- > 0;) {
      const int64_t count = ceil_div(rows_[row], strip_[row]);
      origin[row] = rest % count * strip_[row];
      rest /= count;
    }
    for (int64_t strip = first; strip < end; ++strip, advance(origin)) {
      bool is_full = true;
      for (size_t row = 0; row < rows_.size(); ++row)
        is_full &= origin[row] + strip_[row] <= rows_[row];
      if (is_full) {
        for (Loop::Runner& runner : runners) runner.run_strip(origin);
      } else {
        for (const Loop& loop : last_)
          Loop::Runner(loop, addresses, scratch, scratch).run_strip(origin);
      }
    }
  }

  std::vector<Loop> whole_;
  int64_t whole_scratch_bytes_ = 0;
  // The strip stages, for a full strip and for the shorter one at the end of an axis.
  std::vector<Loop> full_;
  std::vector<Loop> last_;
  ScratchLayout strip_scratch_;
  Shape rows_;
  Shape strip_;
  int64_t strips_ = 1;
  double cycles_ = 0;
  int threads_;
};

}  // namespace

std::unique_ptr<Executable> compile_loops(const Kernel& kernel, const Target& target) {
  return std::make_unique<LoopsKernel>(kernel, target);
}

}  // namespace ingot::cpu
