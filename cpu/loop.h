#pragma once

#include <absl/container/inlined_vector.h>

#include <optional>
#include <span>
#include <vector>

#include "cpu/blocking.h"
#include "cpu/program.h"
#include "cpu/threads.h"

namespace ingot::cpu {

/// A stage without its product, compiled: a program, and the blocks that it runs over. A tile is
/// the blocks that make one block of results, which is just one unless the stage reduces.
class Loop {
 public:
  /// With `strip`, the loop covers one strip of these extents along the stage's row axes. It takes
  /// the working memory that each thread needs from `scratch`.
  Loop(Stage stage, const std::vector<Buffer>& buffers, const KernelTable& table,
       ScratchLayout& scratch, const Shape& strip = {});
  Loop(Loop&&) = default;

  /// An estimate.
  double cycles() const { return blocking_.cycles_per_point * static_cast<double>(stage_.size()); }

  /// Runs a loop that is alone in using `scratch_bytes` of each thread's scratch.
  void run(std::byte* const* addresses, int64_t scratch_bytes, int allowed_threads) const;

  class Runner;

 private:
  /// A tensor that the loop touches.
  struct Memory {
    Access access;
    DType dtype;
    int64_t elements = 0;
    /// Its place in the strip's scratch, or -1.
    int64_t local = -1;
    int64_t row_stride = 0;
    int64_t column_stride = 0;
    /// The axes along which it moves from block to block, with their strides.
    std::vector<std::pair<int, int64_t>> moves = {};
  };

  /// A cursor that moves from block to block.
  struct Moving {
    int cursor;
    Memory memory;
    /// Null for a store.
    const Instruction* source = nullptr;
    std::vector<Memory> indices = {};
    /// As in its `Stream`.
    int stride = 1;
    /// Whether the rows of a block are all the same.
    bool repeats = false;
    /// Whether every block is used in place, and whether it is even the same one each time.
    bool is_direct = false;
    bool is_fixed = false;
    /// Where a block goes that the program cannot use in place.
    int64_t copy = 0;
    /// Not 0 if each block of a tile has a copy of its own.
    int64_t copy_pitch = 0;
    /// The first of its records of what was copied.
    int64_t copied = 0;
    /// Not 1 if bytes far apart are copied in two passes, the first of which leaves them this far
    /// apart, at `halfway`. Both then have strides that are short enough for vectors.
    int halfway_stride = 1;
    int64_t halfway = 0;
    /// Where a gather keeps the offsets of its columns.
    int64_t offsets = 0;
  };

  struct Reduction {
    int cursor;
    Memory memory;
    Fn fn;
    /// The type of the running totals, and of the totals of several segments.
    DType partial;
    DType total;
    /// Whether a step folds it, and not `array_function`.
    bool has_step;
    int64_t partials;
    int64_t totals;
  };

  Memory memory_of(const Access& access, DType dtype, const std::vector<Buffer>& buffers) const;
  void add_streams(const std::vector<Buffer>& buffers, ScratchLayout& scratch);
  void add_reduction(int cursor, const Sink& sink, const std::vector<Buffer>& buffers,
                     ScratchLayout& scratch);
  /// It takes the narrower set where that wastes fewer lanes.
  void choose_blocking();
  void plan_tiles();
  void classify(Moving& moving) const;
  void run_in_parts(std::byte* const* addresses, int64_t scratch_bytes, int threads) const;

  int row_axis() const { return static_cast<int>(stage_.domain.size()) - 2; }
  int column_axis() const { return row_axis() + 1; }
  int64_t block_extent(int axis) const;

  const KernelTable* table_;
  int64_t chunk_;
  Stage stage_;
  /// The leading axes, of extent 1, that stand for a strip's origin.
  int origin_axes_;
  Blocking blocking_;
  Program program_;
  bool is_copy_;
  /// Whether it is only a gather, straight into rows of its result.
  bool is_gather_ = false;
  bool is_epilogue_;
  std::vector<Moving> sources_;
  std::vector<Moving> stores_;
  std::vector<Reduction> reductions_;

  /// Axes with their numbers of blocks, outermost first.
  using Grid = std::vector<std::pair<int, int64_t>>;
  Grid tile_grid_;
  Grid reduced_grid_;
  int64_t tiles_ = 1;
  int64_t blocks_per_tile_ = 1;
  /// A float sum starts afresh after this many blocks, so that its error stays small.
  int64_t blocks_per_segment_ = 1;
  /// With few tiles, threads share the blocks of each in this many parts.
  int64_t parts_ = 1;
  /// Whether lanes past the end of a row do no harm, since they only reach totals that are not
  /// read.
  bool runs_whole_chunks_ = false;
  bool rows_reduced_ = false;
  bool columns_reduced_ = false;

  int64_t copies_ = 0;

  // Offsets in scratch.
  int64_t cursors_ = 0;
  int64_t copied_ = 0;
  int64_t temporaries_ = 0;
  int64_t work_ = 0;
};

/// One thread's pass over some of a loop's blocks.
class Loop::Runner {
 public:
  /// `locals` is where a strip's local buffers start.
  Runner(const Loop& loop, std::byte* const* addresses, std::byte* scratch,
         std::byte* locals = nullptr);

  /// The whole strip that starts at these rows.
  void run_strip(std::span<const int64_t> origin);
  /// An epilogue, on some results of its product. Rows count all axes but the last.
  void run_on_product(void* results, int element_bytes, int64_t pitch, int64_t first_row,
                      int64_t rows, int64_t first_column, int64_t columns);

 private:
  friend class Loop;

  /// What a source's copy holds, so that an operand that many blocks share is copied once.
  struct Copied {
    int64_t position;
    int64_t rows;
    int64_t columns;
  };

  void run_tiles(int64_t first, int64_t end);
  void copy_tiles(int64_t first, int64_t end);
  void seek(const Grid& grid, int64_t number);
  void run_block();
  Cursor prepare(const Moving& source);
  void copy_in_two_passes(const Moving& source, const Block& from, const Block& to, int64_t rows);

  bool lies_in_place(const Block& block) const;
  Cursor cursor_of(const Block& block, int64_t element_bytes, int stride) const;
  int64_t position_of(const Memory& memory) const {
    int64_t position = memory.access.positions.offset;
    for (const auto& [axis, stride] : memory.moves) position += point_[axis] * stride;
    return position;
  }
  Block block_at(const Memory& memory, int64_t position) const {
    if (memory.access.tensor < 0) return {nullptr, memory.row_stride, memory.column_stride};
    std::byte* start =
        memory.local >= 0 ? locals_ + memory.local : addresses_[memory.access.tensor];
    return {start + position * memory.dtype.bytes(), memory.row_stride, memory.column_stride};
  }
  Block block_of(const Memory& memory) const { return block_at(memory, position_of(memory)); }

  // In loop_gather.cpp. An index that does not move counts as moving down the rows.
  enum Moves : uint8_t { kDown, kAcross, kBothWays };
  static Moves moves_of(const Memory& index) {
    return index.column_stride == 0 ? kDown : index.row_stride == 0 ? kAcross : kBothWays;
  }
  /// The position of a gather's block, if the indices are the same all over it.
  std::optional<int64_t> gathered_position(const Moving& source) const;
  static bool is_table(const Moving& source);
  /// The columns of `to` lie side by side.
  void gather(const Moving& source, int64_t rows, const Block& to);
  void displace(const Moving& source, Moves kind, int64_t row, int64_t count,
                int64_t* offsets) const;
  const int64_t* column_offsets(const Moving& source);

  // In loop_reduce.cpp.
  struct Results {
    int64_t rows;
    int64_t columns;
    int64_t pitch;
    int64_t size() const { return rows * pitch; }
  };
  Results results() const;
  void reduce_tile();
  void reduce_segment(int64_t first, int64_t end);
  void fold_lanes(const Reduction& reduction, std::byte* results);
  void reduce_to_totals(int64_t first, int64_t end);
  void store_results(const Reduction& reduction, DType dtype, std::byte* values);

  const Loop* loop_;
  std::byte* const* addresses_;
  std::byte* scratch_;
  std::byte* locals_;
  Cursor* cursors_;
  Block product_ = {};

  /// Whether the vectors that fold a row's lanes hold the identity, as each tile leaves them.
  bool partials_are_clear_ = false;
  /// The block in hand: its first point, and its size.
  absl::InlinedVector<int64_t, 8> point_;
  int64_t block_of_tile_ = 0;
  int64_t rows_ = 1;
  int64_t columns_ = 1;
};

}  // namespace ingot::cpu
