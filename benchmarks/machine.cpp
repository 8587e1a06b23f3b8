// Measures the limits of one core, for floor.py. This file alone is compiled for the processor that
// builds it, into a library of its own.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <vector>
#include <xsimd/xsimd.hpp>

namespace {

using Batch = xsimd::batch<float>;

/// Makes the compiler assume that the memory is read and changed.
void escape(void* memory) { asm volatile("" : : "r"(memory) : "memory"); }

template <typename Work>
double median_seconds(Work work) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> times;
  const auto end = Clock::now() + std::chrono::milliseconds(30);
  while (Clock::now() < end) {
    const auto start = Clock::now();
    work();
    times.push_back(std::chrono::duration<double>(Clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

extern "C" double multiply_adds_per_second() {
  // Enough independent sums to hide the latency of every FMA unit, and few enough for the
  // registers.
  constexpr int kSums = xsimd::default_arch::alignment() == 32 ? 12 : 24;
  constexpr int kSteps = 20'000;
  std::array<Batch, kSums> stored;
  stored.fill(Batch(1.0f));
  const double seconds = median_seconds([&] {
    escape(stored.data());
    std::array<Batch, kSums> sums = stored;
    for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 24
      for (Batch& sum : sums) sum = xsimd::fma(sum, Batch(0.5f), Batch(1.0f));
    }
    stored = sums;
  });
  return double{kSteps} * kSums * Batch::size / seconds;
}

/// Counts the bytes read and the bytes written, which together come to `working_set`.
extern "C" double copied_bytes_per_second(size_t working_set) {
  std::vector<Batch> from(working_set / 2 / sizeof(Batch) + 1, Batch(1.0f));
  std::vector<Batch> to(from.size());
  const size_t bytes = from.size() * sizeof(Batch);
  // memcpy can bypass the cache for large blocks, but on some processors a plain loop beats it.
  const double by_library = median_seconds([&] {
    std::memcpy(to.data(), from.data(), bytes);
    escape(to.data());
  });
  const double by_loop = median_seconds([&] {
    // The sum keeps the compiler from turning the loop back into memcpy.
    std::ranges::transform(from, to.begin(), [](Batch values) { return values + 1.0f; });
    escape(to.data());
  });
  return 2.0 * static_cast<double>(bytes) / std::min(by_library, by_loop);
}
