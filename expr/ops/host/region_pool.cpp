#include <algorithm>
#include <cmath>
#include <limits>

#include "cpu/threads.h"
#include "expr/ops/shaping.h"
#include "expr/ops/table.h"

// Pools over regions of interest. How many pixels one reads depends on the data, so these are host
// kernels. They work with the channels last, where the innermost loops are vectors.
namespace ingot {
namespace {

/// One region of one picture. Its box is `[x1, y1, x2, y2]`, and `result` is `[bins…, channels]`.
template <typename T>
struct Region {
  const T* pixel(int64_t row, int64_t column) const {
    return picture + (row * width + column) * channels;
  }
  T* bin(int64_t row, int64_t column) const { return result + (row * columns + column) * channels; }

  int64_t height, width, channels;
  int64_t rows, columns;
  const T* picture = nullptr;
  const T* box = nullptr;
  T* result = nullptr;
};

template <typename T, typename Pool>
Value pool_regions_as(const char* kind, const Values& operands, const Shape& bins, Pool pool) {
  const Value x = operands[0];
  const int64_t pictures = x.dim(0);
  const int64_t count = operands[1].dim(0);
  const Region<T> common{x.dim(1), x.dim(2), x.dim(3), bins[0], bins[1]};
  const TensorType result{x.dtype(), {count, bins[0], bins[1], x.dim(3)}};
  const int64_t picture_size = extent_of(x, {1, 2, 3});
  const int64_t result_size = element_count({bins[0], bins[1], x.dim(3)});
  const auto run = [=](const HostCall& host) {
    const int threads =
        cpu::threads_for(8.0 * static_cast<double>(count * result_size), host.threads);
    cpu::parallel_for(count, threads, [&](int64_t i) {
      const int64_t index = host.operand<int64_t>(2)[i];
      if (index < 0 || index >= pictures) {
        fail("region ", i, " lies in picture ", index, ", but there are ", pictures);
      }
      Region<T> region = common;
      region.picture = host.operand<T>(0) + index * picture_size;
      region.box = host.operand<T>(1) + 4 * i;
      region.result = host.result<T>(0) + i * result_size;
      pool(region);
    });
  };
  return host_kernel(x.trace(), kind, operands, {result}, run)[0];
}

// Calls `pool(region)` for each row of `boxes`, which it scales first.
template <typename Pool>
Value pool_regions(const OpCall& call, const char* kind, const Value& boxes, const Value& pictures,
                   const Shape& bins, Pool pool) {
  require_rank("input", call[0], 4);
  require_same_dtype("input", call[0], "rois", boxes);
  if (extent_of(call[0], {2, 3}) == 0) fail("input is ", to_string(call[0]), ", with no pixels");
  const Value x = float_operand(call[0]);
  const Values operands = {move_axis(x, 1, 3), widen(boxes) * call.real("spatial_scale"),
                           cast(pictures, DType::Int64)};
  const Value y = x.dtype() == DType::Float64 ? pool_regions_as<double>(kind, operands, bins, pool)
                                              : pool_regions_as<float>(kind, operands, bins, pool);
  return cast(move_axis(y, 3, 1), call[0].dtype());
}

// More than this along one axis is a damaged box, which would otherwise seem to hang.
constexpr int64_t kMostSamples = 1 << 16;

// ONNX's maximum is over the four weighted pixels of each sample, and MNN's over their sums.
enum class Pooling { kAverage, kMaxOfPixels, kMaxOfSamples };

struct Alignment {
  /// Along each axis of a bin, or 0 for one to a pixel.
  int64_t samples;
  bool half_pixel;
  Pooling pooling;
};

/// The samples along one axis of a region, each as its two pixels with their weights.
template <typename T>
class AxisSamples {
 public:
  struct Tap {
    int64_t pixel;
    T weight;
  };

  AxisSamples(T low, T high, int64_t bins, int64_t extent, const Alignment& alignment)
      : extent_(extent) {
    const T shift = alignment.half_pixel ? 0.5 : 0;
    start_ = low - shift;
    const T length = (high - shift) - start_;
    bin_ = (alignment.half_pixel ? length : std::max<T>(length, 1)) / static_cast<T>(bins);
    const T wanted = alignment.samples > 0 ? static_cast<T>(alignment.samples) : std::ceil(bin_);
    if (!(wanted <= kMostSamples) || !std::isfinite(length)) {
      fail("the region from ", low, " to ", high, " needs too many samples");
    }
    count_ = static_cast<int64_t>(std::max<T>(wanted, 0));
  }

  int64_t count() const { return count_; }
  /// Samples that lie more than a pixel outside the picture are zero, and have no taps.
  const std::vector<Tap>& taps(int64_t bin) {
    taps_.clear();
    for (int64_t i = 0; i < count_; ++i) {
      const T place = start_ + static_cast<T>(bin) * bin_ +
                      (static_cast<T>(i) + T{0.5}) * bin_ / static_cast<T>(count_);
      if (place < -1 || place > static_cast<T>(extent_)) continue;
      const T inside = std::clamp<T>(place, 0, static_cast<T>(extent_ - 1));
      const int64_t pixel = std::min(static_cast<int64_t>(inside), extent_ - 1);
      const T fraction = inside - static_cast<T>(pixel);
      taps_.push_back({pixel, 1 - fraction});
      taps_.push_back({std::min(pixel + 1, extent_ - 1), fraction});
    }
    return taps_;
  }

 private:
  int64_t extent_;
  T start_;
  T bin_;
  int64_t count_;
  std::vector<Tap> taps_;
};

// Pools one sample into `bin`. It has two taps `down` and two `across`.
template <typename T, typename Tap>
void pool_sample(const Region<T>& region, const Tap* down, const Tap* across, T share,
                 Pooling pooling, T* bin) {
  const T* pixels[4];
  T weights[4];
  for (int i = 0; i < 4; ++i) {
    pixels[i] = region.pixel(down[i / 2].pixel, across[i % 2].pixel);
    weights[i] = down[i / 2].weight * across[i % 2].weight * share;
  }
  const auto term = [&](int i, int64_t c) { return weights[i] * pixels[i][c]; };
  const auto sample = [&](int64_t c) { return term(0, c) + term(1, c) + term(2, c) + term(3, c); };
  const int64_t channels = region.channels;
  if (pooling == Pooling::kAverage) {
    for (int64_t c = 0; c < channels; ++c) bin[c] += sample(c);
  } else if (pooling == Pooling::kMaxOfSamples) {
    for (int64_t c = 0; c < channels; ++c) bin[c] = std::max(bin[c], sample(c));
  } else {
    for (int i = 0; i < 4; ++i) {
      for (int64_t c = 0; c < channels; ++c) bin[c] = std::max(bin[c], term(i, c));
    }
  }
}

template <typename T>
void align(const Region<T>& region, const Alignment& alignment) {
  const T* box = region.box;
  AxisSamples<T> down(box[1], box[3], region.rows, region.height, alignment);
  AxisSamples<T> across(box[0], box[2], region.columns, region.width, alignment);
  const int64_t samples = std::max<int64_t>(down.count() * across.count(), 1);
  const bool takes_max = alignment.pooling != Pooling::kAverage;
  const T share = takes_max ? 1 : 1 / static_cast<T>(samples);
  const int64_t channels = region.channels;
  for (int64_t row = 0; row < region.rows; ++row) {
    const auto& row_taps = down.taps(row);
    for (int64_t column = 0; column < region.columns; ++column) {
      const auto& column_taps = across.taps(column);
      const bool is_inside = std::ssize(row_taps) * std::ssize(column_taps) == 4 * samples;
      T* bin = region.bin(row, column);
      std::fill_n(bin, channels, takes_max && is_inside ? -std::numeric_limits<T>::infinity() : 0);
      for (size_t y = 0; y < row_taps.size(); y += 2) {
        for (size_t x = 0; x < column_taps.size(); x += 2) {
          pool_sample(region, &row_taps[y], &column_taps[x], share, alignment.pooling, bin);
        }
      }
    }
  }
}

Value roi_align(const OpCall& call) {
  require_integer("batch_indices", call[2]);
  require_rank("batch_indices", call[2], 1);
  require_shape("rois", call[1], {call[2].dim(0), 4});
  const Alignment alignment{
      call.integer("sampling_ratio"),
      choice(call, "coordinate_mode", {"half_pixel", "output_half_pixel"}) == 0,
      static_cast<Pooling>(choice(call, "mode", {"avg", "max", "max_sample"}))};
  return pool_regions(
      call, "roi_align", call[1], call[2],
      {count_attribute(call, "output_height"), count_attribute(call, "output_width")},
      [alignment](const auto& region) { align(region, alignment); });
}

// The first pixel of a bin and the one past its last, for a region from `low` to `high` inclusive.
template <typename T>
std::pair<int64_t, int64_t> bin_pixels(T low, T high, int64_t bin, int64_t bins, int64_t extent) {
  const T start = std::round(low);
  const T size = std::max<T>(std::round(high) - start + 1, 1) / static_cast<T>(bins);
  const auto inside = [&](T offset) {
    const T place = start + offset;
    return place > 0 ? std::min(static_cast<int64_t>(std::min<T>(place, 0x1p62)), extent) : 0;
  };
  return {inside(std::floor(static_cast<T>(bin) * size)),
          inside(std::ceil(static_cast<T>(bin + 1) * size))};
}

template <typename T>
void take_maxima(const Region<T>& region) {
  const T* box = region.box;
  const int64_t channels = region.channels;
  for (int64_t row = 0; row < region.rows; ++row) {
    const auto [top, bottom] = bin_pixels(box[1], box[3], row, region.rows, region.height);
    for (int64_t column = 0; column < region.columns; ++column) {
      const auto [left, right] = bin_pixels(box[0], box[2], column, region.columns, region.width);
      T* bin = region.bin(row, column);
      const bool is_empty = top >= bottom || left >= right;
      std::fill_n(bin, channels, is_empty ? 0 : -std::numeric_limits<T>::infinity());
      for (int64_t y = top; y < bottom; ++y) {
        for (int64_t x = left; x < right; ++x) {
          const T* pixel = region.pixel(y, x);
          for (int64_t c = 0; c < channels; ++c) bin[c] = std::max(bin[c], pixel[c]);
        }
      }
    }
  }
}

Value max_roi_pool(const OpCall& call) {
  const Value rois = call[1];
  require_rank("rois", rois, 2);
  require_shape("rois", rois, {rois.dim(0), 5});
  return pool_regions(call, "max_roi_pool", slice(rois, 1, 1, 4), slice(rois, 1, 0, 1),
                      per_axis(call, "pooled_shape", 2, 1),
                      [](const auto& region) { take_maxima(region); });
}

}  // namespace

OpList region_pool_ops() {
  return {
      {"roi_align", "x rois batch_indices",
       "output_height=1 output_width=1 spatial_scale=1 sampling_ratio=0 mode=avg "
       "coordinate_mode=half_pixel",
       "Pools interpolated samples over the bins of each box `[x1, y1, x2, y2]`, as ONNX's "
       "`RoiAlign`. The mode is `avg`, `max`, or `max_sample`, which interpolates before it "
       "compares, and `output_half_pixel` omits the half-pixel shift.",
       roi_align},
      {"max_roi_pool", "x rois", "pooled_shape spatial_scale=1",
       "The maximum over each bin of each region `[picture, x1, y1, x2, y2]`, in whole pixels. An "
       "empty bin gives 0.",
       max_roi_pool},
  };
}

}  // namespace ingot
