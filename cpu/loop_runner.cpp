#include <algorithm>
#include <cstring>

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

// Blocks of one size are each a fixed step from the last, which matters when they are small.
void Loop::Runner::copy_tiles(int64_t first, int64_t end) {
  const Grid& grid = loop_->tile_grid_;
  const Memory& source = loop_->sources_[0].memory;
  const Memory& destination = loop_->stores_[0].memory;
  const int64_t* from_strides = source.access.positions.strides.data();
  const int64_t* to_strides = destination.access.positions.strides.data();
  const int bytes = destination.dtype.bytes();
  seek(grid, first);
  int64_t* point = point_.data();
  std::byte* from = block_of(source).data;
  std::byte* to = block_of(destination).data;
  for (int64_t tile = first; tile < end; ++tile) {
    loop_->table_->copy({from, source.row_stride, source.column_stride},
                        {to, destination.row_stride, destination.column_stride}, rows_, columns_,
                        bytes);
    for (auto level = grid.rbegin(); level != grid.rend(); ++level) {
      const auto [axis, blocks] = *level;
      const int64_t step = point[axis] + 1 < blocks ? 1 : 1 - blocks;
      point[axis] += step;
      from += step * from_strides[axis] * bytes;
      to += step * to_strides[axis] * bytes;
      if (step == 1) break;
    }
  }
}

void Loop::Runner::run_tiles(int64_t first, int64_t end) {
  const auto is_outer = [&](const auto& level) { return level.first < loop_->row_axis(); };
  if (loop_->is_copy_ && std::ranges::all_of(loop_->tile_grid_, is_outer))
    return copy_tiles(first, end);
  for (int64_t tile = first; tile < end; ++tile) {
    seek(loop_->tile_grid_, tile);
    if (loop_->reductions_.empty()) {
      run_block();
    } else {
      reduce_tile();
    }
  }
}

void Loop::Runner::run_on_product(void* results, int element_bytes, int64_t pitch,
                                  int64_t first_row, int64_t rows, int64_t first_column,
                                  int64_t columns) {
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
      product_ = {static_cast<std::byte*>(results) + (row * pitch + column) * element_bytes, pitch,
                  1};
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

  if (loop.is_gather_) return gather(loop.sources_[0], rows_, block_of(loop.stores_[0].memory));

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
  table.steps.run(loop.program_.whole_steps.data(), loop.program_.partial_steps.data(),
                  loop.reductions_.empty(), cursors_, loop.program_.moving_streams,
                  flat ? 1 : rows_, loop.runs_whole_chunks_ ? round_up(run, loop.chunk_) : run);

  if (!copies_out) return;
  for (const Moving& store : loop.stores_) {
    if (cursors_[store.cursor].base != scratch_ + store.copy) continue;
    table.copy({scratch_ + store.copy, columns_, 1}, block_of(store.memory), rows_, columns_,
               store.memory.dtype.bytes());
  }
}

// The rows of `to` follow each other, so the second pass takes them as one.
void Loop::Runner::copy_in_two_passes(const Moving& source, const Block& from, const Block& to,
                                      int64_t rows) {
  const int64_t stride = source.halfway_stride;
  std::byte* halfway = scratch_ + source.halfway;
  loop_->table_->copy({from.data, from.row_stride, from.column_stride / stride},
                      {halfway, columns_ * stride, 1}, rows, (columns_ - 1) * stride + 1, 1);
  loop_->table_->copy({halfway, 0, stride}, {to.data, 0, 1}, 1, rows * columns_, 1);
}

// Points a cursor at the block's operand in place if it can, and otherwise at a dense copy.
Cursor Loop::Runner::prepare(const Moving& source) {
  const Loop& loop = *loop_;
  const Memory& memory = source.memory;
  const Instruction::Kind kind = source.source->kind;
  const int bytes = memory.dtype.bytes();
  const bool flat = loop.blocking_.flattened;
  const std::optional<int64_t> found = kind == Instruction::Product ? 0
                                       : source.indices.empty()     ? position_of(memory)
                                                                    : gathered_position(source);
  const int64_t position = found.value_or(0);
  const Block block = kind == Instruction::Product ? product_ : block_at(memory, position);

  // Only scratch has room for the program to read on to the end of a chunk.
  const bool in_scratch = kind == Instruction::Product || memory.local >= 0;
  if (kind != Instruction::Iota && found) {
    const int64_t last_row = flat ? 0 : std::max<int64_t>(block.row_stride, 0) * (rows_ - 1);
    const int64_t run = flat ? rows_ * columns_ : columns_;
    const bool overlaps = loop.reductions_.empty() && run > loop.chunk_;
    const int64_t lanes = overlaps ? run : (run + loop.chunk_ - 1) & -loop.chunk_;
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
  if (!found) {
    gather(source, rows, copy);
  } else if (in_scratch || !source.indices.empty() || copied.position != position ||
             copied.rows < rows || copied.columns != columns) {
    copied = {position, rows, columns};
    if (source.halfway_stride > 1) {
      copy_in_two_passes(source, block, copy, rows);
    } else if (kind != Instruction::Iota) {
      loop.table_->copy(block, copy, rows, columns, bytes);
    } else if (bytes == sizeof(int32_t)) {
      fill_iota(reinterpret_cast<int32_t*>(copy.data), position, block, rows, columns);
    } else {
      fill_iota(reinterpret_cast<int64_t*>(copy.data), position, block, rows, columns);
    }
  }
  return cursor_of(copy, bytes, source.stride);
}

}  // namespace ingot::cpu
