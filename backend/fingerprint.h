#pragma once

#include <absl/hash/hash.h>

#include <atomic>
#include <cstdint>
#include <utility>

namespace ingot {

/// A 128-bit hash, wide enough that caches use it in place of the thing that it describes. It is
/// only meaningful within one process.
class Fingerprint {
 public:
  /// Unlike any other.
  static Fingerprint unique() {
    static std::atomic<uint64_t> count = 0;
    return Fingerprint().add(&count, count++);
  }
  template <typename... Values>
  Fingerprint& add(const Values&... values) {
    low_ = absl::HashOf(low_, values...);
    high_ = absl::HashOf(high_, values..., low_);
    return *this;
  }

  bool operator==(const Fingerprint&) const = default;

  template <typename State>
  friend State AbslHashValue(State state, const Fingerprint& print) {
    return State::combine(std::move(state), print.low_, print.high_);
  }

 private:
  uint64_t low_ = 0;
  uint64_t high_ = 1;
};

}  // namespace ingot
