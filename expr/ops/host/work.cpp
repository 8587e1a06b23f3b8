#include "expr/ops/host/work.h"

#include <algorithm>

#include "cpu/threads.h"

namespace ingot {

void for_each_range(int64_t count, double cycles_each, int allowed,
                    absl::FunctionRef<void(int64_t begin, int64_t end)> work) {
  if (count == 0) return;
  // With a few ranges for each thread, the others can take over from one that is late.
  constexpr int kRangesPerThread = 4;
  const int threads = cpu::threads_for(static_cast<double>(count) * cycles_each, allowed);
  const int64_t length = threads == 1 ? count : ceil_div(count, threads * kRangesPerThread);
  cpu::parallel_for(ceil_div(count, length), threads, [&](int64_t range) {
    work(range * length, std::min(count, (range + 1) * length));
  });
}

void copy_bytes(const std::byte* source, int64_t bytes, std::byte* destination, int allowed) {
  constexpr double kCyclesPerByte = 0.1;
  for_each_range(bytes, kCyclesPerByte, allowed, [&](int64_t begin, int64_t end) {
    std::copy(source + begin, source + end, destination + begin);
  });
}

}  // namespace ingot
