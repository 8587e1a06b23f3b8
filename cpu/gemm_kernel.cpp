#include <algorithm>
#include <numeric>

#include "cpu/epilogue.h"
#include "cpu/product_input.h"
#include "cpu/weights.h"

namespace ingot::cpu {
namespace {

// What should stay in the first cache, and in the second, in floats.
constexpr int64_t kNearFloats = 4 * 1024;
constexpr int64_t kFarFloats = 40 * 1024;
constexpr int64_t kTileFloats = 6 * 1024;
// Every register tile's height divides this.
constexpr int64_t kRowMultiple = 24;

// A convolution as a matrix product whose left operand is never built: a row is an offset into the
// input for each result pixel, and the depth an offset for each tap and channel. A task takes some
// rows and some panels, and runs each panel over one block of those rows after another.
class GemmKernel : public RowsKernel {
 public:
  GemmKernel(const Stage& stage, const Product& product, const Target& target)
      : table_(target.table),
        input_(product, target, ProductInput::kPadded),
        weights_(product, target.table),
        epilogue_(stage, target, weights_.panels().columns(), scratch_),
        weight_buffer_(product.weights.value().tensor),
        weight_dtype_(product.weight_dtype),
        multiply_(weights_.terms().per_word == 1   ? table_.multiply_panel
                  : weights_.terms().per_word == 2 ? table_.integers.multiply_pairs
                                                   : table_.integers.multiply_quads),
        channels_(product.depth() / (input_.size.y * input_.size.x)),
        is_packed_(product.packed),
        groups_(product.window.groups),
        images_(input_.images()),
        rows_(input_.output.y * input_.output.x),
        picture_{product.shape[1], product.shape.end()[-2]},
        matrix_per_image_(product.prim == Prim::MatMul && weights_.matrices() > 1),
        threads_(threads_for(static_cast<double>(stage.size()) *
                                 static_cast<double>(weights_.depth() + 8) / (2 * table_.lanes),
                             target.threads)) {
    list_depth_offsets();
    divide_work();
    input_.reserve(std::min(ceil_div(task_rows(), input_.output.x) + 1, input_.output.y), scratch_);
    epilogue_.reserve_tile(block_rows_, weights_.panels().most_floats(tile_panels_), scratch_);
    row_offsets_ = scratch_.add(block_rows_ * int64_t{sizeof(int64_t)});
    if (!is_packed_)
      packed_ = scratch_.add(weights_.pack_bytes(ceil_div(weights_.panels().count(), parts_)));
  }

  void run(std::byte* const* addresses) const override {
    const int64_t panels = weights_.panels().count();
    parallel_for(parts_ * images_ * row_tasks_, threads_, [this, addresses, panels](int64_t task) {
      const int64_t share = task % row_tasks_;
      const int64_t part = task / row_tasks_ / images_;
      run_task(addresses, {task / row_tasks_ % images_, first_row_of(blocks_ * share / row_tasks_),
                           first_row_of(blocks_ * (share + 1) / row_tasks_), panels * part / parts_,
                           panels * (part + 1) / parts_});
    });
  }

  void run_rows(std::byte* const* addresses, int64_t image, int64_t first,
                int64_t end) const override {
    // The input may have made one tall picture of all.
    const int64_t start = (image * picture_.y + first) * picture_.x;
    const int64_t end_row = start % rows_ + (end - first) * picture_.x;
    for (int64_t row = start % rows_; row < end_row; row += task_rows()) {
      run_task(addresses, {start / rows_, row, std::min(row + task_rows(), end_row), 0,
                           weights_.panels().count()});
    }
  }

 private:
  struct Task {
    int64_t image;
    int64_t first_row;
    int64_t end_row;
    int64_t first_panel;
    int64_t end_panel;
  };

  int64_t task_rows() const { return ceil_div(blocks_, row_tasks_) * block_rows_; }
  int64_t row_multiple() const { return rows_ >= blocks_ * kRowMultiple ? table_.row_multiple : 1; }

  // Blocks are as even as they can be while they hold whole register tiles.
  int64_t first_row_of(int64_t block) const {
    const int64_t multiple = row_multiple();
    return block == blocks_ ? rows_
                            : (rows_ * block / blocks_ + multiple / 2) / multiple * multiple;
  }

  void list_depth_offsets() {
    const Terms& terms = weights_.terms();
    depth_offsets_.resize(terms.first_word);
    bool in_order = terms.per_word == 1;
    int64_t term = 0;
    for (int64_t y = 0; y < input_.size.y; ++y) {
      for (int64_t x = 0; x < input_.size.x; ++x) {
        const int64_t tap = y * input_.dilation.y * input_.row_pitch() +
                            x * input_.dilation.x * input_.pixel_pitch();
        for (int64_t channel = 0; channel < channels_; ++channel) {
          if (term++ % terms.run % terms.per_word != 0) continue;
          depth_offsets_.push_back(tap + input_.channel_offset(channel));
          in_order &= depth_offsets_.back() + 1 == term;
        }
      }
    }
    if (in_order) depth_offsets_ = {};
  }

  void divide_work() {
    const Panels& panels = weights_.panels();
    const int64_t depth = weights_.depth();
    const int64_t matrix_floats = depth * panels.columns();

    // Weights that stay in the second cache can pass over few rows at a time. Larger ones should
    // pass as seldom as possible.
    const int64_t most_rows =
        matrix_floats <= kFarFloats
            ? std::clamp(kNearFloats / depth, 2 * kRowMultiple, 4 * kRowMultiple)
            : std::max(kFarFloats / depth, 2 * kRowMultiple);
    const int64_t blocks = std::max<int64_t>((rows_ + most_rows * 3 / 4) / most_rows, 1);

    // Threads divide the rows where they can, as the kernels before and after do. Each then reads
    // all the weights, but that costs less than taking its input from another core's cache.
    const bool by_rows = images_ * rows_ >= kRowMultiple * threads_ || panels.count() < threads_;
    const int64_t tasks_each = threads_ > 1 && rows_ >= 4 * kRowMultiple * threads_ ? 2 : 1;
    const int64_t row_shares = by_rows ? ceil_div(tasks_each * threads_, images_) : 1;
    blocks_ = std::min(round_up(blocks, row_shares), rows_);
    for (int64_t block = 0; block < blocks_; ++block) {
      block_rows_ = std::max(block_rows_, first_row_of(block + 1) - first_row_of(block));
    }
    block_rows_ = round_up(block_rows_, row_multiple());
    if (!by_rows && threads_ > 1) parts_ = int64_t{threads_} * (input_.is_copied() ? 1 : 2);
    if (!is_packed_) parts_ = round_up(ceil_div(matrix_floats, kFarFloats), parts_);
    parts_ = std::min(parts_, panels.count());

    // Copying the input or packing the weights is worth sharing among several blocks.
    const int64_t wanted = !is_packed_          ? rows_
                           : input_.is_copied() ? input_.rows_per_copy() * input_.output.x
                                                : 4 * block_rows_;
    row_tasks_ = std::min(round_up(ceil_div(rows_, wanted), row_shares), blocks_);

    // So many panels fill whole chunks of the epilogue's loop.
    const int64_t chunk_panels = kChunkVectors / std::gcd(kChunkVectors, table_.best_vectors);
    const int64_t chunk_columns = chunk_panels * table_.best_vectors * panels.lanes();
    const int64_t tile_columns = kTileFloats / block_rows_;
    tile_panels_ = !epilogue_.passes_on() || panels.columns() <= 2 * tile_columns
                       ? panels.count()
                       : std::max<int64_t>(tile_columns / chunk_columns, 1) * chunk_panels;
  }

  void run_task(std::byte* const* addresses, const Task& task) const {
    std::byte* scratch = thread_scratch(scratch_.bytes());
    const int64_t width = input_.output.x;
    const Picture picture = input_.fetch(addresses, scratch, task.image, task.first_row / width,
                                         ceil_div(task.end_row, width));
    Epilogue::Writer writer(epilogue_, addresses, scratch);
    const Panels& panels = weights_.panels();
    auto* row_offsets = reinterpret_cast<int64_t*>(scratch + row_offsets_);
    PanelProduct product{};
    product.row_offsets = row_offsets;
    product.depth_offsets = depth_offsets_.empty() ? nullptr : depth_offsets_.data();
    product.depth = weights_.depth();

    for (int64_t group = 0; group < groups_; ++group) {
      const float* weights =
          weights_for(addresses, scratch, matrix_per_image_ ? task.image : group, task);
      product.input = reinterpret_cast<const std::byte*>(picture.data) +
                      input_.channel_offset(group * channels_) * weights_.terms().element.bytes();
      for (int64_t row = task.first_row; row < task.end_row; row += product.rows) {
        const int64_t left = task.end_row - row;
        const int64_t even = ceil_div(left, ceil_div(left, block_rows_));
        product.rows = std::min(round_up(even, row_multiple()), left);
        list_row_offsets(picture, row, product.rows, row_offsets);
        product.weights = weights;
        for (int64_t first = task.first_panel; first < task.end_panel; first += tile_panels_) {
          const int64_t end = std::min(first + tile_panels_, task.end_panel);
          const int64_t column = panels.first_column(first);
          const Epilogue::Part part{task.image * rows_ + row, product.rows,
                                    group * panels.columns() + column,
                                    panels.first_column(end) - column};
          writer.write(part, [&](const Output& output) {
            product.output = output;
            multiply_panels(product, first, end, task.end_panel);
          });
        }
      }
    }
  }

  // It leaves the product's weights at panel `end`.
  void multiply_panels(PanelProduct& product, int64_t first, int64_t end, int64_t task_end) const {
    const Panels& panels = weights_.panels();
    const bool is_lone_row = product.rows == 1 && weights_.terms().per_word == 1;
    for (int64_t panel = first; panel < end;) {
      const int64_t last = panel + table_.row_panels - 1;
      const bool takes_several = is_lone_row && last < end &&
                                 panels.vectors(panel) == table_.best_vectors &&
                                 panels.vectors(last) == table_.best_vectors;
      const int64_t next = takes_several ? last + 1 : panel + 1;
      const int64_t column = panels.first_column(panel);
      const int64_t floats = (next - panel) * weights_.panel_floats(panel);
      product.vectors = panels.vectors(panel);
      product.last_vector = panels.column_of(panels.first_vector(next) - 1) - column;
      product.prefetches = next < task_end;
      (takes_several ? table_.multiply_row : multiply_)(product);
      product.weights += floats;
      skip_columns(product.output, panels.first_column(next) - column);
      panel = next;
    }
  }

  // The task's first panel.
  const float* weights_for(std::byte* const* addresses, std::byte* scratch, int64_t matrix,
                           const Task& task) const {
    const std::byte* source = addresses[weight_buffer_];
    if (is_packed_)
      return reinterpret_cast<const float*>(source) +
             weights_.packed_offset(matrix, task.first_panel);
    auto* packed = reinterpret_cast<float*>(scratch + packed_);
    weights_.pack(source, weight_dtype_, matrix, task.first_panel, task.end_panel, packed);
    return packed;
  }

  void list_row_offsets(const Picture& picture, int64_t first, int64_t count,
                        int64_t* offsets) const {
    const int64_t width = input_.output.x;
    const int64_t down = input_.stride.y * picture.row_pitch;
    int64_t line = first / width * down - (input_.pad.y + picture.first_row) * picture.row_pitch;
    // A picture one pixel wide is one run.
    const int64_t step = width == 1 ? down : input_.stride.x * picture.pixel_pitch;
    for (int64_t x = first % width; count > 0; x = 0, line += down) {
      const int64_t run = width == 1 ? count : std::min(count, width - x);
      for (int64_t index = 0, offset = line + x * step; index < run; ++index, offset += step)
        offsets[index] = offset;
      offsets += run;
      count -= run;
    }
  }

  const KernelTable& table_;
  ScratchLayout scratch_;
  ProductInput input_;
  Weights weights_;
  Epilogue epilogue_;
  int weight_buffer_;
  DType weight_dtype_;
  void (*multiply_)(const PanelProduct&);
  int64_t channels_;  // Of one group.
  bool is_packed_;
  int64_t groups_;
  int64_t images_;
  int64_t rows_;      // Of one image.
  Extent2d picture_;  // A convolution's result.
  bool matrix_per_image_;
  int threads_;

  std::vector<int64_t> depth_offsets_;

  int64_t parts_ = 1;  // Of the panels.
  int64_t row_tasks_ = 0;
  int64_t blocks_ = 0;
  int64_t block_rows_ = 0;  // The most.
  int64_t tile_panels_ = 0;
  int64_t row_offsets_ = 0;
  int64_t packed_ = 0;
};

}  // namespace

std::unique_ptr<RowsKernel> compile_gemm(const Stage& stage, const Target& target) {
  const Product& product = stage.product.value();
  return std::make_unique<GemmKernel>(
      stage, product, Target{table_for(product, target.table), target.buffers, target.threads});
}

}  // namespace ingot::cpu
