#pragma once

#include "cpu/kernels/simd.h"

// The order in which a depthwise convolution or a pool visits its results.
namespace ingot::cpu::INGOT_ISA {

/// The neighbouring results of a row that are computed together, for one vector of channels.
inline constexpr int kPixels = 8;

/// The input columns under a group of results, counted from its first tap, that are not padding.
struct Columns {
  int64_t begin;
  int64_t end;
};

/// Up to `kPixels` results, over all channels.
struct Group {
  /// The first input that is not padding, in elements from the picture's data.
  int64_t position;
  /// The rows of the window that are not padding.
  int64_t first_tap;
  int64_t rows;
  Columns columns;
  bool has_all_columns;
  int64_t first_pixel;
  int64_t pixels;
};

template <typename Visit>
INGOT_INLINE void for_each_group(const WindowRows& job, Visit visit) {
  const Picture& picture = job.input;
  const auto span_of = [&](int64_t pixels) {
    return (pixels - 1) * job.stride.x + (job.size.x - 1) * job.dilation.x + 1;
  };
  for (int64_t row = 0; row < job.rows; ++row) {
    const int64_t top = (job.first_row + row) * job.stride.y - job.pad.y;
    const int64_t step = job.dilation.y;
    const int64_t first_tap = top < 0 ? (step - 1 - top) / step : 0;
    const int64_t end_tap = lesser(job.size.y, (picture.height - top + step - 1) / step);
    for (int64_t x = 0; x < job.width; x += kPixels) {
      const int64_t pixels = lesser<int64_t>(kPixels, job.width - x);
      const int64_t left = x * job.stride.x - job.pad.x;
      const Columns columns{greater<int64_t>(-left, 0),
                            lesser(span_of(pixels), picture.width - left)};
      const int64_t rows = columns.begin < columns.end ? end_tap - first_tap : 0;
      const int64_t position = (top + first_tap * step - picture.first_row) * picture.row_pitch +
                               (left + columns.begin) * picture.pixel_pitch;
      visit(Group{rows > 0 ? position : 0, first_tap, rows, columns,
                  columns.begin == 0 && columns.end == span_of(kPixels), row * job.width + x,
                  pixels});
    }
  }
}

/// A bit for each of a group's columns that has any input.
INGOT_INLINE uint32_t columns_inside(const Group& group) {
  return group.rows > 0 ? (1U << group.columns.end) - (1U << group.columns.begin) : 0;
}

/// Calls `visit(column, for_each_use)` for each column under a group. `for_each_use(use)` then
/// calls `use(pixel, tap)` for each result that the column is under.
template <int kWidth, int kStride, typename Visit>
INGOT_INLINE void for_each_column(Visit visit) {
  unroll<(kPixels - 1) * kStride + kWidth>([&](auto column) INGOT_INLINE_LAMBDA {
    visit(column, [&](auto use) INGOT_INLINE_LAMBDA {
      unroll<kWidth>([&](auto tap) INGOT_INLINE_LAMBDA {
        constexpr int kStart = decltype(column)::value - decltype(tap)::value;
        if constexpr (kStart >= 0 && kStart % kStride == 0 && kStart / kStride < kPixels)
          use(kStart / kStride, tap);
      });
    });
  });
}

/// Results that are a dilation apart read only inputs that are too. So each such phase of a row is
/// a window without dilation, over a picture with longer steps.
template <typename Element, typename Run>
INGOT_INLINE void run_by_phases(const WindowRows& job, Run run) {
  const int64_t phases = job.dilation.x;
  for (int64_t index = 0; index < job.rows * phases; ++index) {
    const int64_t row = index / phases;
    const int64_t phase = index % phases;
    WindowRows part = job;
    part.dilation.x = 1;
    part.pad.x = (job.pad.x - phase + phases - 1) / phases;
    const int64_t column = part.pad.x * phases + phase - job.pad.x;
    part.input.data = reinterpret_cast<const float*>(
        reinterpret_cast<const Element*>(job.input.data) + column * job.input.pixel_pitch);
    part.input.pixel_pitch *= phases;
    part.input.width = (job.input.width - column + phases - 1) / phases;
    part.first_row += row;
    part.rows = 1;
    part.width = (job.width - phase + phases - 1) / phases;

    const int64_t pixel = row * job.width + phase;
    Output& output = part.output;
    const auto skip = [&](auto*& results, int64_t pitch) {
      if (results != nullptr) results += pixel * pitch;
    };
    skip(output.data, output.pitch);
    skip(output.bytes, output.pitch);
    skip(output.finish.residual, output.finish.residual_pitch);
    output.pitch *= phases;
    output.finish.residual_pitch *= phases;
    run(part);
  }
}

}  // namespace ingot::cpu::INGOT_ISA
