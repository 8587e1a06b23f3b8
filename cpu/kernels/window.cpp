#include "cpu/kernels/requantize.h"
#include "cpu/kernels/window_groups.h"

namespace ingot::cpu::INGOT_ISA {
namespace {

using Pixels = Floats[kPixels][1];

#if defined(INGOT_IN_ORDER)
// Cores that would wait for an input have it loaded so many columns before its use.
constexpr int kColumnsAhead = 3;
using in_order::load_and_advance;
#else
constexpr int kColumnsAhead = 0;

INGOT_INLINE Floats load_and_advance(const float*& address, int64_t pitch) {
  Floats value = load(address);
  keep_in_register(value);
  address += pitch;
  return value;
}
#endif

template <WindowKind kKind>
INGOT_INLINE Floats accumulate(Floats total, Floats input, Floats weight) {
#if defined(INGOT_IN_ORDER)
  if constexpr (kKind == WindowKind::Depthwise) return in_order::fma(input, weight, total);
#endif
  if constexpr (kKind == WindowKind::Depthwise) return multiply_add(input, weight, total);
  return kKind == WindowKind::Sum ? total + input : maximum(input, total);
}

template <WindowKind kKind>
INGOT_INLINE Floats weight_at(const float* weights, int64_t tap) {
  return kKind == WindowKind::Depthwise ? load(weights + tap * kLanes) : Floats(0.0F);
}

// One row of the window, with its width and stride known: each input is loaded once, for all the
// results that it is under. `input` is at column `columns.begin`.
template <WindowKind kKind, int kWidth, int kStride, bool kEdge>
INGOT_INLINE void add_known_row(Pixels& totals, const float* input, int64_t pitch,
                                const float* weights, uint32_t inside) {
  Floats taps[kWidth];
  unroll<kWidth>([&](int tap) INGOT_INLINE_LAMBDA { taps[tap] = weight_at<kKind>(weights, tap); });
  constexpr int kColumns = (kPixels - 1) * kStride + kWidth;
  constexpr int kAhead = kEdge ? 0 : kColumnsAhead;
  Floats values[kColumns];
  const auto load_column = [&](int column) INGOT_INLINE_LAMBDA {
    values[column] = load_and_advance(input, pitch);
  };
  unroll<kAhead>(load_column);
  for_each_column<kWidth, kStride>([&](auto column, auto for_each_use) INGOT_INLINE_LAMBDA {
    if (kEdge && (inside & (1U << column)) == 0) return;
    if constexpr (column + kAhead < kColumns) load_column(column + kAhead);
    for_each_use([&](int pixel, int tap) INGOT_INLINE_LAMBDA {
      totals[pixel][0] = accumulate<kKind>(totals[pixel][0], values[column], taps[tap]);
    });
  });
}

template <WindowKind kKind>
INGOT_INLINE void add_any_row(Pixels& totals, const float* input, const WindowRows& job,
                              const float* weights, Columns columns) {
  for (int64_t tap = 0; tap < job.size.x; ++tap) {
    const Floats weight = weight_at<kKind>(weights, tap);
    unroll<kPixels>([&](int pixel) INGOT_INLINE_LAMBDA {
      const int64_t column = pixel * job.stride.x + tap * job.dilation.x;
      if (column < columns.begin || column >= columns.end) return;
      const Floats value = load(input + (column - columns.begin) * job.input.pixel_pitch);
      totals[pixel][0] = accumulate<kKind>(totals[pixel][0], value, weight);
    });
  }
}

INGOT_INLINE void finish(const Output& output, bool requantizes, int64_t first_pixel,
                         int64_t pixels, int64_t channel, Pixels& totals) {
  const auto column_of = [&](int) INGOT_INLINE_LAMBDA { return channel; };
  if (!requantizes) return finish_tile(totals, output, first_pixel, pixels, column_of);
  Ints sums[kPixels][1];
  const Ints bias = integer_bias(output, channel);
  unroll<kPixels>([&](int pixel) INGOT_INLINE_LAMBDA {
    sums[pixel][0] = add_wrapping(xsimd::to_int(totals[pixel][0]), bias);
  });
  requantize_tile(sums, output, first_pixel, pixels, column_of);
}

// One copy for many windows. The totals stay in the registers that arguments are passed in.
template <typename... Totals>
[[gnu::noinline]] void finish_by_call(const Output& output, bool requantizes, int64_t first_pixel,
                                      int64_t pixels, int64_t channel, Totals... each) {
  Pixels totals = {{each}...};
  finish(output, requantizes, first_pixel, pixels, channel, totals);
}

// A `kWidth` of 0 stands for any window.
template <WindowKind kKind, int kWidth, int kStride, bool kEdge>
[[gnu::noinline]] void run_group(const WindowRows& job, const Group& group) {
  const float* input = job.input.data + group.position;
  const int64_t first_tap = group.first_tap;
  const int64_t rows = group.rows;
  const int64_t channels = job.input.channels;
  const int64_t pixel_pitch = job.input.pixel_pitch;
  const int64_t row_pitch = job.input.row_pitch * job.dilation.y;
  const int64_t width = kWidth > 0 ? kWidth : job.size.x;
  const uint32_t inside = kWidth > 0 && kEdge ? columns_inside(group) : 0;
  for (int64_t next = 0; next < channels; next += kLanes) {
    const int64_t channel = lesser(next, channels - kLanes);
    Pixels totals;
    const auto column_of = [&](int) INGOT_INLINE_LAMBDA { return channel; };
    if constexpr (kKind == WindowKind::Max) {
      unroll<kPixels>([&](int pixel)
                          INGOT_INLINE_LAMBDA { totals[pixel][0] = Floats(-kInfinity); });
    } else {
      start_tile(totals, job.output.finish, column_of);
    }
    const float* const all_weights = job.weights;
    const int64_t first_weight = next * job.size.y * width;
    for (int64_t row = 0; row < rows; ++row) {
      const float* line = input + row * row_pitch + channel;
      const float* weights = nullptr;
      if constexpr (kKind == WindowKind::Depthwise) {
        weights = all_weights + first_weight + (first_tap + row) * width * kLanes;
      }
      if constexpr (kWidth > 0) {
        add_known_row<kKind, kWidth, kStride, kEdge>(totals, line, pixel_pitch, weights, inside);
      } else {
        add_any_row<kKind>(totals, line, job, weights, group.columns);
      }
    }
    constexpr bool kIsCommon = kKind == WindowKind::Depthwise && kWidth == 3 && !kEdge;
    const bool requantizes = kKind != WindowKind::Max && job.output.bytes != nullptr;
    if constexpr (kIsCompact && !kIsCommon) {
      finish_by_call(job.output, requantizes, group.first_pixel, group.pixels, channel,
                     totals[0][0], totals[1][0], totals[2][0], totals[3][0], totals[4][0],
                     totals[5][0], totals[6][0], totals[7][0]);
    } else {
      finish(job.output, requantizes, group.first_pixel, kEdge ? group.pixels : kPixels, channel,
             totals);
    }
  }
}

using RunGroup = void (*)(const WindowRows& job, const Group& group);

[[gnu::noinline]] void run_groups(const WindowRows& job, RunGroup interior, RunGroup edge) {
  for_each_group(job, [&](const Group& group) INGOT_INLINE_LAMBDA {
    (group.has_all_columns ? interior : edge)(job, group);
  });
}

template <WindowKind kKind, int kWidth = 0, int kStride = 0>
void run_rows(const WindowRows& job) {
  run_groups(job, run_group<kKind, kWidth, kStride, kWidth == 0>,
             run_group<kKind, kWidth, kStride, true>);
}

}  // namespace

void window_rows(const WindowRows& rows) {
  if (rows.dilation.x > 1 && rows.stride.x == 1 && rows.size.x > 1 &&
      lesser(rows.width, rows.input.width) >= rows.dilation.x * kPixels / 2) {
    return run_by_phases<float>(rows, window_rows);
  }
  const auto is = [&](int width, int stride) {
    return rows.size.x == width && rows.stride.x == stride && rows.dilation.x == 1;
  };
  if (rows.kind == WindowKind::Depthwise) {
    if (is(3, 1)) return run_rows<WindowKind::Depthwise, 3, 1>(rows);
    if (is(3, 2)) return run_rows<WindowKind::Depthwise, 3, 2>(rows);
    if (is(5, 1)) return run_rows<WindowKind::Depthwise, 5, 1>(rows);
    if (is(5, 2)) return run_rows<WindowKind::Depthwise, 5, 2>(rows);
    if (is(7, 1)) return run_rows<WindowKind::Depthwise, 7, 1>(rows);
    return run_rows<WindowKind::Depthwise>(rows);
  }
  if (rows.kind == WindowKind::Sum) {
    if (is(3, 1)) return run_rows<WindowKind::Sum, 3, 1>(rows);
    if (is(3, 2)) return run_rows<WindowKind::Sum, 3, 2>(rows);
    return run_rows<WindowKind::Sum>(rows);
  }
  if (is(2, 2)) return run_rows<WindowKind::Max, 2, 2>(rows);
  if (is(3, 1)) return run_rows<WindowKind::Max, 3, 1>(rows);
  if (is(3, 2)) return run_rows<WindowKind::Max, 3, 2>(rows);
  run_rows<WindowKind::Max>(rows);
}

}  // namespace ingot::cpu::INGOT_ISA
