#include "expr/ops/host/ranking.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>
#include <type_traits>
#include <utility>

#include "cpu/threads.h"
#include "expr/ops/host/work.h"

namespace ingot {
namespace {

// Up to this many entries are kept in order by insertion.
constexpr int64_t kMostInserted = 40;
// A radix sort of fewer entries would spend its time on its 256 counters.
constexpr int64_t kFewestSorted = 256;

// `Key` is the unsigned integer of the numbers' width.
template <typename Key>
Key key_of(const Row& row, int64_t index) {
  using Float = std::conditional_t<sizeof(Key) == 4, float, double>;
  constexpr Key kSign = ~(~Key{0} >> 1);
  Key bits = 0;
  std::memcpy(&bits, static_cast<const Key*>(row.data) + index, sizeof bits);
  if (!row.dtype.is_float()) return row.dtype.is_unsigned() ? bits : bits ^ kSign;
  if (std::isnan(std::bit_cast<Float>(bits))) return ~Key{0};
  // The magnitude is negated without a branch, since signs are hard to predict.
  const Key negative = bits / kSign;
  return kSign + ((bits & ~kSign) ^ -negative) + negative;
}

/// The first index from `start` whose number may beat that at `rival`, or else the row's length.
using Search = int64_t (*)(const Row& row, int64_t start, int64_t rival);

// Most of a long row loses, so it is passed over in groups, which the compiler vectorises.
template <typename T, typename Loses>
int64_t find_contender(const Row& row, int64_t start, int64_t rival) {
  constexpr int64_t kGroup = 32;
  const T* const numbers = static_cast<const T*>(row.data);
  const auto loses = [bound = numbers[rival]](T number) { return Loses()(number, bound); };
  for (; row.length - start >= kGroup; start += kGroup) {
    int losers = 0;
    for (int64_t i = 0; i < kGroup; ++i) losers += loses(numbers[start + i]);
    if (losers != kGroup) break;
  }
  while (start < row.length && loses(numbers[start])) ++start;
  return start;
}

template <typename Loses>
Search search_for(DType dtype) {
  if (dtype == DType::Float32) return find_contender<float, Loses>;
  if (dtype == DType::Float64) return find_contender<double, Loses>;
  if (dtype == DType::Int32) return find_contender<int32_t, Loses>;
  if (dtype == DType::UInt32) return find_contender<uint32_t, Loses>;
  return dtype == DType::Int64 ? find_contender<int64_t, Loses> : find_contender<uint64_t, Loses>;
}

// The `wanted` smallest keys of those that it is offered, the earlier of two equal ones first.
template <typename Key>
class Smallest {
 public:
  struct Entry {
    Key key;
    Key index;
  };

  Smallest(int64_t wanted, int64_t offered)
      : wanted_(wanted),
        capacity_(std::min(offered, 2 * wanted + kFewestSorted)),
        entries_(reinterpret_cast<Entry*>(cpu::thread_scratch(2 * capacity_ * sizeof(Entry)))),
        spare_(entries_ + capacity_) {}

  void offer(Entry entry) { wanted_ <= kMostInserted ? insert(entry) : append(entry); }

  /// The entry that a new one must beat, or null while any would be kept.
  const Entry* rival() const { return is_full_ ? entries_ + wanted_ - 1 : nullptr; }

  /// At least `wanted` entries, in order.
  const Entry* finish() {
    if (wanted_ > kMostInserted) sort();
    return entries_;
  }

 private:
  void insert(Entry entry) {
    if (is_full_ && entry.key >= rival()->key) return;
    if (!is_full_) is_full_ = ++size_ == wanted_;
    Entry* place = entries_ + size_ - 1;
    for (; place != entries_ && place[-1].key > entry.key; --place) *place = place[-1];
    *place = entry;
  }

  void append(Entry entry) {
    if (size_ == capacity_) {
      sort();
      size_ = wanted_;
      is_full_ = true;
    }
    entries_[size_++] = entry;
  }

  // A radix sort from the lowest byte up, which is stable. It sorts by the distance from the
  // smallest key, so that small integers need few passes.
  void sort() {
    Key lowest = entries_[0].key;
    Key highest = lowest;
    for (const Entry entry : std::span(entries_, size_)) {
      lowest = std::min(lowest, entry.key);
      highest = std::max(highest, entry.key);
    }
    for (int shift = 0; shift < static_cast<int>(std::bit_width(highest - lowest)); shift += 8) {
      const std::span<const Entry> entries(entries_, size_);
      const auto digit = [=](Entry entry) { return (entry.key - lowest) >> shift & 255; };
      std::array<Key, 256> places{};
      for (const Entry entry : entries) ++places[digit(entry)];
      std::exclusive_scan(places.begin(), places.end(), places.begin(), Key{0});
      for (const Entry entry : entries) spare_[places[digit(entry)]++] = entry;
      std::swap(entries_, spare_);
    }
  }

  int64_t wanted_;
  int64_t capacity_;
  Entry* entries_;
  Entry* spare_;
  int64_t size_ = 0;
  bool is_full_ = false;
};

template <typename Key>
void rank_by_keys(const Row& row, bool largest, std::span<int64_t> indices) {
  const Search search = largest ? search_for<std::less_equal<>>(row.dtype)
                                : search_for<std::greater_equal<>>(row.dtype);
  const Key flip = largest ? ~Key{0} : 0;
  Smallest<Key> smallest(std::ssize(indices), row.length);
  for (int64_t index = 0; index < row.length; ++index) {
    if (const auto* rival = smallest.rival()) index = search(row, index, rival->index);
    if (index == row.length) break;
    smallest.offer({key_of<Key>(row, index) ^ flip, static_cast<Key>(index)});
  }
  const auto* entry = smallest.finish();
  for (int64_t& index : indices) index = static_cast<int64_t>(entry++->index);
}

}  // namespace

void rank_row(const Row& row, bool largest, std::span<int64_t> indices) {
  if (indices.empty()) return;
  (row.dtype.bytes() == 4 ? rank_by_keys<uint32_t> : rank_by_keys<uint64_t>)(row, largest, indices);
}

std::vector<uint64_t> order_keys(const Tensor& x) {
  const DType dtype = at_least_32_bits(x.type.dtype);
  const Tensor wide = dtype == x.type.dtype ? x : x.cast(dtype);
  const Row row{dtype, wide.data(), x.type.size()};
  std::vector<uint64_t> keys(row.length);
  for (int64_t index = 0; index < row.length; ++index) {
    keys[index] = dtype.bytes() == 4 ? key_of<uint32_t>(row, index) : key_of<uint64_t>(row, index);
  }
  return keys;
}

}  // namespace ingot
