#include <algorithm>
#include <array>

#include "cpu/epilogue.h"
#include "cpu/product_input.h"
#include "cpu/weights.h"

// A 3x3 convolution by Winograd's method: tiles of the input and the filters are evaluated at a few
// points, multiplied there by one matrix product for each point, and interpolated back. Tiles of 4
// take a quarter of the multiplications, and tiles of 2 four ninths.
namespace ingot::cpu {
namespace {

constexpr int kMostSide = 6;
using FilterTransform = std::array<std::array<float, 3>, kMostSide>;

// Row `p` evaluates a filter at point `p`, and divides by that point's distances to the others.
FilterTransform filter_transform(int tile) {
  const double near = tile == 4 ? kWinogradNear : 1;
  const double points[] = {0, near, -near, kWinogradFar, -kWinogradFar};
  FilterTransform rows{};
  for (int p = 0; p <= tile; ++p) {
    double value = 1;
    for (int other = 0; other <= tile; ++other) value /= other == p ? 1 : points[p] - points[other];
    for (float& entry : rows[p])
      entry = static_cast<float>(std::exchange(value, value * points[p]));
  }
  rows[tile + 1] = {0, 0, 1};
  return rows;
}

// Takes three arrays of `count` floats to `side` arrays.
void transform_filters(const FilterTransform& rows, int side, const float* from, int64_t count,
                       float* to) {
  for (int p = 0; p < side; ++p) {
    const auto [first, second, third] = rows[p];
    for (int64_t i = 0; i < count; ++i) {
      to[p * count + i] = first * from[i] + second * from[count + i] + third * from[2 * count + i];
    }
  }
}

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
          for (int64_t panel = first_panel; panel < end_panel; ++panel) {
            table_.winograd_output(multiply(addresses, scratch, run, panel), panels_.vectors(panel),
                                   panels_.last_vector(panel), first * tile_,
                                   from_column(output, panels_.first_column(panel) - column));
          }
        }
      });
    });
  }

 private:
  // The products of a run's tiles with one panel, at every point.
  TileRun multiply(std::byte* const* addresses, std::byte* scratch, const TileRun& inputs,
                   int64_t panel) const {
    TileRun products = inputs;
    products.data = reinterpret_cast<float*>(scratch + products_);
    products.point_pitch = product_pitch_;
    products.tile_pitch = panels_.vectors(panel) * panels_.lanes();
    PanelProduct product{};
    product.row_offsets = tile_offsets_.data();
    product.rows = inputs.count;
    product.depth = channels_;
    product.weights = reinterpret_cast<const float*>(addresses[weight_buffer_]) +
                      panels_.first_vector(panel) * panels_.lanes() * points_ * channels_;
    product.vectors = panels_.vectors(panel);
    product.last_vector = products.tile_pitch - panels_.lanes();
    product.prefetch = products.tile_pitch * channels_;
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
  if (product.prim != Prim::Conv || !product.packed || window.groups != 1 ||
      window.size != Shape{3, 3} || window.stride != ones || window.dilation != ones) {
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
  return {weights.packer().recipe.add(tile), [weights, tile](const Tensor& source) {
            const Panels& panels = weights.panels();
            const FilterTransform rows = filter_transform(tile);
            const int side = tile + 2;
            auto packed = std::make_shared<Storage>(weights.packed_offset(1, 0) / 9 * side * side *
                                                    int64_t{sizeof(float)});
            auto* to = reinterpret_cast<float*>(packed->data());
            std::vector<float> taps(weights.pack_bytes(1) / sizeof(float));
            std::vector<float> columns(taps.size());
            for (int64_t panel = 0; panel < panels.count(); ++panel) {
              const int64_t count = panels.vectors(panel) * panels.lanes() * weights.depth() / 9;
              weights.pack_panel(source.data(), source.type.dtype, 0, panel, taps.data());
              transform_filters(rows, side, taps.data(), 3 * count, columns.data());
              for (int y = 0; y < side; ++y, to += side * count) {
                transform_filters(rows, side, &columns[count * 3 * y], count, to);
              }
            }
            return packed;
          }};
}

std::unique_ptr<Executable> compile_winograd(const Stage& stage, const Target& target) {
  return std::make_unique<WinogradKernel>(stage, stage.product.value(), target);
}

}  // namespace ingot::cpu
