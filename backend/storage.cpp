#include "backend/storage.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "backend/device_memory.h"
#include "backend/fail.h"
#include "backend/no_fork.h"

namespace ingot {
namespace {

// A constant has few derivatives in use at once. The bound matters where a program goes on deriving
// new ones, as from a slice for each input length.
constexpr size_t kMostDerived = 8;

std::atomic<uint64_t> next_storage_id = 1;

// Advises the system on the whole units that lie within some memory.
[[maybe_unused]] void advise(std::byte* data, int64_t bytes, int64_t unit, int advice) {
  const auto skipped = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(data) % unit);
  const int64_t covered = (bytes - skipped) / unit * unit;
  if (covered > 0) madvise(data + skipped, covered, advice);
}

}  // namespace

struct Storage::Successor {
  Fingerprint recipe;
  Pointer contents;
  decltype(Rearrangement::undo) undo;
};

Storage::Storage(int64_t bytes, DeviceMemory* memory)
    : memory_(memory), bytes_(bytes), id_(next_storage_id++) {
  if (memory != nullptr) {
    data_ = memory->allocate(bytes);
  } else {
    allocate();
  }
  shown_.store(data_, std::memory_order_relaxed);
}

Storage::~Storage() {
  if (memory_ != nullptr) memory_->release(data_);
  std::free(allocation_);
}

void Storage::allocate() const {
  // Aligning by hand keeps small tensors on malloc's fast path, which aligned_alloc misses.
  allocation_ = std::malloc(bytes_ + kAlignment);
  if (allocation_ == nullptr)
    throw OutOfMemory(text("out of memory: cannot allocate ", bytes_, " bytes"));
  const auto misalignment = reinterpret_cast<uintptr_t>(allocation_) % kAlignment;
  data_ = static_cast<std::byte*>(allocation_) + kAlignment - misalignment;
#if defined(MADV_HUGEPAGE)
  // Huge pages take fewer faults to fill, and fewer translations to walk.
  constexpr int64_t kHugePage = 2 << 20;
  if (bytes_ >= kHugePage) advise(data_, bytes_, kHugePage, MADV_HUGEPAGE);
#endif
}

Storage::Pointer Storage::to_fill(int64_t bytes) {
  auto storage = std::make_shared<Storage>(bytes);
#if defined(MADV_POPULATE_WRITE)
  constexpr int64_t kWorthACall = 12 << 10;
  if (bytes >= kWorthACall) advise(storage->data_, bytes, getpagesize(), MADV_POPULATE_WRITE);
#endif
  return storage;
}

Storage::Pointer Storage::derived(const Fingerprint& recipe, const std::function<Pointer()>& make) {
  // Gives the copy that is kept, which `offered` becomes if there is none.
  const auto kept = [&](const Pointer& offered) -> Pointer {
    const NoFork no_fork;
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(derived_, recipe, [](auto& entry) { return entry.first; });
    if (found != derived_.end()) {
      std::rotate(found, found + 1, derived_.end());
    } else {
      if (!offered) return nullptr;
      derived_.emplace_back(recipe, offered);
      if (derived_.size() > kMostDerived) derived_.erase(derived_.begin());
    }
    return derived_.back().second;
  };
  // `make` may run users' ops, so it runs unlocked. Threads that race all get the winner's copy.
  const Pointer earlier = kept(nullptr);
  return earlier ? earlier : kept(make());
}

Storage::Pointer Storage::rearranged(const Fingerprint& recipe, const Rearrangement& change) {
  const NoFork no_fork;
  const std::lock_guard lock(mutex_);
  if (successor_) return successor_->recipe == recipe ? successor_->contents : nullptr;
  if (shown_ != nullptr) return nullptr;

  auto successor = std::make_unique<Successor>(Successor{recipe, nullptr, change.undo});
  // It borrows the memory until nothing more can fail.
  const auto original = std::make_shared<Storage>(0);
  std::free(std::exchange(original->allocation_, nullptr));
  original->shown_ = original->data_ = data_;
  original->bytes_ = bytes_;
  successor->contents = change.apply(original);
  original->allocation_ = std::exchange(allocation_, nullptr);
  data_ = nullptr;
  successor_ = std::move(successor);
  return successor_->contents;
}

std::byte* Storage::show() const {
  const NoFork no_fork;
  const std::lock_guard lock(mutex_);
  if (data_ == nullptr && successor_) {
    allocate();
    successor_->undo(successor_->contents->data(), data_);
  }
  return shown_ = data_;
}

}  // namespace ingot
