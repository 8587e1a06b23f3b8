#include "cpu/threads.h"

#include <omp.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstring>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "backend/tensor.h"
#include "cpu/processors.h"

namespace ingot::cpu {
namespace {

using Task = absl::FunctionRef<void(int64_t)>;

// What each thread adds to a job, in being called and in data that moves between caches. The best
// number of threads is then the square root of the work over this.
constexpr double kCyclesPerThread = 2500;
// Long enough to bridge the kernels that run on the caller alone, and one run to the next.
constexpr auto kSpinTime = std::chrono::microseconds(500);

thread_local TaskRecorder* recorder = nullptr;
// A worker's number in the pool.
thread_local int own_seat = 0;

// Waits a moment. Now and then it gives way, in case threads outnumber processors.
void relax(int& spins) {
  if (++spins % 256 == 0) return std::this_thread::yield();
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

int current_processor() {
#if defined(__linux__)
  return sched_getcpu();
#else
  return -1;
#endif
}

// Some schedulers wake a worker on its caller's processor, and leave both there for seconds while
// others idle. Narrowing the affinity for a moment moves it, and pins nothing.
void move_off([[maybe_unused]] int processor) {
#if defined(__linux__)
  cpu_set_t allowed;
  if (processor < 0 || processor != sched_getcpu() ||
      sched_getaffinity(0, sizeof allowed, &allowed) != 0)
    return;
  cpu_set_t others = allowed;
  CPU_CLR(processor, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0)
    sched_setaffinity(0, sizeof allowed, &allowed);
#endif
}

// Workers live in OpenMP regions that never end, on threads of Ingot's own. A region for each
// kernel would spin for milliseconds after it, and hang after a fork.
class Pool {
 public:
  // False if another caller has the workers.
  bool try_run(int64_t count, int threads, Task task) {
    if (taken_.exchange(true, std::memory_order_acquire)) return false;
    threads = grow_to(threads);
    const int processor = current_processor();
    for (int index = 0; index < threads; ++index) {
      Seat& seat = seats_[index];
      seat.job.emplace(Job{task, threads, processor, count * (index + 1) / threads});
      seat.next.store(count * index / threads, std::memory_order_relaxed);
    }
    for (int index = 1; index < threads; ++index) {
      seats_[index].state.store(kOffered);
      seats_[index].state.notify_one();
    }
    work(0);
    // An offer that a worker has not taken yet is withdrawn, and not waited for.
    for (int index = 1; index < threads; ++index) {
      std::atomic<int>& state = seats_[index].state;
      for (int spins = 0, seen = 0; (seen = state.load(std::memory_order_acquire)) != kIdle;) {
        if (seen == kWorking || !state.compare_exchange_weak(seen, kIdle)) relax(spins);
      }
    }

    const std::exception_ptr failure = std::exchange(failure_, nullptr);
    taken_.store(false, std::memory_order_release);
    if (failure) std::rethrow_exception(failure);
    return true;
  }

 private:
  enum State : uint8_t { kIdle, kOffered, kWorking };

  struct Job {
    Task task;
    int threads;
    int callers_processor;
    int64_t end;
  };

  // A cache line takes long to pass between cores, so all that a worker needs is in one.
  struct alignas(kAlignment) Seat {
    std::atomic<int> state = kIdle;
    std::atomic<int64_t> next = 0;
    std::optional<Job> job;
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
    Seat& seat = seats_[index];
    lock.unlock();
    own_seat = index;
    while (true) {
      const auto give_up = std::chrono::steady_clock::now() + kSpinTime;
      for (int spins = 0; seat.state.load(std::memory_order_relaxed) == kIdle; relax(spins)) {
        if (spins % 64 == 63 && std::chrono::steady_clock::now() > give_up) {
          seat.state.wait(kIdle);
          break;
        }
      }
      int offered = kOffered;
      if (!seat.state.compare_exchange_strong(offered, kWorking, std::memory_order_acquire))
        continue;
      move_off(seat.job->callers_processor);
      work(index);
      seat.state.store(kIdle, std::memory_order_release);
    }
  }

  // A thread that has finished its own range helps with the others.
  void work(int index) {
    const Job job = *seats_[index].job;
    try {
      for (int step = 0; step < job.threads; ++step) {
        Seat& seat = seats_[(index + step) % job.threads];
        const int64_t end = seat.job->end;
        while (seat.next.load(std::memory_order_relaxed) < end) {
          const int64_t claimed = seat.next.fetch_add(1, std::memory_order_relaxed);
          if (claimed < end) job.task(claimed);
        }
      }
    } catch (...) {
      const std::lock_guard lock(mutex_);
      failure_ = std::current_exception();
    }
  }

  std::deque<Seat> seats_{1};  // The caller's is the first.
  alignas(kAlignment) std::atomic<bool> taken_ = false;
  std::mutex mutex_;
  std::exception_ptr failure_;
};

// Both are made on first use, with no lock for a fork to catch. A forked child has none of the
// workers, and may be given other processors, so it starts afresh.
std::atomic<Pool*> shared_pool = nullptr;
std::atomic<int> default_threads = 0;
[[maybe_unused]] const int registered = pthread_atfork(nullptr, nullptr, [] {
  shared_pool = nullptr;
  default_threads = 0;
});

// It is never destroyed, since its workers outlive `main`.
Pool& pool() {
  Pool* existing = shared_pool;
  if (existing != nullptr) return *existing;
  auto made = std::make_unique<Pool>();
  return shared_pool.compare_exchange_strong(existing, made.get()) ? *made.release() : *existing;
}

bool try_run_recorded(int64_t count, int threads, Task task) {
  struct alignas(kAlignment) OwnShare : TaskRecorder::Share {};
  std::vector<OwnShare> shares(threads);
  // Nothing may fail once the tasks have run, since they may have packed weights in place.
  if (auto& all = recorder->shares; all.capacity() < all.size() + threads)
    all.reserve(2 * all.size() + threads);
  const bool ran = pool().try_run(count, threads, [&](int64_t index) {
    TaskRecorder::Share& share = shares[own_seat];
    if (share.tasks++ == 0) share = {own_seat, 1, std::chrono::steady_clock::now()};
    task(index);
    share.end = std::chrono::steady_clock::now();
  });
  for (const TaskRecorder::Share& share : shares) {
    if (share.tasks > 0) recorder->shares.push_back(share);
  }
  return ran;
}

// Loops read a little past their data, so the memory starts as zeros and not as slow subnormals.
std::byte* at_least(std::shared_ptr<Storage>& scratch, int64_t bytes) {
  if (!scratch || scratch->bytes() < bytes) {
    scratch.reset();
    scratch = Storage::to_fill(bytes);
    std::memset(scratch->data(), 0, bytes);
  }
  return scratch->data();
}

}  // namespace

int threads_for(double cycles, int allowed) {
  if (allowed == 1 || cycles < 4 * kCyclesPerThread) return 1;
  if (allowed == 0 && default_threads == 0) default_threads = usable_processors();
  return static_cast<int>(std::clamp<double>(std::sqrt(cycles / kCyclesPerThread), 1,
                                             allowed > 0 ? allowed : default_threads.load()));
}

void parallel_for(int64_t count, int threads, Task task) {
  threads = static_cast<int>(std::min<int64_t>(threads, count));
  if (threads > 1 && (recorder != nullptr ? try_run_recorded(count, threads, task)
                                          : pool().try_run(count, threads, task))) {
    return;
  }
  for (int64_t index = 0; index < count; ++index) task(index);
}

TaskRecorder::TaskRecorder() : outer_(std::exchange(recorder, this)) {}

TaskRecorder::~TaskRecorder() { recorder = outer_; }

std::byte* thread_scratch(int64_t bytes) {
  thread_local std::shared_ptr<Storage> scratch;
  return at_least(scratch, bytes);
}

std::byte* shared_scratch(int64_t bytes) {
  thread_local std::shared_ptr<Storage> scratch;
  return at_least(scratch, bytes);
}

int64_t ScratchLayout::add(int64_t bytes) {
  return std::exchange(bytes_, bytes_ + round_up(bytes, kAlignment));
}

}  // namespace ingot::cpu
