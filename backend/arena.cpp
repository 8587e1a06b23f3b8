#include "backend/arena.h"

#include <algorithm>
#include <mutex>

#include "backend/no_fork.h"
#include "backend/passes.h"

namespace ingot {

struct ArenaLoan::Arena {
  Arena(int64_t bytes, DeviceMemory* memory)
      : storage(memory != nullptr ? std::make_shared<Storage>(bytes, memory)
                                  : Storage::to_fill(bytes)) {}

  std::shared_ptr<Storage> storage;
  int oversized_loans = 0;
};

namespace {

// After this many runs in a row that need little of an arena, the rest goes back to the system.
constexpr int kMostOversizedLoans = 256;
constexpr int64_t kOversizeRatio = 4;

struct Pool {
  std::mutex mutex;
  std::vector<std::unique_ptr<ArenaLoan::Arena>> idle;
};

// It is never destroyed, so that a static object's destructor can still run a plan.
Pool& pool() {
  static Pool* const instance = new Pool;
  return *instance;
}

}  // namespace

ArenaLoan::ArenaLoan(int64_t bytes, DeviceMemory* memory) {
  if (bytes == 0) return;
  {
    const NoFork no_fork;
    const std::lock_guard lock(pool().mutex);
    auto& idle = pool().idle;
    const auto last = std::find_if(idle.rbegin(), idle.rend(), [&](const auto& arena) {
      return arena->storage->memory() == memory;
    });
    if (last != idle.rend()) {
      arena_ = std::move(*last);
      idle.erase(std::prev(last.base()));
    }
  }
  const int64_t held = arena_ ? arena_->storage->bytes() : 0;
  if (arena_) {
    arena_->oversized_loans = held > bytes * kOversizeRatio ? arena_->oversized_loans + 1 : 0;
  }
  if (held < bytes || arena_->oversized_loans > kMostOversizedLoans) {
    arena_.reset();
    arena_ = std::make_unique<Arena>(bytes, memory);
  }
}

ArenaLoan::~ArenaLoan() {
  if (!arena_) return;
  const NoFork no_fork;
  const std::lock_guard lock(pool().mutex);
  pool().idle.push_back(std::move(arena_));
}

void free_idle_arenas(const DeviceMemory* memory) {
  const NoFork no_fork;
  const std::lock_guard lock(pool().mutex);
  std::erase_if(pool().idle, [&](const auto& arena) { return arena->storage->memory() == memory; });
}

std::byte* ArenaLoan::data() const { return arena_ ? arena_->storage->data() : nullptr; }

int64_t place_in_arena(std::vector<Kernel>& kernels, std::vector<Buffer>& buffers) {
  struct Life {
    int buffer = -1;
    int first = -1;
    int last = -1;
    int64_t bytes = 0;
  };
  std::vector<Life> lives(buffers.size());
  for (int time = 0; time < std::ssize(kernels); ++time) {
    const auto use = [&](int buffer) {
      if (buffers[buffer].home != Buffer::Arena) return;
      const int64_t bytes = buffers[buffer].elements * buffers[buffer].dtype.bytes();
      const int first = lives[buffer].buffer < 0 ? time : lives[buffer].first;
      lives[buffer] = {buffer, first, time, round_up(bytes, kAlignment)};
    };
    kernels[time].for_each_stage([&](const Stage& stage) {
      for (const Access* access : stage.reads()) use(access->tensor);
      for (const Sink& sink : stage.sinks) use(sink.access.tensor);
    });
  }
  std::erase_if(lives, [](const Life& life) { return life.bytes == 0; });

  // The largest go first, each into the lowest gap among those that are in use with it.
  std::ranges::sort(lives, {},
                    [](const Life& life) { return std::pair(-life.bytes, life.buffer); });
  std::vector<std::vector<std::pair<int64_t, int64_t>>> taken_at(kernels.size());
  int64_t size = 0;
  for (const Life& life : lives) {
    std::vector<std::pair<int64_t, int64_t>> taken;
    for (int time = life.first; time <= life.last; ++time) {
      taken.insert(taken.end(), taken_at[time].begin(), taken_at[time].end());
    }
    std::ranges::sort(taken);
    int64_t offset = 0;
    for (const auto& [begin, end] : taken) {
      if (begin < offset + life.bytes) offset = std::max(offset, end);
    }
    for (int time = life.first; time <= life.last; ++time) {
      // Joining neighbours keeps the lists short when many tensors are alive at once.
      auto& ranges = taken_at[time];
      const auto below = std::ranges::find(ranges, offset, &std::pair<int64_t, int64_t>::second);
      if (below != ranges.end()) {
        below->second += life.bytes;
      } else {
        ranges.emplace_back(offset, offset + life.bytes);
      }
    }
    buffers[life.buffer].place = offset;
    size = std::max(size, offset + life.bytes);
  }
  return size;
}

}  // namespace ingot
