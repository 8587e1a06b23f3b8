#include <algorithm>
#include <cstring>

#include "backend/reference.h"
#include "cpu/loop.h"

namespace ingot::cpu {
namespace {

template <typename T>
void fill_iota(T* to, int64_t start, const Block& steps, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row, start += steps.row_stride) {
    auto value = static_cast<std::make_unsigned_t<T>>(start);
    for (int64_t column = 0; column < columns; ++column, value += steps.column_stride) {
      *to++ = static_cast<T>(value);
    }
  }
}

// Adds a gather's displacements to `offsets`.
void add_offsets(const Index& index, DType dtype, const std::byte* values, int64_t step,
                 int64_t count, int64_t* offsets) {
  visit_dtype(dtype, [&]<typename T>(T) {
    if constexpr (std::is_integral_v<T>) {
      for (int64_t i = 0; i < count; ++i) {
        auto value = static_cast<int64_t>(reinterpret_cast<const T*>(values)[i * step]);
        if (value < 0 || value >= index.extent) value = checked_index(value, index.extent);
        offsets[i] += value * index.stride;
      }
    }
  });
}

template <int kBytes>
void gather_row(const std::byte* from, const int64_t* offsets, int64_t count, std::byte* to) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i)
    std::memcpy(to + i * kBytes, from + offsets[i] * kBytes, kBytes);
}

}  // namespace

Loop::Runner::Runner(const Loop& loop, std::byte* const* addresses, std::byte* scratch,
                     std::byte* locals)
    : loop_(&loop),
      addresses_(addresses),
      scratch_(scratch),
      locals_(locals),
      cursors_(reinterpret_cast<Cursor*>(scratch + loop.cursors_)),
      point_(loop.stage_.domain.size()),
      rows_(loop.blocking_.rows),
      columns_(loop.blocking_.columns) {
  std::byte* temporary = scratch + loop.temporaries_;
  auto* literals = const_cast<std::byte*>(loop.program_.literals.data());
  Cursor* cursor = cursors_;
  for (const Stream& stream : loop.program_.streams) {
    *cursor++ = {stream.role == Stream::Literal ? literals + stream.index : temporary, 0, 0};
    if (stream.role == Stream::Temporary) temporary += loop.chunk_ * sizeof(double);
  }
  std::fill_n(reinterpret_cast<Copied*>(scratch + loop.copied_), loop.copies_, Copied{});
  for (const auto* list : {&loop.sources_, &loop.stores_}) {
    for (const Moving& moving : *list) {
      if (!moving.is_direct) continue;
      cursors_[moving.cursor] =
          cursor_of(block_of(moving.memory), moving.memory.dtype.bytes(), moving.stride);
    }
  }
}

void Loop::Runner::run_strip(std::span<const int64_t> origin) {
  for (size_t axis = 0; axis < origin.size(); ++axis) point_[axis] = origin[axis];

  run_tiles(0, loop_->tiles_);
}

void Loop::Runner::run_tiles(int64_t first, int64_t end) {
  for (int64_t tile = first; tile < end; ++tile) {
    seek(loop_->tile_grid_, tile);
    if (loop_->reductions_.empty()) {
      run_block();
    } else {
      reduce_tile();
    }
  }
}

void Loop::Runner::run_on_product(const float* results, int64_t pitch, int64_t first_row,
                                  int64_t rows, int64_t first_column, int64_t columns) {
  const Shape& domain = loop_->stage_.domain;
  const int row_axis = loop_->row_axis();
  // A narrow piece of the result leaves room in a block for more rows.
  const int64_t block_points = loop_->blocking_.rows * loop_->blocking_.columns;
  const int64_t block_rows = block_points / std::min(columns, loop_->blocking_.columns);
  for (int64_t row = 0; row < rows; row += rows_) {
    int64_t rest = first_row + row;
    for (int axis = row_axis; axis > 0; --axis) {
      point_[axis] = rest % domain[axis];
      rest /= domain[axis];
    }
    point_[0] = rest;
    rows_ = std::min({block_rows, rows - row, domain[row_axis] - point_[row_axis]});
    for (int64_t column = 0; column < columns; column += columns_) {
      columns_ = std::min(loop_->blocking_.columns, columns - column);
      point_.back() = first_column + column;
      product_ = {reinterpret_cast<std::byte*>(const_cast<float*>(results + row * pitch + column)),
                  pitch, 1};
      run_block();
    }
  }
}

void Loop::Runner::seek(const Grid& grid, int64_t number) {
  for (auto level = grid.rbegin(); level != grid.rend(); ++level) {
    const auto [axis, blocks] = *level;
    const int64_t extent = loop_->block_extent(axis);
    const int64_t outer = number < blocks ? 0 : number / blocks;
    point_[axis] = (number - outer * blocks) * extent;
    number = outer;
    const int64_t size = std::min(extent, loop_->stage_.domain[axis] - point_[axis]);
    if (axis == loop_->row_axis()) rows_ = size;
    if (axis == loop_->column_axis()) columns_ = size;
  }
}

bool Loop::Runner::lies_in_place(const Block& block) const {
  return (block.column_stride == 1 || columns_ == 1) &&
         (!loop_->blocking_.flattened || rows_ == 1 || block.row_stride == columns_);
}

Cursor Loop::Runner::cursor_of(const Block& block, int64_t element_bytes, int stride) const {
  return {block.data, block.row_stride * element_bytes, stride * element_bytes};
}

void Loop::Runner::run_block() {
  const Loop& loop = *loop_;
  const KernelTable& table = *loop.table_;
  if (loop.is_copy_) {
    const Memory& destination = loop.stores_[0].memory;
    return table.copy(block_of(loop.sources_[0].memory), block_of(destination), rows_, columns_,
                      destination.dtype.bytes());
  }

  for (const Moving& source : loop.sources_) {
    if (!source.is_direct) {
      cursors_[source.cursor] = prepare(source);
    } else if (!source.is_fixed) {
      cursors_[source.cursor].base = block_of(source.memory).data;
    }
  }
  bool copies_out = false;
  for (const Moving& store : loop.stores_) {
    if (store.is_fixed) continue;
    Block block = block_of(store.memory);
    if (!store.is_direct && !lies_in_place(block)) {
      block = {scratch_ + store.copy, columns_, 1};
      copies_out = true;
    }
    cursors_[store.cursor] = cursor_of(block, store.memory.dtype.bytes(), 1);
  }

  const bool flat = loop.blocking_.flattened;
  const int64_t run = flat ? rows_ * columns_ : columns_;
  table.steps.run(loop.program_.whole_steps.data(), loop.program_.partial_steps.data(), cursors_,
                  loop.program_.moving_streams, flat ? 1 : rows_,
                  loop.runs_whole_chunks_ ? round_up(run, loop.chunk_) : run);

  if (!copies_out) return;
  for (const Moving& store : loop.stores_) {
    if (cursors_[store.cursor].base != scratch_ + store.copy) continue;
    table.copy({scratch_ + store.copy, columns_, 1}, block_of(store.memory), rows_, columns_,
               store.memory.dtype.bytes());
  }
}

// Points a cursor at the block's operand in place if it can, and otherwise at a dense copy.
Cursor Loop::Runner::prepare(const Moving& source) {
  const Loop& loop = *loop_;
  const Memory& memory = source.memory;
  const Instruction::Kind kind = source.source->kind;
  const int bytes = memory.dtype.bytes();
  const bool flat = loop.blocking_.flattened;
  const int64_t position = kind == Instruction::Product ? 0 : position_of(memory);
  const Block block = kind == Instruction::Product ? product_ : block_at(memory, position);

  // Only scratch has room for the program to read on to the end of a chunk.
  const bool in_scratch = kind == Instruction::Product || memory.local >= 0;
  if (kind != Instruction::Iota && source.indices.empty()) {
    const int64_t last_row = flat ? 0 : std::max<int64_t>(block.row_stride, 0) * (rows_ - 1);
    const int64_t run = flat ? rows_ * columns_ : columns_;
    const int64_t lanes = (run + loop.chunk_ - 1) & -loop.chunk_;
    const bool is_spaced = source.stride > 1;
    const int64_t reach = last_row + (is_spaced ? lanes * source.stride + loop.chunk_ : lanes);
    if ((is_spaced || lies_in_place(block)) &&
        (in_scratch || position + reach <= memory.elements)) {
      return cursor_of(block, bytes, source.stride);
    }
  }

  const bool is_scalar = source.stride == 0;
  const int64_t rows = source.repeats && (!flat || is_scalar) ? 1 : rows_;
  const int64_t columns = is_scalar ? 1 : columns_;
  const int64_t spacing = std::max(source.stride, 1);
  const int64_t number = source.copy_pitch > 0 ? block_of_tile_ : 0;
  const Block copy{scratch_ + source.copy + number * source.copy_pitch,
                   rows == 1 ? 0 : columns * spacing, spacing};
  Copied& copied = reinterpret_cast<Copied*>(scratch_ + loop.copied_)[source.copied + number];
  if (!source.indices.empty()) {
    gather(source, position, rows, copy.data);
  } else if (in_scratch || copied.position != position || copied.rows < rows ||
             copied.columns != columns) {
    copied = {position, rows, columns};
    if (kind != Instruction::Iota) {
      loop.table_->copy(block, copy, rows, columns, bytes);
    } else if (bytes == sizeof(int32_t)) {
      fill_iota(reinterpret_cast<int32_t*>(copy.data), position, block, rows, columns);
    } else {
      fill_iota(reinterpret_cast<int64_t*>(copy.data), position, block, rows, columns);
    }
  }
  return cursor_of(copy, bytes, source.stride);
}

void Loop::Runner::gather(const Moving& source, int64_t position, int64_t rows, std::byte* to) {
  const int bytes = source.memory.dtype.bytes();
  const Block data = block_at(source.memory, position);
  const auto along_columns = [](const Memory& index) { return index.column_stride != 0; };
  const auto along_rows = [](const Memory& index) { return index.row_stride != 0; };
  const bool by_element = std::ranges::any_of(source.indices, along_columns);

  // The offsets of a row's elements, or of whole rows. Indices that all rows share are added once.
  const int64_t count = by_element ? columns_ : rows;
  auto* shared = reinterpret_cast<int64_t*>(scratch_ + loop_->work_);
  int64_t* own = shared + count;
  const auto add = [&](auto wanted, int64_t row, int64_t length, int64_t* offsets) {
    for (size_t number = 0; number < source.indices.size(); ++number) {
      const Memory& index = source.indices[number];
      if (!wanted(index)) continue;
      const Block values = block_of(index);
      add_offsets(source.source->indices[number], index.dtype,
                  values.data + row * values.row_stride * index.dtype.bytes(),
                  by_element ? values.column_stride : values.row_stride, length, offsets);
    }
  };
  for (int64_t i = 0; i < count; ++i)
    shared[i] = i * (by_element ? data.column_stride : data.row_stride);
  add([&](const Memory& index) { return !by_element || !along_rows(index); }, 0, count, shared);

  const auto both_ways = [&](const Memory& index) {
    return along_rows(index) && along_columns(index);
  };
  const bool differs_by_row = std::ranges::any_of(source.indices, both_ways);
  for (int64_t row = 0; row < rows; ++row, to += columns_ * bytes) {
    if (!by_element) {
      loop_->table_->copy({data.data + shared[row] * bytes, 0, data.column_stride}, {to, 0, 1}, 1,
                          columns_, bytes);
      continue;
    }
    int64_t start = row * data.row_stride;
    add([&](const Memory& index) { return along_rows(index) && !along_columns(index); }, row, 1,
        &start);
    if (differs_by_row) {
      std::copy_n(shared, count, own);
      add(both_ways, row, count, own);
    }
    const auto copy_row = bytes == 1   ? gather_row<1>
                          : bytes == 2 ? gather_row<2>
                          : bytes == 4 ? gather_row<4>
                                       : gather_row<8>;
    copy_row(data.data + start * bytes, differs_by_row ? own : shared, count, to);
  }
}

}  // namespace ingot::cpu
