#include <algorithm>
#include <cmath>

#include "cpu/epilogue.h"
#include "cpu/product_input.h"
#include "cpu/weights.h"
#include "cpu/winograd_filters.h"

// A 3x3 convolution by Winograd's method: tiles of the input and the filters are evaluated at a few
// points, multiplied there by one matrix product for each point, and interpolated back. Tiles of 4
// take a quarter of the multiplications, and tiles of 2 four ninths.
namespace ingot::cpu {
namespace {

class WinogradKernel : public Executable {
 public:
  WinogradKernel(const Stage& stage, const Product& product, const Target& target)
      : table_(target.table),
        tile_(winograd_tile(product, table_)),
        points_(int64_t{tile_ + 2} * (tile_ + 2)),
        channels_(product.depth() / 9),
        panels_(product, table_),
        input_(product, target, ProductInput::kChannelsLast),
        epilogue_(stage, target, panels_.columns(), scratch_),
        weight_buffer_(product.weights.value().tensor),
        across_(ceil_div(input_.output.x, tile_)),
        down_(ceil_div(input_.output.y, tile_)),
        threads_(threads_for(
            static_cast<double>(stage.size()) * static_cast<double>(channels_) * 1.5 / table_.lanes,
            target.threads)) {
    // A run of tiles should fit the second cache once transformed, and yet be long enough to repay
    // the pass over the weights that it costs.
    constexpr int64_t kRunFloats = 56 * 1024;
    constexpr int64_t kFewestTiles = 24;
    constexpr int64_t kMostTiles = 48;
    const int64_t wanted = std::clamp(kRunFloats / (points_ * channels_), kFewestTiles, kMostTiles);
    task_rows_ = ceil_div(down_, std::max<int64_t>((down_ * across_ + wanted / 2) / wanted, 1));
    run_tiles_ =
        ceil_div(task_rows_ * across_, std::max<int64_t>(task_rows_ * across_ / wanted, 1));
    const int64_t row_tasks = input_.images() * ceil_div(down_, task_rows_);
    if (row_tasks < int64_t{3} * threads_ && row_tasks % threads_ + down_ % task_rows_ != 0) {
      parts_ = std::min<int64_t>(threads_, panels_.count());
    }

    // An extra cache line between points keeps them from sharing a set of the cache.
    constexpr int64_t kLine = kAlignment / sizeof(float);
    input_pitch_ = round_up(run_tiles_ * channels_, 2 * kLine) + kLine;
    product_pitch_ = round_up(run_tiles_ * panels_.most_floats(1), 2 * kLine) + kLine;
    transformed_ = scratch_.add(points_ * input_pitch_ * int64_t{sizeof(float)});
    products_ = scratch_.add(points_ * product_pitch_ * int64_t{sizeof(float)});
    input_.reserve(task_rows_ * tile_, scratch_);
    epilogue_.reserve_tile(task_rows_ * tile_ * input_.output.x, panels_.columns(), scratch_);
    for (int64_t index = 0; index < run_tiles_; ++index) tile_offsets_.push_back(index * channels_);
  }

  void run(std::byte* const* addresses) const override {
    const int64_t row_tasks = ceil_div(down_, task_rows_);
    const int64_t images = input_.images();
    const Extent2d extent = input_.output;
    parallel_for(parts_ * images * row_tasks, threads_, [&](int64_t task) {
      std::byte* scratch = thread_scratch(scratch_.bytes());
      const int64_t image = task / row_tasks % images;
      const int64_t part = task / row_tasks / images;
      const int64_t first = task % row_tasks * task_rows_;
      const int64_t end = std::min(first + task_rows_, down_);
      const int64_t first_panel = panels_.count() * part / parts_;
      const int64_t end_panel = panels_.count() * (part + 1) / parts_;
      const Picture picture = input_.fetch(addresses, scratch, image, first * tile_, end * tile_);
      const int64_t column = panels_.first_column(first_panel);
      const Epilogue::Part results{(image * extent.y + first * tile_) * extent.x,
                                   (std::min(end * tile_, extent.y) - first * tile_) * extent.x,
                                   column, panels_.first_column(end_panel) - column};
      Epilogue::Writer(epilogue_, addresses, scratch).write(results, [&](const Output& output) {
        for (int64_t tile = first * across_; tile < end * across_; tile += run_tiles_) {
          const TileRun run{tile_,
                            tile,
                            std::min(run_tiles_, end * across_ - tile),
                            extent,
                            reinterpret_cast<float*>(scratch + transformed_),
                            input_pitch_,
                            channels_};
          table_.winograd_input(picture, input_.pad, run);
          bool is_finite = true;
          for (int64_t panel = first_panel; panel < end_panel; ++panel) {
            const float* weights = weights_of(addresses, panel);
            const TileRun products = multiply(weights, scratch, run, panel);
            Output columns = output;
            skip_columns(columns, panels_.first_column(panel) - column);
            if (panel == first_panel) is_finite = all_finite(products);
            if (is_finite) {
              table_.winograd_output(products, panels_.vectors(panel), panels_.last_vector(panel),
                                     first * tile_, columns);
            } else {
              convolve_directly(picture, weights, run, panel, first * tile_, columns);
            }
          }
        }
      });
    });
  }

 private:
  const float* weights_of(std::byte* const* addresses, int64_t panel) const {
    return reinterpret_cast<const float*>(addresses[weight_buffer_]) +
           panels_.first_vector(panel) * panels_.lanes() * points_ * channels_;
  }

  // An infinity or a NaN in a tile reaches every column of some point, so one column tells. Adding
  // up each point apart keeps the additions from waiting on each other.
  bool all_finite(const TileRun& products) const {
    float zero = 0;
    for (int64_t point = 0; point < points_; ++point) {
      float sum = 0;
      for (int64_t tile = 0; tile < products.count; ++tile) {
        sum += products.data[point * products.point_pitch + tile * products.tile_pitch];
      }
      zero += sum * 0;
    }
    return !std::isnan(zero);
  }

  // The transforms would turn a whole tile to NaN, so such a run is a plain product of each pixel's
  // window with the filters.
  void convolve_directly(const Picture& picture, const float* points, const TileRun& run,
                         int64_t panel, int64_t first_row, const Output& output) const {
    const int64_t count = panels_.vectors(panel) * panels_.lanes() * channels_;
    std::vector<float> filters((9 + 3 * (tile_ + 2)) * count);
    points_to_filters(tile_, points, count, &filters[9 * count], filters.data());
    std::vector<float> window(9 * channels_);
    PanelProduct product{window.data(),
                         tile_offsets_.data(),
                         nullptr,
                         1,
                         9 * channels_,
                         filters.data(),
                         panels_.vectors(panel),
                         panels_.last_vector(panel),
                         false,
                         {}};
    for (int64_t pixel = 0; pixel < run.count * tile_ * tile_; ++pixel) {
      const int64_t tile = run.first + pixel / tile_ / tile_;
      const int64_t y = tile / across_ * tile_ + pixel / tile_ % tile_;
      const int64_t x = tile % across_ * tile_ + pixel % tile_;
      if (y >= run.output_extent.y || x >= run.output_extent.x) continue;
      std::ranges::fill(window, 0.0F);
      for (int64_t tap = 0; tap < 9; ++tap) {
        const int64_t row = y + tap / 3 - input_.pad.y;
        const int64_t column = x + tap % 3 - input_.pad.x;
        if (row < 0 || row >= picture.height || column < 0 || column >= picture.width) continue;
        std::copy_n(picture.data + (row - picture.first_row) * picture.row_pitch +
                        column * picture.pixel_pitch,
                    channels_, &window[tap * channels_]);
      }
      product.output = from_row(output, (y - first_row) * run.output_extent.x + x);
      table_.multiply_panel(product);
    }
  }

  // The products of a run's tiles with one panel, at every point.
  TileRun multiply(const float* weights, std::byte* scratch, const TileRun& inputs,
                   int64_t panel) const {
    TileRun products = inputs;
    products.data = reinterpret_cast<float*>(scratch + products_);
    products.point_pitch = product_pitch_;
    products.tile_pitch = panels_.vectors(panel) * panels_.lanes();
    PanelProduct product{};
    product.row_offsets = tile_offsets_.data();
    product.rows = inputs.count;
    product.depth = channels_;
    product.weights = weights;
    product.vectors = panels_.vectors(panel);
    product.last_vector = products.tile_pitch - panels_.lanes();
    product.prefetches = true;
    product.output.pitch = products.tile_pitch;
    for (int64_t point = 0; point < points_; ++point) {
      product.input = inputs.data + point * inputs.point_pitch;
      product.output.data = products.data + point * products.point_pitch;
      table_.multiply_panel(product);
      product.weights += products.tile_pitch * channels_;
    }
    return products;
  }

  const KernelTable& table_;
  int tile_;
  int64_t points_;
  int64_t channels_;
  Panels panels_;
  ScratchLayout scratch_;
  ProductInput input_;
  Epilogue epilogue_;
  int weight_buffer_;
  // Tiles in a row, and rows of tiles.
  int64_t across_;
  int64_t down_;
  int threads_;

  int64_t task_rows_;
  int64_t run_tiles_;
  int64_t parts_ = 1;  // Of the panels.
  std::vector<int64_t> tile_offsets_;
  int64_t input_pitch_;
  int64_t product_pitch_;
  int64_t transformed_;
  int64_t products_;
};

}  // namespace

int winograd_tile(const Product& product, const KernelTable& table) {
  // With fewer filters than this the transforms cost more than they save. With more than the
  // second, pictures are small, and reading the larger tile's weights takes longer than using them.
  constexpr int64_t kFewestFilters = 256;
  constexpr int64_t kMostFiltersForLargeTiles = int64_t{256} * 384;
  const Window& window = product.window;
  const Shape ones{1, 1};
  if (product.prim != Prim::Conv || !product.input_dtype.is_float() || !product.packed ||
      window.groups != 1 || window.size != Shape{3, 3} || window.stride != ones ||
      window.dilation != ones) {
    return 0;
  }
  const int64_t inputs = product.depth() / 9;
  const int64_t outputs = product.shape.back();
  if (std::min(inputs, outputs) < table.lanes || inputs * outputs < kFewestFilters) return 0;
  return inputs * outputs <= kMostFiltersForLargeTiles ? 4 : 2;
}

// A panel's `[3][3][channels]` becomes `[side][side][channels]`.
Packer winograd_packer(const Product& product, const KernelTable& table) {
  const Weights weights(product, table);
  const int tile = winograd_tile(product, table);
  const auto pack = [weights, tile](const Tensor& source, int threads) {
    const int64_t points = int64_t{tile + 2} * (tile + 2);
    auto packed =
        Storage::to_fill(weights.packed_offset(1, 0) / 9 * points * int64_t{sizeof(float)});
    auto* const to = reinterpret_cast<float*>(packed->data());
    const std::byte* const filters = source.data();
    const int64_t half = weights.pack_bytes(1) / int64_t{sizeof(float)};
    weights.for_each_panel(threads, 2 * half, [&](int64_t, int64_t panel, float* room) {
      weights.pack_panel(filters, source.type.dtype, 0, panel, room);
      filters_to_points(tile, room, weights.panel_floats(panel) / 9, room + half,
                        to + weights.packed_offset(0, panel) / 9 * points);
    });
    return packed;
  };
  return {weights.packer().recipe.add(tile), pack};
}

std::unique_ptr<Executable> compile_winograd(const Stage& stage, const Target& target) {
  return std::make_unique<WinogradKernel>(stage, stage.product.value(), target);
}

}  // namespace ingot::cpu
