#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "backend/exported.h"
#include "backend/fingerprint.h"

namespace ingot {

/// Buffers start on a cache line, which also suits every vector width.
inline constexpr int64_t kAlignment = 64;

class DeviceMemory;

/// An aligned block of memory, not initialised, and never null. Without `memory` it is the host's.
class Storage {
 public:
  using Pointer = std::shared_ptr<Storage>;

  explicit Storage(int64_t bytes, DeviceMemory* memory = nullptr);
  ~Storage();
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  /// For memory that is about to be filled. Its pages come in one go, and not a fault at a time.
  static Pointer to_fill(int64_t bytes);

  std::byte* data() const {
    std::byte* const shown = shown_.load(std::memory_order_acquire);
    return shown != nullptr ? shown : show();
  }
  int64_t bytes() const { return bytes_; }
  DeviceMemory* memory() const { return memory_; }
  /// Unlike an address, this is never used again.
  uint64_t id() const { return id_; }

  /// What `make` derives from this constant, such as packed weights, kept once for each `recipe`.
  /// Keeping it here lets all plans share one copy, which goes when the constant does.
  Pointer derived(const Fingerprint& recipe, const std::function<Pointer()>& make);

  /// The maker of a constant says that it keeps no address in it. Until someone asks for one,
  /// `rearranged` may take the memory.
  void give_up_address() { shown_ = nullptr; }

  /// A change of form that loses nothing.
  struct Rearrangement {
    /// It may write over the original and return it, but not once it could still throw.
    std::function<Pointer(const Pointer& original)> apply;
    std::function<void(const std::byte* rearranged, std::byte* original)> undo;
  };

  /// Like `derived`, but the result is kept in place of the contents, which `data` makes again if
  /// it must. It is null where those are in use, or have gone to another recipe.
  Pointer rearranged(const Fingerprint& recipe, const Rearrangement& change);

 private:
  struct Successor;

  INGOT_EXPORTED std::byte* show() const;
  void allocate() const;

  DeviceMemory* memory_;
  // These two are null while the successor stands in for the contents.
  mutable void* allocation_ = nullptr;
  mutable std::byte* data_ = nullptr;
  // `data_`, unless no one holds an address in it.
  mutable std::atomic<std::byte*> shown_;
  int64_t bytes_;
  uint64_t id_;
  mutable std::mutex mutex_;
  std::vector<std::pair<Fingerprint, Pointer>> derived_;  // Newest use last.
  std::unique_ptr<Successor> successor_;
};

}  // namespace ingot
