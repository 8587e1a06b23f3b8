#include "cpu/loop.h"

#include <algorithm>
#include <numeric>

namespace ingot::cpu {
namespace {

constexpr int64_t kTasksPerThread = 8;
constexpr int64_t kWidestElement = 8;

// Shrinks a stage to one strip, and gives it a leading axis for each of the strip's origins.
void cut_to_strip(Stage& stage, const Shape& strip, const std::vector<Buffer>& buffers) {
  const auto origins = static_cast<int>(strip.size());
  std::vector<int> order(origins + stage.domain.size());
  std::ranges::copy(stage.row_axes, order.begin());
  std::iota(order.begin() + origins, order.end(), 0);
  stage.permute(order);
  for (int row = 0; row < origins; ++row) {
    stage.slice(row, 0, 1);
    stage.slice(origins + order[row], 0, strip[row]);
  }
  stage.for_each_access([&](Access& access) {
    if (access.tensor < 0 || buffers[access.tensor].home != Buffer::Local) return;
    std::fill_n(access.positions.strides.begin(), origins, 0);
  });
}

bool moves_along(const Instruction& source, int axis) {
  const auto moves = [&](const Access& access) {
    return access.positions.shape[axis] > 1 && access.positions.strides[axis] != 0;
  };
  return source.kind == Instruction::Product || moves(source.access) ||
         std::ranges::any_of(source.indices, moves, &Index::access);
}

// A factor of `stride` that the set shuffles well, and that leaves from 2 to 4. Otherwise 1.
int halfway_stride(int64_t stride, const StepTable& steps) {
  for (const int factor : {4, 3}) {
    const bool divides = stride % factor == 0 && stride / factor >= 2 && stride / factor <= 4;
    if (divides && steps.load_every(factor) != nullptr) return factor;
  }
  return 1;
}

// xsimd's own functions round differently in each set, and a value should not depend on its place.
bool rounds_by_set(const Instruction& map) {
  constexpr Fn kFromXsimd[] = {Fn::Sin, Fn::Cos, Fn::Asin, Fn::Acos, Fn::Atan};
  return map.kind == Instruction::Map && (std::ranges::count(kFromXsimd, map.fn) > 0 ||
                                          (map.fn == Fn::Tanh && map.dtype == DType::Float64));
}

}  // namespace

Loop::Loop(Stage stage, const std::vector<Buffer>& buffers, const KernelTable& table,
           ScratchLayout& scratch, const Shape& strip)
    : table_(&table),
      chunk_(int64_t{kChunkVectors} * table.lanes),
      stage_(std::move(stage)),
      origin_axes_(static_cast<int>(strip.size())),
      is_copy_(is_plain_copy(stage_)),
      is_epilogue_(std::ranges::count(stage_.code, Instruction::Product, &Instruction::kind) > 0) {
  if (!strip.empty()) cut_to_strip(stage_, strip, buffers);
  choose_blocking();
  plan_tiles();
  const auto stride_of = [&](const Instruction& source) -> int64_t {
    if (!source.indices.empty() || source.kind == Instruction::Product) return 1;
    if (blocking_.flattened)
      return moves_along(source, column_axis()) || moves_along(source, row_axis()) ? 1 : 0;
    return moves_along(source, column_axis()) ? source.access.positions.strides.back() : 0;
  };
  program_ = assemble(stage_, *table_, stride_of, columns_reduced_);
  add_streams(buffers, scratch);
  is_gather_ = stage_.code.size() == 1 && !stage_.code[0].indices.empty() &&
               stage_.sinks.size() == 1 && reductions_.empty() &&
               stores_[0].memory.column_stride == 1;
  runs_whole_chunks_ =
      stores_.empty() && !columns_reduced_ && !(blocking_.flattened && rows_reduced_);
}

void Loop::choose_blocking() {
  const bool keeps_set = is_copy_ || std::ranges::any_of(stage_.code, rounds_by_set);
  const KernelTable* narrower = keeps_set ? nullptr : table_->narrower;
  Stage other = narrower != nullptr ? stage_ : Stage();
  blocking_ = arrange(stage_, origin_axes_, chunk_);
  if (narrower == nullptr) return;
  const int64_t chunk = int64_t{kChunkVectors} * narrower->lanes;
  const Blocking blocking = arrange(other, origin_axes_, chunk);
  if (blocking.cycles_per_point >= blocking_.cycles_per_point) return;
  table_ = narrower;
  chunk_ = chunk;
  stage_ = std::move(other);
  blocking_ = blocking;
}

int64_t Loop::block_extent(int axis) const {
  return axis == column_axis() ? blocking_.columns : axis == row_axis() ? blocking_.rows : 1;
}

void Loop::plan_tiles() {
  constexpr int64_t kMostSumsInARow = 256;
  rows_reduced_ = stage_.is_reduced(row_axis());
  columns_reduced_ = stage_.is_reduced(column_axis());
  for (int axis = origin_axes_; axis <= column_axis(); ++axis) {
    const int64_t blocks = ceil_div(stage_.domain[axis], block_extent(axis));
    const bool reduced = stage_.is_reduced(axis);
    if (blocks > 1) (reduced ? reduced_grid_ : tile_grid_).emplace_back(axis, blocks);
    (reduced ? blocks_per_tile_ : tiles_) *= blocks;
  }
  // With the rows innermost, an operand that all rows share is copied once for each block of
  // columns.
  if (tile_grid_.size() > 1 && tile_grid_.end()[-2].first == row_axis()) {
    std::swap(tile_grid_.end()[-2], tile_grid_.back());
  }
  const int64_t sums_per_block = (rows_reduced_ && !blocking_.flattened ? blocking_.rows : 1) *
                                 (columns_reduced_ ? ceil_div(blocking_.columns, chunk_) : 1);
  blocks_per_segment_ = std::max<int64_t>(kMostSumsInARow / sums_per_block, 1);
  constexpr int64_t kFewTiles = 8;
  constexpr int64_t kMostParts = 16;
  constexpr int64_t kLeastBlocks = 8;
  while (tiles_ < kFewTiles && parts_ < kMostParts && blocks_per_tile_ >= 2 * parts_ * kLeastBlocks)
    parts_ *= 2;
}

Loop::Memory Loop::memory_of(const Access& access, DType dtype,
                             const std::vector<Buffer>& buffers) const {
  Memory memory{access, dtype};
  if (access.tensor >= 0) {
    const Buffer& buffer = buffers[access.tensor];
    memory = {access, buffer.dtype, buffer.elements,
              buffer.home == Buffer::Local ? buffer.place : -1};
  }
  const Shape& strides = access.positions.strides;
  for (int axis = 0; axis < std::ssize(strides); ++axis) {
    const bool has_blocks =
        axis < origin_axes_ || is_epilogue_ || stage_.domain[axis] > block_extent(axis);
    if (has_blocks && strides[axis] != 0) memory.moves.emplace_back(axis, strides[axis]);
    if (axis == row_axis()) memory.row_stride = strides[axis];
    if (axis == column_axis()) memory.column_stride = strides[axis];
  }
  return memory;
}

void Loop::classify(Moving& moving) const {
  const Memory& memory = moving.memory;
  if (memory.access.tensor < 0 || !moving.indices.empty()) return;
  const int64_t width = stage_.domain.back();
  const bool lies_in_place =
      (memory.column_stride == 1 || width == 1) &&
      (!blocking_.flattened ||
       (!is_epilogue_ && blocking_.columns == width && memory.row_stride == width));
  const bool has_room =
      moving.source == nullptr || memory.local >= 0 || (!is_epilogue_ && width % chunk_ == 0);
  moving.is_direct = moving.stride == 0 || (moving.stride == 1 && lies_in_place && has_room);
  moving.is_fixed = moving.is_direct && memory.moves.empty();
}

void Loop::add_streams(const std::vector<Buffer>& buffers, ScratchLayout& scratch) {
  // The program reads whole chunks, so each copy has one to spare.
  const int64_t block_points = blocking_.rows * blocking_.columns + chunk_;
  int64_t temporaries = 0;
  for (int cursor = 0; cursor < std::ssize(program_.streams); ++cursor) {
    const Stream& stream = program_.streams[cursor];
    if (stream.role == Stream::Temporary) ++temporaries;
    if (stream.role == Stream::Sink && stage_.sinks[stream.index].reduction) {
      add_reduction(cursor, stage_.sinks[stream.index], buffers, scratch);
    } else if (stream.role == Stream::Sink) {
      Moving store{cursor, memory_of(stage_.sinks[stream.index].access, {}, buffers)};
      store.copy = scratch.add(block_points * store.memory.dtype.bytes());
      classify(stores_.emplace_back(std::move(store)));
    } else if (stream.role == Stream::Source) {
      const Instruction& instruction = stage_.code[stream.index];
      const bool is_product = instruction.kind == Instruction::Product;
      const DType dtype = is_product ? arithmetic_type(instruction.dtype) : instruction.dtype;
      Moving source{cursor, memory_of(instruction.access, dtype, buffers), &instruction};
      for (const Index& index : instruction.indices) {
        source.indices.push_back(memory_of(index.access, {}, buffers));
      }
      if (!source.indices.empty())
        source.offsets = scratch.add(blocking_.columns * int64_t{sizeof(int64_t)});
      source.stride = stream.stride;
      source.repeats = !moves_along(instruction, row_axis());
      source.copy = scratch.add(block_points * dtype.bytes() * (source.stride > 1 ? 4 : 1));
      if (dtype.bytes() == 1 && source.indices.empty() && blocking_.columns >= chunk_) {
        source.halfway_stride = halfway_stride(source.memory.column_stride, table_->steps);
        if (source.halfway_stride > 1)
          source.halfway = scratch.add(block_points * source.halfway_stride);
      }
      // An operand that all rows share needs one row, which leaves room for each block of a short
      // reduction.
      const int64_t row_bytes = round_up((blocking_.columns + chunk_) * dtype.bytes(), kAlignment);
      if (source.repeats && !blocking_.flattened && source.stride == 1 &&
          blocks_per_tile_ * row_bytes <= block_points * dtype.bytes()) {
        source.copy_pitch = row_bytes;
      }
      source.copied =
          std::exchange(copies_, copies_ + (source.copy_pitch > 0 ? blocks_per_tile_ : 1));
      classify(sources_.emplace_back(std::move(source)));
    }
  }
  cursors_ = scratch.add(std::ssize(program_.streams) * int64_t{sizeof(Cursor)});
  copied_ = scratch.add(copies_ * int64_t{sizeof(Runner::Copied)});
  temporaries_ = scratch.add(temporaries * chunk_ * kWidestElement);
  // A gather's offsets, or a reduction's results in another type.
  const int64_t pitch =
      blocking_.flattened ? blocking_.columns : round_up(blocking_.columns, chunk_);
  const bool gathers =
      std::ranges::any_of(sources_, [](const Moving& source) { return !source.indices.empty(); });
  if (gathers || !reductions_.empty())
    work_ = scratch.add(2 * blocking_.rows * pitch * kWidestElement);
}

void Loop::run(std::byte* const* addresses, int64_t scratch_bytes, int allowed_threads) const {
  const int threads = threads_for(cycles(), allowed_threads);
  if (parts_ > 1) return run_in_parts(addresses, scratch_bytes, threads);
  const int64_t tasks = threads == 1 ? 1 : std::min(tiles_, threads * kTasksPerThread);
  parallel_for(tasks, threads, [&](int64_t task) {
    Runner runner(*this, addresses, thread_scratch(scratch_bytes));
    runner.run_tiles(tiles_ * task / tasks, tiles_ * (task + 1) / tasks);
  });
}

}  // namespace ingot::cpu
