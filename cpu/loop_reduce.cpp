#include <algorithm>
#include <cstring>

#include "cpu/loop.h"

// A reduction's running totals live in scratch: a chunk for each chunk of kept columns or, where
// the columns themselves are folded, a vector for each row.
namespace ingot::cpu {
namespace {

void fold_into(const KernelTable& table, Fn fn, DType dtype, int64_t count, std::byte* totals,
               const std::byte* values) {
  const void* operands[] = {totals, values};
  function_for(table, fn, dtype, dtype)(count, operands, totals);
}

// Folds dense rows into the first, pairwise.
void fold_rows(const KernelTable& table, Fn fn, DType dtype, std::byte* data, int64_t rows,
               int64_t columns) {
  for (; rows > 1; rows -= rows / 2) {
    fold_into(table, fn, dtype, rows / 2 * columns, data,
              data + (rows - rows / 2) * columns * dtype.bytes());
  }
}

}  // namespace

void Loop::add_reduction(int cursor, const Sink& sink, const std::vector<Buffer>& buffers,
                         ScratchLayout& scratch) {
  const Memory memory = memory_of(sink.access, {}, buffers);
  const Fn fn = sink.reduction.value();
  const DType partial = lanes_of(memory.dtype);
  const DType total = partial == DType::Float32 && fn == Fn::Add ? DType(DType::Float64) : partial;
  const int64_t rows = rows_reduced_ && !blocking_.flattened ? 1 : blocking_.rows;
  const int64_t size = rows * (columns_reduced_      ? chunk_
                               : blocking_.flattened ? blocking_.columns
                                                     : round_up(blocking_.columns, chunk_)) +
                       chunk_;
  const bool has_step = fold_step(*table_, fn, memory.dtype, columns_reduced_) != nullptr;
  const int64_t partials = scratch.add(size * partial.bytes());
  reductions_.push_back(
      {cursor, memory, fn, partial, total, has_step, partials, scratch.add(size * total.bytes())});
}

// The parts do not depend on the number of threads, so neither does the result.
void Loop::run_in_parts(std::byte* const* addresses, int64_t scratch_bytes, int threads) const {
  const int64_t slot_bytes = (rows_reduced_ ? 1 : blocking_.rows) * int64_t{sizeof(double)} *
                             (columns_reduced_ ? 1 : round_up(blocking_.columns, chunk_));
  std::byte* shared = shared_scratch(tiles_ * parts_ * std::ssize(reductions_) * slot_bytes);
  const auto slot = [&](int64_t task, size_t reduction) {
    return shared + (task * std::ssize(reductions_) + static_cast<int64_t>(reduction)) * slot_bytes;
  };
  parallel_for(tiles_ * parts_, threads, [&](int64_t task) {
    Runner runner(*this, addresses, thread_scratch(scratch_bytes));
    const int64_t part = task % parts_;
    runner.seek(tile_grid_, task / parts_);
    runner.reduce_to_totals(blocks_per_tile_ * part / parts_,
                            blocks_per_tile_ * (part + 1) / parts_);
    for (size_t index = 0; index < reductions_.size(); ++index) {
      const Reduction& reduction = reductions_[index];
      std::memcpy(slot(task, index), runner.scratch_ + reduction.totals,
                  runner.results().size() * reduction.total.bytes());
    }
  });

  Runner runner(*this, addresses, thread_scratch(scratch_bytes));
  for (int64_t tile = 0; tile < tiles_; ++tile) {
    runner.seek(tile_grid_, tile);
    for (size_t index = 0; index < reductions_.size(); ++index) {
      const Reduction& reduction = reductions_[index];
      std::byte* totals = slot(tile * parts_, index);
      for (int64_t part = 1; part < parts_; ++part) {
        fold_into(*table_, reduction.fn, reduction.total, runner.results().size(), totals,
                  slot(tile * parts_ + part, index));
      }
      runner.store_results(reduction, reduction.total, totals);
    }
  }
}

Loop::Runner::Results Loop::Runner::results() const {
  const int64_t rows = loop_->rows_reduced_ ? 1 : rows_;
  if (loop_->columns_reduced_) return {rows, 1, 1};
  return {rows, columns_,
          loop_->blocking_.flattened ? columns_ : round_up(columns_, loop_->chunk_)};
}

void Loop::Runner::reduce_tile() {
  const Loop& loop = *loop_;
  if (loop.blocks_per_tile_ > loop.blocks_per_segment_) {
    reduce_to_totals(0, loop.blocks_per_tile_);
    for (const Reduction& reduction : loop.reductions_) {
      store_results(reduction, reduction.total, scratch_ + reduction.totals);
    }
    return;
  }
  reduce_segment(0, loop.blocks_per_tile_);
  for (const Reduction& reduction : loop.reductions_) {
    const Memory& memory = reduction.memory;
    if (!loop.columns_reduced_) {
      store_results(reduction, reduction.partial, scratch_ + reduction.partials);
    } else if (memory.dtype == reduction.partial &&
               (memory.row_stride == 1 || results().rows == 1)) {
      fold_lanes(reduction, block_of(memory).data);
    } else {
      fold_lanes(reduction, scratch_ + reduction.totals);
      store_results(reduction, reduction.partial, scratch_ + reduction.totals);
    }
  }
}

void Loop::Runner::reduce_segment(int64_t first, int64_t end) {
  const Loop& loop = *loop_;
  if (!partials_are_clear_) {
    const Results shape = results();
    for (const Reduction& reduction : loop.reductions_) {
      const int64_t bytes = reduction.partial.bytes();
      const int64_t folded_pitch = reduction.has_step ? loop.table_->lanes : loop.chunk_;
      const int64_t pitch = loop.columns_reduced_ ? folded_pitch : shape.pitch;
      const int64_t rows =
          loop.rows_reduced_ && !loop.blocking_.flattened ? 1 : loop.blocking_.rows;
      std::byte* partials = scratch_ + reduction.partials;
      fill_identity(reduction.fn, reduction.partial, rows * pitch, partials);
      cursors_[reduction.cursor] = {partials, loop.rows_reduced_ ? 0 : pitch * bytes,
                                    loop.columns_reduced_ ? 0 : bytes};
    }
    partials_are_clear_ = loop.columns_reduced_;
  }
  for (int64_t block = first; block < end; ++block) {
    seek(loop.reduced_grid_, block);
    block_of_tile_ = block;
    run_block();
  }
  if (!loop.rows_reduced_ || !loop.blocking_.flattened) return;
  for (const Reduction& reduction : loop.reductions_) {
    fold_rows(*loop_->table_, reduction.fn, reduction.partial, scratch_ + reduction.partials,
              loop.blocking_.rows, columns_);
  }
}

// Folds each row's lanes to one result, and clears them.
void Loop::Runner::fold_lanes(const Reduction& reduction, std::byte* results) {
  const int64_t rows = loop_->rows_reduced_ ? 1 : rows_;
  std::byte* partials = scratch_ + reduction.partials;
  if (reduction.has_step) {
    return loop_->table_->steps.fold_vectors(reduction.fn, reduction.partial, partials, rows,
                                             results);
  }
  const int64_t bytes = reduction.partial.bytes();
  for (int64_t row = 0; row < rows; ++row) {
    std::byte* lanes = partials + row * loop_->chunk_ * bytes;
    fold_rows(*loop_->table_, reduction.fn, reduction.partial, lanes, loop_->chunk_, 1);
    std::memcpy(results + row * bytes, lanes, bytes);
  }
  fill_identity(reduction.fn, reduction.partial, rows * loop_->chunk_, partials);
}

void Loop::Runner::reduce_to_totals(int64_t first, int64_t end) {
  const int64_t count = results().size();
  std::byte* widened = scratch_ + loop_->work_;
  for (int64_t start = first; start < end; start += loop_->blocks_per_segment_) {
    reduce_segment(start, std::min(start + loop_->blocks_per_segment_, end));
    for (const Reduction& reduction : loop_->reductions_) {
      std::byte* values = scratch_ + reduction.partials;
      if (loop_->columns_reduced_) fold_lanes(reduction, values = widened + count * sizeof(double));
      std::byte* totals = scratch_ + reduction.totals;
      convert(count, reduction.partial, values, reduction.total, start == first ? totals : widened);
      if (start != first)
        fold_into(*loop_->table_, reduction.fn, reduction.total, count, totals, widened);
    }
  }
}

void Loop::Runner::store_results(const Reduction& reduction, DType dtype, std::byte* values) {
  const Results shape = results();
  const Memory& memory = reduction.memory;
  if (dtype != memory.dtype) {
    convert(shape.size(), dtype, values, memory.dtype, scratch_ + loop_->work_);
    values = scratch_ + loop_->work_;
  }
  loop_->table_->copy({values, shape.pitch, 1}, block_of(memory), shape.rows, shape.columns,
                      memory.dtype.bytes());
}

}  // namespace ingot::cpu
