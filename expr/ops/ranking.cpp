#include "expr/ops/ranking.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <numeric>
#include <type_traits>
#include <utility>

#include "cpu/threads.h"
#include "expr/ops/host_work.h"

namespace ingot {
namespace {

// Up to this many entries are kept in order by insertion.
constexpr int64_t kMostInserted = 40;
// Keys are made a block at a time, and a group of them is passed over with one test.
constexpr int64_t kBlock = 256;
constexpr int64_t kGroup = 32;

// Keys are signed, since SSE2 compares no unsigned integers. `flip` is all ones to reverse them.
template <typename Key>
void make_keys(DType dtype, const void* numbers, int64_t count, Key flip, Key* keys) {
  using Limits = std::numeric_limits<Key>;
  using Float = std::conditional_t<sizeof(Key) == 4, float, double>;
  if (!dtype.is_float()) {
    if (dtype.is_unsigned()) flip ^= Limits::min();
    for (int64_t i = 0; i < count; ++i) keys[i] = static_cast<const Key*>(numbers)[i] ^ flip;
    return;
  }
  const auto infinity = std::bit_cast<Key>(std::numeric_limits<Float>::infinity());
  for (int64_t i = 0; i < count; ++i) {
    const auto bits = std::bit_cast<Key>(static_cast<const Float*>(numbers)[i]);
    const Key magnitude = bits & Limits::max();
    const Key sign = bits >> Limits::digits;
    keys[i] = (magnitude > infinity ? Limits::max() : (magnitude ^ sign) - sign) ^ flip;
  }
}

// The `wanted` smallest keys of those that it is offered, the earlier of two equal ones first.
template <typename Key>
class Smallest {
 public:
  using Unsigned = std::make_unsigned_t<Key>;
  struct Entry {
    Key key;
    Unsigned index;
  };

  Smallest(int64_t wanted, int64_t offered)
      : wanted_(wanted),
        capacity_(std::min(offered, 2 * wanted + kBlock)),
        entries_(reinterpret_cast<Entry*>(cpu::thread_scratch(2 * capacity_ * sizeof(Entry)))),
        spare_(entries_ + capacity_) {}

  /// Offers `count` keys, whose indices start at `first`.
  void offer(const Key* keys, int64_t count, int64_t first) {
    for (int64_t start = 0; start < count; start += kGroup) {
      const int64_t end = std::min(start + kGroup, count);
      Key is_any_kept = 0;
      for (int64_t i = start; i < end; ++i) is_any_kept |= keys[i] <= limit_ ? -1 : 0;
      if (is_any_kept == 0) continue;
      for (int64_t i = start; i < end; ++i) {
        if (keys[i] > limit_) continue;
        const Entry entry{keys[i], static_cast<Unsigned>(first + i)};
        wanted_ <= kMostInserted ? insert(entry) : append(entry);
      }
    }
  }

  /// At least `wanted` entries, in order.
  const Entry* finish() {
    if (wanted_ > kMostInserted) sort();
    return entries_;
  }

 private:
  void insert(Entry entry) {
    if (size_ == wanted_ && entry.key >= entries_[size_ - 1].key) return;
    size_ = std::min(size_ + 1, wanted_);
    Entry* place = entries_ + size_ - 1;
    for (; place != entries_ && place[-1].key > entry.key; --place) *place = place[-1];
    *place = entry;
    if (size_ == wanted_) tighten_limit();
  }

  void append(Entry entry) {
    if (size_ == capacity_) {
      sort();
      size_ = wanted_;
      tighten_limit();
    }
    entries_[size_++] = entry;
  }

  // From now on, only a key that is smaller than the last one wanted can displace it.
  void tighten_limit() {
    limit_ = std::max<Key>(entries_[wanted_ - 1].key, std::numeric_limits<Key>::min() + 1) - 1;
  }

  // A radix sort from the lowest byte up, which is stable. It sorts by the distance from the
  // smallest key, so that small integers need few passes.
  void sort() {
    const auto [lowest, highest] = std::ranges::minmax(std::span(entries_, size_), {}, &Entry::key);
    const auto base = static_cast<Unsigned>(lowest.key);
    const auto bits = static_cast<int>(std::bit_width(static_cast<Unsigned>(highest.key) - base));
    for (int shift = 0; shift < bits; shift += 8) {
      const std::span<const Entry> entries(entries_, size_);
      const auto digit = [=](Entry entry) {
        return static_cast<uint8_t>((static_cast<Unsigned>(entry.key) - base) >> shift);
      };
      std::array<Unsigned, 256> places{};
      for (const Entry entry : entries) ++places[digit(entry)];
      std::exclusive_scan(places.begin(), places.end(), places.begin(), Unsigned{0});
      for (const Entry entry : entries) spare_[places[digit(entry)]++] = entry;
      std::swap(entries_, spare_);
    }
  }

  int64_t wanted_;
  int64_t capacity_;
  Entry* entries_;
  Entry* spare_;
  int64_t size_ = 0;
  /// No larger key can be among the smallest.
  Key limit_ = std::numeric_limits<Key>::max();
};

template <typename Key>
void rank_by_keys(const Row& row, bool largest, std::span<int64_t> indices) {
  Smallest<Key> smallest(std::ssize(indices), row.length);
  Key keys[kBlock];
  for (int64_t first = 0; first < row.length; first += kBlock) {
    const int64_t count = std::min(kBlock, row.length - first);
    make_keys<Key>(row.dtype, static_cast<const Key*>(row.data) + first, count, largest ? -1 : 0,
                   keys);
    smallest.offer(keys, count, first);
  }
  const auto* entry = smallest.finish();
  for (int64_t& index : indices) index = static_cast<int64_t>(entry++->index);
}

template <typename Key>
std::vector<uint64_t> unsigned_keys(const Tensor& x) {
  std::vector<std::make_unsigned_t<Key>> keys(x.type.size());
  make_keys(x.type.dtype, x.data(), std::ssize(keys), std::numeric_limits<Key>::min(),
            reinterpret_cast<Key*>(keys.data()));
  return {keys.begin(), keys.end()};
}

}  // namespace

void rank_row(const Row& row, bool largest, std::span<int64_t> indices) {
  if (indices.empty()) return;
  (row.dtype.bytes() == 4 ? rank_by_keys<int32_t> : rank_by_keys<int64_t>)(row, largest, indices);
}

std::vector<uint64_t> order_keys(const Tensor& x) {
  const DType dtype = x.type.dtype;
  if (dtype.bytes() == 8) return unsigned_keys<int64_t>(x);
  return unsigned_keys<int32_t>(dtype.bytes() == 4 ? x : x.cast(at_least_32_bits(dtype)));
}

}  // namespace ingot
