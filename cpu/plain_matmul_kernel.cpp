#include <algorithm>
#include <cstring>

#include "cpu/kernel.h"
#include "cpu/loop.h"

namespace ingot::cpu {
namespace {

// What a task packs of the right operand should stay in the second cache.
constexpr int64_t kPackedBytes = 192 * 1024;
constexpr int64_t kMostColumns = 256;
constexpr int64_t kBlockRows = 24;

// A task packs some columns of one matrix, and runs a range of rows over them a block at a time.
class PlainMatMulKernel : public Executable {
 public:
  PlainMatMulKernel(const Stage& stage, const Product& product, const Target& target)
      : table_(target.table),
        left_(product.input),
        right_(product.weights.value()),
        dtype_(target.buffers[left_.tensor].dtype),
        epilogue_({.domain = stage.domain, .code = stage.code, .sinks = stage.sinks},
                  target.buffers, target.table, scratch_),
        batch_axes_(static_cast<int>(product.shape.size()) - 2),
        left_matrices_(left_.positions.axes(0, batch_axes_)),
        right_matrices_(right_.positions.axes(0, batch_axes_)),
        rows_(product.shape[batch_axes_]),
        columns_(product.shape.back()),
        depth_(product.depth()),
        width_(int64_t{kPlainVectors} * table_.lanes * int64_t{sizeof(float)} / dtype_.bytes()),
        threads_(threads_for(
            static_cast<double>(stage.size()) * static_cast<double>(depth_) / table_.lanes,
            target.threads)) {
    Strided summed = left_.positions.axes(batch_axes_ + 1, left_.positions.rank());
    summed.offset = 0;
    for_each_position(summed, [&](int64_t offset) { depth_offsets_.push_back(offset); });
    const int64_t fitting = std::min(kPackedBytes / (depth_ * dtype_.bytes()), kMostColumns);
    task_columns_ =
        std::min(std::max<int64_t>(fitting / width_, 1) * width_, round_up(columns_, width_));
    column_tasks_ = ceil_div(columns_, task_columns_);
    const int64_t tasks = element_count(left_matrices_.shape) * column_tasks_;
    task_rows_ = round_up(
        ceil_div(rows_, threads_ == 1 ? 1 : ceil_div(2 * int64_t{threads_}, tasks)), kBlockRows);
    packed_ = scratch_.add(task_columns_ * depth_ * dtype_.bytes());
    tile_ = scratch_.add((kBlockRows * task_columns_ + int64_t{kChunkVectors} * table_.lanes) *
                         dtype_.bytes());
  }

  void run(std::byte* const* addresses) const override {
    const int64_t row_tasks = ceil_div(rows_, task_rows_);
    parallel_for(element_count(left_matrices_.shape) * column_tasks_ * row_tasks, threads_,
                 [&](int64_t task) {
                   run_task(addresses, task / row_tasks / column_tasks_,
                            task % row_tasks * task_rows_,
                            task / row_tasks % column_tasks_ * task_columns_);
                 });
  }

 private:
  void run_task(std::byte* const* addresses, int64_t matrix, int64_t first_row,
                int64_t first_column) const {
    std::byte* scratch = thread_scratch(scratch_.bytes());
    const int bytes = dtype_.bytes();
    const int64_t columns = std::min(task_columns_, columns_ - first_column);
    const auto panel_at = [&](int64_t column) {
      return scratch + packed_ + column * depth_ * bytes;
    };
    const Shape& strides = right_.positions.strides;
    for (int64_t column = 0; column < columns; column += width_) {
      const int64_t position =
          right_matrices_.at(matrix) + (first_column + column) * strides.back();
      if (columns - column < width_) std::memset(panel_at(column), 0, width_ * depth_ * bytes);
      table_.copy(
          {addresses[right_.tensor] + position * bytes, strides[batch_axes_], strides.back()},
          {panel_at(column), width_, 1}, depth_, std::min(width_, columns - column), bytes);
    }

    Loop::Runner epilogue(epilogue_, addresses, scratch);
    const int64_t row_stride = left_.positions.strides[batch_axes_];
    const int64_t end = std::min(first_row + task_rows_, rows_);
    for (int64_t row = first_row; row < end; row += kBlockRows) {
      const int64_t rows = std::min(kBlockRows, end - row);
      const std::byte* input =
          addresses[left_.tensor] + (left_matrices_.at(matrix) + row * row_stride) * bytes;
      for (int64_t column = 0; column < columns; column += width_) {
        table_.multiply_plain_panel({dtype_, input, row_stride, depth_offsets_.data(), rows, depth_,
                                     panel_at(column), scratch + tile_ + column * bytes,
                                     task_columns_ * bytes});
      }
      epilogue.run_on_product(scratch + tile_, bytes, task_columns_, matrix * rows_ + row, rows,
                              first_column, columns);
    }
  }

  const KernelTable& table_;
  Access left_;
  Access right_;
  DType dtype_;
  ScratchLayout scratch_;
  Loop epilogue_;
  int batch_axes_;
  Strided left_matrices_;
  Strided right_matrices_;
  int64_t rows_;
  int64_t columns_;
  int64_t depth_;
  int64_t width_;  // Of a panel.
  int threads_;
  std::vector<int64_t> depth_offsets_;

  int64_t task_columns_;
  int64_t column_tasks_;
  int64_t task_rows_;
  // Offsets in scratch.
  int64_t packed_;
  int64_t tile_;
};

}  // namespace

std::unique_ptr<Executable> compile_plain_matmul(const Stage& stage, const Target& target) {
  return std::make_unique<PlainMatMulKernel>(stage, stage.product.value(), target);
}

}  // namespace ingot::cpu
