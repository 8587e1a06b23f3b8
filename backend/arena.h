#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace ingot {

/// The memory for one run's temporaries, borrowed from a pool that all plans share.
class ArenaLoan {
 public:
  explicit ArenaLoan(int64_t bytes);
  ~ArenaLoan();
  ArenaLoan(const ArenaLoan&) = delete;
  ArenaLoan& operator=(const ArenaLoan&) = delete;

  std::byte* data() const;

  struct Arena;

 private:
  std::unique_ptr<Arena> arena_;
};

}  // namespace ingot
