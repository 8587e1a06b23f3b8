#include <algorithm>

#include "cpu/epilogue.h"
#include "cpu/product_input.h"
#include "cpu/weights.h"

namespace ingot::cpu {
namespace {

// A depthwise convolution or a pool. Vectors run along the channels, and a task takes whole rows.
class WindowKernel : public RowsKernel {
 public:
  WindowKernel(const Stage& stage, const Product& product, const Target& target)
      : table_(target.table),
        channels_(product.shape.back()),
        input_(product, target, ProductInput::kChannelsLast),
        epilogue_(stage, target, channels_, scratch_),
        kind_(product.weights         ? WindowKind::Depthwise
              : product.fn == Fn::Max ? WindowKind::Max
                                      : WindowKind::Sum),
        bytes_{product.input_dtype == DType::Int8, product.window.zero_point,
               static_cast<int>(Terms(product, table_).per_word)},
        threads_(threads_for(static_cast<double>(stage.size()) *
                                 static_cast<double>(product.depth() + 8) / table_.lanes,
                             target.threads)) {
    constexpr int64_t kTileFloats = 4 * 1024;
    const Extent2d output = input_.output;
    const int64_t shares = ceil_div(threads_ == 1 ? 1 : 2 * threads_, input_.images());
    const int64_t copies = input_.is_copied() ? ceil_div(output.y, input_.rows_per_copy()) : 1;
    row_tasks_ = std::min(round_up(copies, shares), output.y);
    task_rows_ = ceil_div(output.y, row_tasks_);
    tile_rows_ = epilogue_.passes_on() ? std::max<int64_t>(kTileFloats / (output.x * channels_), 1)
                                       : task_rows_;
    input_.reserve(task_rows_, scratch_);
    epilogue_.reserve_tile(tile_rows_ * output.x, channels_, scratch_);
    if (!product.weights) return;
    weight_buffer_ = product.weights->tensor;
    weight_dtype_ = target.buffers[weight_buffer_].dtype;
    if (!product.packed) unpacked_.emplace(product, table_);
  }

  void run(std::byte* const* addresses) const override {
    const int64_t height = input_.output.y;
    const float* weights = weights_for(addresses);
    parallel_for(input_.images() * row_tasks_, threads_, [&](int64_t task) {
      const int64_t share = task % row_tasks_;
      run_task(addresses, weights, task / row_tasks_, height * share / row_tasks_,
               height * (share + 1) / row_tasks_);
    });
  }

  void run_rows(std::byte* const* addresses, int64_t image, int64_t first,
                int64_t end) const override {
    for (; first < end; first += task_rows_)
      run_task(addresses, weights_for(addresses), image, first, std::min(first + task_rows_, end));
  }

 private:
  void run_task(std::byte* const* addresses, const float* weights, int64_t image, int64_t first,
                int64_t end) const {
    const auto [height, width] = input_.output;
    std::byte* scratch = thread_scratch(scratch_.bytes());
    const Picture picture = input_.fetch(addresses, scratch, image, first, end);
    Epilogue::Writer writer(epilogue_, addresses, scratch);
    for (int64_t row = first; row < end; row += tile_rows_) {
      const int64_t rows = std::min(tile_rows_, end - row);
      writer.write(
          {(image * height + row) * width, rows * width, 0, channels_}, [&](const Output& output) {
            const WindowRows job{kind_,      picture, input_.size, input_.stride, input_.dilation,
                                 input_.pad, weights, row,         rows,          input_.output.x,
                                 output};
            if (bytes_.per_word > 1) return table_.integers.window_rows(job, bytes_);
            table_.window_rows(job);
          });
    }
  }

  const float* weights_for(std::byte* const* addresses) const {
    if (weight_buffer_ < 0) return nullptr;
    if (!unpacked_) return reinterpret_cast<const float*>(addresses[weight_buffer_]);
    const int64_t panels = unpacked_->panels().count();
    auto* packed = reinterpret_cast<float*>(shared_scratch(unpacked_->pack_bytes(panels)));
    unpacked_->pack(addresses[weight_buffer_], weight_dtype_, 0, 0, panels, packed);
    return packed;
  }

  const KernelTable& table_;
  int64_t channels_;
  ScratchLayout scratch_;
  ProductInput input_;
  Epilogue epilogue_;
  WindowKind kind_;
  ByteTerms bytes_;
  int threads_;
  int64_t row_tasks_;
  int64_t task_rows_;  // The most.
  int64_t tile_rows_;
  int weight_buffer_ = -1;
  DType weight_dtype_;
  // Set where the weights change from run to run.
  std::optional<Weights> unpacked_;
};

}  // namespace

bool is_window(const Product& product) {
  return product.prim == Prim::Pool || product.is_depthwise();
}

std::unique_ptr<RowsKernel> compile_window(const Stage& stage, const Target& target) {
  const Product& product = stage.product.value();
  return std::make_unique<WindowKernel>(
      stage, product, Target{table_for(product, target.table), target.buffers, target.threads});
}

}  // namespace ingot::cpu
