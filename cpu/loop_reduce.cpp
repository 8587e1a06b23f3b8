#include <algorithm>
#include <cstring>

#include "cpu/loop.h"

// A reduction's running totals live in scratch: a chunk for each chunk of kept columns or, where the
// columns themselves are folded, a vector for each row.
namespace ingot::cpu {
namespace {

void fold_into(Fn fn, DType dtype, int64_t count, std::byte* totals, const std::byte* values) {
  const void* operands[] = {totals, values};
  array_function(fn, dtype, dtype)(count, operands, totals);
}

}  // namespace

void Loop::add_reduction(int cursor, const Sink& sink, const std::vector<Buffer>& buffers,
                         ScratchLayout& scratch) {
  const Memory memory = memory_of(sink.access, {}, buffers);
  const Fn fn = sink.reduction.value();
  const DType partial = lanes_of(memory.dtype);
  const DType total = partial == DType::Float32 && fn == Fn::Add ? DType(DType::Float64) : partial;
  const int64_t rows = rows_reduced_ ? 1 : blocking_.rows;
  const int64_t size = rows * (columns_reduced_ ? chunk_ : round_up(blocking_.columns, chunk_)) + chunk_;
  const bool has_step = fold_step(*table_, fn, memory.dtype, columns_reduced_) != nullptr;
  const int64_t partials = scratch.add(size * partial.bytes());
  reductions_.push_back({cursor, memory, fn, partial, total, has_step, partials, scratch.add(size * total.bytes())});
}

// The parts do not depend on the number of threads, so neither does the result.
void Loop::run_in_parts(std::byte* const* addresses, int64_t scratch_bytes, int threads) const {
  constexpr int64_t kParts = 16;
  const int64_t slot_bytes = (rows_reduced_ ? 1 : blocking_.rows) * int64_t{sizeof(double)} *
                             (columns_reduced_ ? 1 : round_up(blocking_.columns, chunk_));
  std::byte* shared = shared_scratch(tiles_ * kParts * std::ssize(reductions_) * slot_bytes);
  const auto slot = [&](int64_t task, size_t reduction) {
    return shared + (task * std::ssize(reductions_) + static_cast<int64_t>(reduction)) * slot_bytes;
  };
  parallel_for(tiles_ * kParts, threads, [&](int64_t task) {
    Runner runner(*this, addresses, thread_scratch(scratch_bytes));
    const int64_t part = task % kParts;
    runner.seek(tile_grid_, task / kParts);
    runner.reduce_to_totals(blocks_per_tile_ * part / kParts, blocks_per_tile_ * (part + 1) / kParts);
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
      std::byte* totals = slot(tile * kParts, index);
      for (int64_t part = 1; part < kParts; ++part) {
        fold_into(reduction.fn, reduction.total, runner.results().size(), totals, slot(tile * kParts + part, index));
      }
      runner.store_results(reduction, reduction.total, totals);
    }
  }
}

Loop::Runner::Results Loop::Runner::results() const {
  const int64_t rows = loop_->rows_reduced_ ? 1 : rows_;
  if (loop_->columns_reduced_) return {rows, 1, 1};
  return {rows, columns_, loop_->blocking_.flattened ? columns_ : round_up(columns_, loop_->chunk_)};
}

void Loop::Runner::reduce_tile() {
  const bool one_segment = loop_->blocks_per_tile_ <= loop_->blocks_per_segment_;
  if (one_segment) {
    reduce_segment(0, loop_->blocks_per_tile_);
  } else {
    reduce_to_totals(0, loop_->blocks_per_tile_);
  }
  for (const Reduction& reduction : loop_->reductions_) {
    store_results(reduction, one_segment ? reduction.partial : reduction.total,
                  scratch_ + (one_segment ? reduction.partials : reduction.totals));
  }
}

// Leaves each reduction's results at the front of its partials.
void Loop::Runner::reduce_segment(int64_t first, int64_t end) {
  const Loop& loop = *loop_;
  const Results shape = results();
  for (const Reduction& reduction : loop.reductions_) {
    const int64_t bytes = reduction.partial.bytes();
    const int64_t folded_pitch = reduction.has_step ? loop.table_->lanes : loop.chunk_;
    const int64_t pitch = loop.columns_reduced_ ? folded_pitch : shape.pitch;
    std::byte* partials = scratch_ + reduction.partials;
    fill_identity(reduction.fn, reduction.partial, shape.rows * pitch, partials);
    cursors_[reduction.cursor] = {partials, loop.rows_reduced_ ? 0 : pitch * bytes, loop.columns_reduced_ ? 0 : bytes};
  }
  for (int64_t block = first; block < end; ++block) {
    seek(loop.reduced_grid_, block);
    run_block();
  }
  if (!loop.columns_reduced_) return;

  for (const Reduction& reduction : loop.reductions_) {
    std::byte* partials = scratch_ + reduction.partials;
    if (reduction.has_step) {
      loop.table_->steps.fold_vectors(reduction.fn, reduction.partial, partials, shape.rows);
      continue;
    }
    const int64_t bytes = reduction.partial.bytes();
    for (int64_t row = 0; row < shape.rows; ++row) {
      std::byte* lanes = partials + row * loop.chunk_ * bytes;
      for (int64_t half = loop.chunk_ / 2; half > 0; half /= 2) {
        fold_into(reduction.fn, reduction.partial, half, lanes, lanes + half * bytes);
      }
      std::memmove(partials + row * bytes, lanes, bytes);
    }
  }
}

void Loop::Runner::reduce_to_totals(int64_t first, int64_t end) {
  const int64_t count = results().size();
  std::byte* work = scratch_ + loop_->work_;
  for (int64_t start = first; start < end; start += loop_->blocks_per_segment_) {
    reduce_segment(start, std::min(start + loop_->blocks_per_segment_, end));
    for (const Reduction& reduction : loop_->reductions_) {
      std::byte* totals = scratch_ + reduction.totals;
      convert(count, reduction.partial, scratch_ + reduction.partials, reduction.total, start == first ? totals : work);
      if (start != first) fold_into(reduction.fn, reduction.total, count, totals, work);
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
  loop_->table_->copy({values, shape.pitch, 1}, block_at(memory, position_of(memory)), shape.rows,
                      shape.columns, memory.dtype.bytes());
}

}  // namespace ingot::cpu
