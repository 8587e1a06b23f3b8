#include "cpu/threads.h"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "backend/tensor.h"

namespace ingot::cpu {
namespace {

// Sharing work costs about a microsecond, and moves data between caches.
constexpr double kCyclesPerThread = 12000;
// Long enough to bridge the kernels that run on the caller alone, and one run to the next.
constexpr auto kSpinTime = std::chrono::microseconds(500);

// Waits a moment. Now and then it gives way, in case threads outnumber processors.
void relax(int& spins) {
  if (++spins % 256 == 0) return std::this_thread::yield();
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Workers live in OpenMP regions that never end, on threads of Ingot's own. A region for each kernel
// would spin for milliseconds after it, and hang after a fork.
class Pool {
 public:
  // False if another caller has the workers.
  bool try_run(int64_t count, int threads, absl::FunctionRef<void(int64_t)> task) {
    if (taken_.exchange(true, std::memory_order_acquire)) return false;
    threads_ = grow_to(threads);
    task_ = &task;
    for (int index = 0; index < threads_; ++index) {
      seats_[index].next.store(count * index / threads_, std::memory_order_relaxed);
      seats_[index].end = count * (index + 1) / threads_;
    }
    inside_.store(kOpen, std::memory_order_release);
    for (int index = 1; index < threads_; ++index) {
      seats_[index].calls.fetch_add(1);
      seats_[index].calls.notify_one();
    }
    work(0);
    inside_.fetch_and(~kOpen, std::memory_order_relaxed);
    for (int spins = 0; inside_.load(std::memory_order_acquire) != 0;) relax(spins);

    const std::exception_ptr failure = std::exchange(failure_, nullptr);
    taken_.store(false, std::memory_order_release);
    if (failure) std::rethrow_exception(failure);
    return true;
  }

 private:
  static constexpr int kOpen = 1 << 30;

  struct Seat {
    alignas(kAlignment) std::atomic<int64_t> next = 0;
    int64_t end = 0;
    alignas(kAlignment) std::atomic<int> calls = 0;
  };

  // Returns how many threads there are seats for. Without new threads, the caller works alone.
  int grow_to(int threads) noexcept {
    const int first = static_cast<int>(seats_.size());
    if (threads <= first) return threads;
    try {
      const std::lock_guard lock(mutex_);
      while (std::ssize(seats_) < threads) seats_.emplace_back();
      std::thread([this, first, threads] { host_workers(first, threads - first); }).detach();
    } catch (const std::exception&) {
      return std::min(threads, static_cast<int>(seats_.size()));
    }
    return threads;
  }

  void host_workers(int first, int count) {
#pragma omp parallel num_threads(count) firstprivate(first)
    serve(first + omp_get_thread_num());
  }

  [[noreturn]] void serve(int index) {
    std::unique_lock lock(mutex_);
    const std::atomic<int>& calls = seats_[index].calls;
    lock.unlock();
    for (int seen = 0;;) {
      const auto give_up = std::chrono::steady_clock::now() + kSpinTime;
      for (int spins = 0; calls.load(std::memory_order_relaxed) == seen; relax(spins)) {
        if (spins % 64 == 63 && std::chrono::steady_clock::now() > give_up) calls.wait(seen);
      }
      seen = calls.load();
      // The job may be over already, and its caller gone.
      int inside = inside_.load(std::memory_order_relaxed);
      while ((inside & kOpen) != 0 &&
             !inside_.compare_exchange_weak(inside, inside + 1, std::memory_order_acquire)) {
      }
      if ((inside & kOpen) == 0) continue;
      if (index < threads_) work(index);
      inside_.fetch_sub(1, std::memory_order_release);
    }
  }

  // A thread that has finished its own range helps with the others.
  void work(int index) {
    try {
      for (int step = 0; step < threads_; ++step) {
        Seat& seat = seats_[(index + step) % threads_];
        while (seat.next.load(std::memory_order_relaxed) < seat.end) {
          const int64_t claimed = seat.next.fetch_add(1, std::memory_order_relaxed);
          if (claimed < seat.end) (*task_)(claimed);
        }
      }
    } catch (...) {
      const std::lock_guard lock(mutex_);
      failure_ = std::current_exception();
    }
  }

  alignas(kAlignment) std::atomic<bool> taken_ = false;
  std::mutex mutex_;
  std::deque<Seat> seats_{1};  // The caller's is the first.
  // Whether the job is open, and how many workers are in it.
  alignas(kAlignment) std::atomic<int> inside_ = 0;
  int threads_ = 0;
  const absl::FunctionRef<void(int64_t)>* task_ = nullptr;
  std::exception_ptr failure_;
};

// It is never destroyed, since its workers outlive `main`. A forked child has none of them, and
// starts afresh.
Pool& pool() {
  static Pool* instance = [] {
    pthread_atfork(nullptr, nullptr, [] { instance = new Pool; });
    return new Pool;
  }();
  return *instance;
}

// Loops read a little past their data, so the memory starts as zeros and not as slow subnormals.
std::byte* at_least(std::unique_ptr<Storage>& scratch, int64_t bytes) {
  if (!scratch || scratch->bytes() < bytes) {
    scratch.reset();
    scratch = std::make_unique<Storage>(bytes);
    std::memset(scratch->data(), 0, bytes);
  }
  return scratch->data();
}

}  // namespace

int threads_for(double cycles, int allowed) {
  static const int processors = omp_get_num_procs();
  return static_cast<int>(std::clamp<double>(cycles / kCyclesPerThread, 1, allowed > 0 ? allowed : processors));
}

void parallel_for(int64_t count, int threads, absl::FunctionRef<void(int64_t)> task) {
  threads = static_cast<int>(std::min<int64_t>(threads, count));
  if (threads > 1 && pool().try_run(count, threads, task)) return;
  for (int64_t index = 0; index < count; ++index) task(index);
}

std::byte* thread_scratch(int64_t bytes) {
  thread_local std::unique_ptr<Storage> scratch;
  return at_least(scratch, bytes);
}

std::byte* shared_scratch(int64_t bytes) {
  thread_local std::unique_ptr<Storage> scratch;
  return at_least(scratch, bytes);
}

int64_t ScratchLayout::add(int64_t bytes) {
  return std::exchange(bytes_, bytes_ + round_up(bytes, kAlignment));
}

}  // namespace ingot::cpu
