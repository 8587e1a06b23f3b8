#include "cpu/kernels/requantize.h"

namespace ingot::cpu::INGOT_ISA {
namespace {

// The neighbouring results of a row that are computed together, for one vector of channels.
constexpr int kPixels = 8;
using Pixels = Floats[kPixels][1];

#if defined(INGOT_IN_ORDER)
// Cores that would wait for an input have it loaded so many columns before its use.
constexpr int kColumnsAhead = 3;
using in_order::fma;
using in_order::load_and_advance;
#else
constexpr int kColumnsAhead = 0;
using xsimd::fma;

INGOT_INLINE Floats load_and_advance(const float*& address, int64_t pitch) {
  Floats value = load(address);
  keep_in_register(value);
  address += pitch;
  return value;
}
#endif

template <WindowKind kKind>
INGOT_INLINE Floats accumulate(Floats total, Floats input, Floats weight) {
  if constexpr (kKind == WindowKind::Depthwise) return fma(input, weight, total);
  return kKind == WindowKind::Sum ? total + input : maximum(input, total);
}

template <WindowKind kKind>
INGOT_INLINE Floats weight_at(const float* weights, int64_t tap) {
  return kKind == WindowKind::Depthwise ? load(weights + tap * kLanes) : Floats(0.0F);
}

// The input columns under a group of results, counted from its first tap, that are not padding.
struct Columns {
  int64_t begin;
  int64_t end;
};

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
  unroll<kColumns>([&](auto column) INGOT_INLINE_LAMBDA {
    if (kEdge && (inside & (1U << column)) == 0) return;
    if constexpr (column + kAhead < kColumns) load_column(column + kAhead);
    unroll<kWidth>([&](auto tap) INGOT_INLINE_LAMBDA {
      constexpr int kStart = column - tap;
      if constexpr (kStart >= 0 && kStart % kStride == 0 && kStart / kStride < kPixels) {
        Floats& total = totals[kStart / kStride][0];
        total = accumulate<kKind>(total, values[column], taps[tap]);
      }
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

// A group of results over all channels. `input` and `weights` are at the first row of the window
// that is not padding, of which there are `rows`. A `kWidth` of 0 stands for any window.
template <WindowKind kKind, int kWidth, int kStride, bool kEdge>
[[gnu::noinline]] void run_group(const WindowRows& job, const float* input, int64_t first_tap,
                                 int64_t rows, Columns columns, int64_t first_pixel,
                                 int64_t pixels) {
  const int64_t channels = job.input.channels;
  const int64_t pixel_pitch = job.input.pixel_pitch;
  const int64_t row_pitch = job.input.row_pitch * job.dilation.y;
  const int64_t width = kWidth > 0 ? kWidth : job.size.x;
  const uint32_t inside = kWidth > 0 && rows > 0 ? (1U << columns.end) - (1U << columns.begin) : 0;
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
        add_any_row<kKind>(totals, line, job, weights, columns);
      }
    }
    constexpr bool kIsCommon = kKind == WindowKind::Depthwise && kWidth == 3 && !kEdge;
    const bool requantizes = kKind != WindowKind::Max && job.output.bytes != nullptr;
    if constexpr (kIsCompact && !kIsCommon) {
      finish_by_call(job.output, requantizes, first_pixel, pixels, channel, totals[0][0],
                     totals[1][0], totals[2][0], totals[3][0], totals[4][0], totals[5][0],
                     totals[6][0], totals[7][0]);
    } else {
      finish(job.output, requantizes, first_pixel, kEdge ? pixels : kPixels, channel, totals);
    }
  }
}

template <WindowKind kKind, int kWidth = 0, int kStride = 0>
void run_rows(const WindowRows& job) {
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
      const float* input = picture.data;
      if (rows > 0) {
        input += (top + first_tap * step - picture.first_row) * picture.row_pitch +
                 (left + columns.begin) * picture.pixel_pitch;
      }
      const bool is_interior = kWidth > 0 && columns.begin == 0 && columns.end == span_of(kPixels);
      const auto group = is_interior ? run_group<kKind, kWidth, kStride, kWidth == 0>
                                     : run_group<kKind, kWidth, kStride, true>;
      group(job, input, first_tap, rows, columns, row * job.width + x, pixels);
    }
  }
}

// Results that are a dilation apart read only inputs that are too. So each such phase of a row is
// a window without dilation, over a picture with longer steps.
void run_by_phases(const WindowRows& job) {
  const int64_t phases = job.dilation.x;
  for (int64_t index = 0; index < job.rows * phases; ++index) {
    const int64_t row = index / phases;
    const int64_t phase = index % phases;
    WindowRows part = job;
    part.dilation.x = 1;
    part.pad.x = (job.pad.x - phase + phases - 1) / phases;
    const int64_t column = part.pad.x * phases + phase - job.pad.x;
    part.input.data += column * job.input.pixel_pitch;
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
    window_rows(part);
  }
}

}  // namespace

void window_rows(const WindowRows& rows) {
  if (rows.dilation.x > 1 && rows.stride.x == 1 && rows.size.x > 1 &&
      lesser(rows.width, rows.input.width) >= rows.dilation.x * kPixels / 2) {
    return run_by_phases(rows);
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
