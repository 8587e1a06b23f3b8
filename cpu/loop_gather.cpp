#include <algorithm>
#include <bit>
#include <cstring>

#include "backend/reference.h"
#include "cpu/loop.h"

// A gather's indices each change along a block's rows, its columns, both or neither. Offsets that
// rows share are worked out once, and kept for the blocks that follow.
namespace ingot::cpu {
namespace {

/// A run of indices in memory. Its members are passed by value, so that they stay in registers.
template <typename T>
struct Indices {
  const T* values;
  int64_t step;
  int64_t extent;
  int64_t stride;

  int64_t offset(int64_t i) const {
    auto value = static_cast<int64_t>(values[i * step]);
    if (static_cast<uint64_t>(value) >= static_cast<uint64_t>(extent)) [[unlikely]] {
      value = checked_index(value, extent);
    }
    return value * stride;
  }
};

template <typename T>
[[gnu::noinline]] void add_offsets(Indices<T> indices, int64_t count, int64_t* offsets) {
  for (int64_t i = 0; i < count; ++i) offsets[i] += indices.offset(i);
}

template <int kBytes>
void gather_row(const std::byte* from, const int64_t* offsets, int64_t count, std::byte* to) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i)
    std::memcpy(to + i * kBytes, from + offsets[i] * kBytes, kBytes);
}

// Two rows of bytes at once, so that each offset is loaded once for both, and four bytes make one
// store. `count` is at least 4, and the last word overlaps the one before.
[[gnu::noinline]] void gather_byte_rows(const std::byte* first, const std::byte* second,
                                        const int64_t* offsets, int64_t count, std::byte* to,
                                        int64_t pitch) {
  static_assert(std::endian::native == std::endian::little);
  for (int64_t next = 0; next < count; next += 4) {
    const int64_t i = std::min(next, count - 4);
    uint32_t words[2] = {};
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) {
      words[0] |= static_cast<uint32_t>(first[offsets[i + k]]) << 8 * k;
      words[1] |= static_cast<uint32_t>(second[offsets[i + k]]) << 8 * k;
    }
    std::memcpy(to + i, &words[0], 4);
    std::memcpy(to + pitch + i, &words[1], 4);
  }
}

// `add_offsets` and `gather_row` in one pass, for the usual types.
[[gnu::noinline]] void gather_words(Indices<int64_t> indices, const std::byte* from,
                                    const int64_t* offsets, int64_t count, std::byte* to) {
#pragma GCC unroll 2
  for (int64_t i = 0; i < count; ++i)
    std::memcpy(to + i * 4, from + (offsets[i] + indices.offset(i)) * 4, 4);
}

template <typename T>
Indices<T> indices_in(const Index& index, const Block& block, int64_t row, int64_t step) {
  return {reinterpret_cast<const T*>(block.data) + row * block.row_stride, step, index.extent,
          index.stride};
}

}  // namespace

// Whether bytes pick among 256 bytes, so that no index can be out of range. A signed one finds
// the same entry as its bits do.
bool Loop::Runner::is_table(const Moving& source) {
  const Memory& data = source.memory;
  const Memory& index = source.indices[0];
  const Index& along = source.source->indices[0];
  return source.indices.size() == 1 && along.extent == 256 && along.stride == 1 &&
         index.dtype.bytes() == 1 && index.column_stride == 1 && data.dtype.bytes() == 1 &&
         data.row_stride == 0 && data.column_stride == 0;
}

// Adds the displacements of the indices that move as `kind` says, along one row or down the rows.
void Loop::Runner::displace(const Moving& source, Moves kind, int64_t row, int64_t count,
                            int64_t* offsets) const {
  for (size_t number = 0; number < source.indices.size(); ++number) {
    const Memory& memory = source.indices[number];
    if (moves_of(memory) != kind) continue;
    const Block block = block_of(memory);
    visit_dtype(memory.dtype, [&]<typename T>(T) {
      if constexpr (std::is_integral_v<T>) {
        const int64_t step = kind == kDown ? block.row_stride : block.column_stride;
        add_offsets(indices_in<T>(source.source->indices[number], block, row, step), count,
                    offsets);
      }
    });
  }
}

std::optional<int64_t> Loop::Runner::gathered_position(const Moving& source) const {
  for (const Memory& index : source.indices) {
    if (index.column_stride != 0 || (index.row_stride != 0 && rows_ > 1)) return std::nullopt;
  }
  int64_t position = position_of(source.memory);
  displace(source, kDown, 0, 1, &position);
  return position;
}

const int64_t* Loop::Runner::column_offsets(const Moving& source) {
  auto* offsets = reinterpret_cast<int64_t*>(scratch_ + source.offsets);
  // One index that lies outside the strip's scratch is known by its position.
  int64_t position = 0;
  int count = 0;
  for (const Memory& index : source.indices) {
    if (moves_of(index) != kAcross) continue;
    position = position_of(index);
    count += index.local >= 0 ? 2 : 1;
  }
  Copied& kept = reinterpret_cast<Copied*>(scratch_ + loop_->copied_)[source.copied];
  if (count > 1 || kept.position != position || kept.columns != columns_) {
    kept = {position, 1, columns_};
    const int64_t stride = source.memory.column_stride;
    for (int64_t i = 0, columns = columns_; i < columns; ++i) offsets[i] = i * stride;
    displace(source, kAcross, 0, columns_, offsets);
  }
  return offsets;
}

void Loop::Runner::gather(const Moving& source, int64_t rows, const Block& to) {
  const int bytes = source.memory.dtype.bytes();
  const Block data = block_of(source.memory);
  if (is_table(source)) {
    const Block from = block_of(source.indices[0]);
    const bool is_one_run = from.row_stride == columns_ && to.row_stride == columns_;
    for (int64_t row = 0; row < (is_one_run ? 1 : rows); ++row) {
      loop_->table_->look_up(data.data, from.data + row * from.row_stride,
                             to.data + row * to.row_stride,
                             is_one_run ? rows * columns_ : columns_);
    }
    return;
  }
  auto* starts = reinterpret_cast<int64_t*>(scratch_ + loop_->work_);
  for (int64_t row = 0; row < rows; ++row) starts[row] = row * data.row_stride;
  displace(source, kDown, 0, rows, starts);
  const auto from_row = [&](int64_t row) { return data.data + starts[row] * bytes; };
  const auto to_row = [&](int64_t row) { return to.data + row * to.row_stride * bytes; };

  const auto both_ways = std::ranges::count(source.indices, kBothWays, moves_of);
  if (both_ways == 0 && std::ranges::count(source.indices, kAcross, moves_of) == 0) {
    for (int64_t row = 0; row < rows; ++row) {
      if (data.column_stride == 1) {
        std::memcpy(to_row(row), from_row(row), columns_ * bytes);
      } else {
        loop_->table_->copy({from_row(row), 0, data.column_stride}, {to_row(row), 0, 1}, 1,
                            columns_, bytes);
      }
    }
    return;
  }
  const int64_t* shared = column_offsets(source);
  const auto varying = std::ranges::find(source.indices, kBothWays, moves_of);
  if (both_ways == 1 && bytes == 4 && varying->dtype == DType::Int64) {
    const Index& index = source.source->indices[varying - source.indices.begin()];
    const Block block = block_of(*varying);
    for (int64_t row = 0; row < rows; ++row) {
      gather_words(indices_in<int64_t>(index, block, row, block.column_stride), from_row(row),
                   shared, columns_, to_row(row));
    }
    return;
  }
  const auto copy_row = bytes == 1   ? gather_row<1>
                        : bytes == 2 ? gather_row<2>
                        : bytes == 4 ? gather_row<4>
                                     : gather_row<8>;
  int64_t* own = starts + rows;
  int64_t row = 0;
  for (; bytes == 1 && both_ways == 0 && columns_ >= 4 && row + 1 < rows; row += 2) {
    gather_byte_rows(from_row(row), from_row(row + 1), shared, columns_, to_row(row),
                     to.row_stride);
  }
  for (; row < rows; ++row) {
    if (both_ways > 0) {
      std::copy_n(shared, columns_, own);
      displace(source, kBothWays, row, columns_, own);
    }
    copy_row(from_row(row), both_ways > 0 ? own : shared, columns_, to_row(row));
  }
}

}  // namespace ingot::cpu
