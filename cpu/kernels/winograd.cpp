#include "cpu/kernels/simd.h"

// The transforms of Winograd's 3x3 convolution. Each is one-dimensional, and runs down the columns
// of a tile and then along its rows. Points are in the order 0, near, -near, far, -far, infinity.
namespace ingot::cpu::INGOT_ISA {
namespace {

constexpr float kNear2 = kWinogradNear * kWinogradNear;
constexpr float kFar2 = kWinogradFar * kWinogradFar;

INGOT_INLINE Floats scaled_plus(float scale, Floats x, Floats sum) {
  return multiply_add(Floats(scale), x, sum);
}

INGOT_INLINE void to_points(const Floats (&d)[4], Floats (&out)[4]) {
  out[0] = d[2] - d[0];
  out[1] = d[2] + d[1];
  out[2] = d[2] - d[1];
  out[3] = d[3] - d[1];
}

INGOT_INLINE void to_points(const Floats (&d)[6], Floats (&out)[6]) {
  const Floats near_even = scaled_plus(-kFar2, d[2], d[4]);
  const Floats near_odd = scaled_plus(-kFar2, d[1], d[3]);
  const Floats far_even = scaled_plus(-kNear2, d[2], d[4]);
  const Floats far_odd = scaled_plus(-kNear2, d[1], d[3]);
  out[0] = scaled_plus(-kNear2, scaled_plus(-kFar2, d[0], d[2]), near_even);
  out[1] = scaled_plus(kWinogradNear, near_odd, near_even);
  out[2] = scaled_plus(-kWinogradNear, near_odd, near_even);
  out[3] = scaled_plus(kWinogradFar, far_odd, far_even);
  out[4] = scaled_plus(-kWinogradFar, far_odd, far_even);
  out[5] = scaled_plus(-kNear2, near_odd, scaled_plus(-kFar2, d[3], d[5]));
}

INGOT_INLINE void from_points(const Floats (&m)[4], Floats (&out)[2][1]) {
  out[0][0] = m[0] + m[1] + m[2];
  out[1][0] = m[1] - m[2] + m[3];
}

INGOT_INLINE void from_points(const Floats (&m)[6], Floats (&out)[4][1]) {
  const Floats near_even = m[1] + m[2];
  const Floats near_odd = m[1] - m[2];
  const Floats far_even = m[3] + m[4];
  const Floats far_odd = m[3] - m[4];
  out[0][0] = m[0] + near_even + far_even;
  out[1][0] = scaled_plus(kWinogradNear, near_odd, Floats(kWinogradFar) * far_odd);
  out[2][0] = scaled_plus(kNear2, near_even, Floats(kFar2) * far_even);
  out[3][0] = scaled_plus(kNear2 * kWinogradNear, near_odd,
                          scaled_plus(kFar2 * kWinogradFar, far_odd, m[5]));
}

// Calls `visit(index in the run, y, x)` with the corner of each tile's results.
template <typename Visit>
INGOT_INLINE void for_each_tile(const TileRun& tiles, Visit visit) {
  const int64_t across = (tiles.output_extent.x + tiles.size - 1) / tiles.size;
  int64_t y = tiles.first / across * tiles.size;
  int64_t x = tiles.first % across * tiles.size;
  for (int64_t index = 0; index < tiles.count; ++index) {
    visit(index, y, x);
    x += tiles.size;
    if (x < tiles.output_extent.x) continue;
    x = 0;
    y += tiles.size;
  }
}

template <int kSide, bool kEdge>
[[gnu::noinline]] void transform_tile(const Picture& input, int64_t top, int64_t left,
                                      float* points, int64_t point_pitch) {
  const int64_t row_pitch = input.row_pitch;
  const int64_t pixel_pitch = input.pixel_pitch;
  const int64_t channels = input.channels;
  uint32_t rows_inside = 0;
  for (int y = 0; y < kSide; ++y)
    rows_inside |= (top + y >= 0 && top + y < input.height ? 1U : 0U) << y;
  const int64_t corner = (top - input.first_row) * row_pitch + left * pixel_pitch;
  for (int64_t next = 0; next < channels; next += kLanes) {
    const int64_t channel = lesser(next, channels - kLanes);
    Floats columns[kSide][kSide];
#pragma GCC unroll 1
    for (int x = 0; x < kSide; ++x) {
      const uint32_t inside = !kEdge || (left + x >= 0 && left + x < input.width) ? rows_inside : 0;
      const int64_t start = corner + x * pixel_pitch + channel;
      Floats column[kSide];
      unroll<kSide>([&](int y) INGOT_INLINE_LAMBDA {
        const bool is_padding = kEdge && (inside >> y & 1) == 0;
        column[y] = is_padding ? Floats(0.0F) : load(input.data + (start + y * row_pitch));
      });
      to_points(column, columns[x]);
    }
    float* out = points + channel;
#pragma GCC unroll 1
    for (int y = 0; y < kSide; ++y) {
      Floats row[kSide];
      Floats result[kSide];
      unroll<kSide>([&](int x) INGOT_INLINE_LAMBDA { row[x] = columns[x][y]; });
      to_points(row, result);
      unroll<kSide>([&](int x) INGOT_INLINE_LAMBDA {
        result[x].store_unaligned(out);
        out += point_pitch;
      });
    }
  }
}

template <int kSide>
void transform_input(const Picture& input, Extent2d pad, const TileRun& tiles) {
  for_each_tile(tiles, [&](int64_t index, int64_t y, int64_t x) {
    const int64_t top = y - pad.y;
    const int64_t left = x - pad.x;
    const bool inside =
        top >= 0 && left >= 0 && top + kSide <= input.height && left + kSide <= input.width;
    (inside ? transform_tile<kSide, false>
            : transform_tile<kSide, true>)(input, top, left, tiles.data + index * tiles.tile_pitch,
                                           tiles.point_pitch);
  });
}

template <int kSize>
void transform_output(const TileRun& tiles, int vectors, int64_t last_vector, int64_t first_row,
                      const Output& output) {
  constexpr int kSide = kSize + 2;
  const Extent2d extent = tiles.output_extent;
  const int64_t pitch = tiles.point_pitch;
  for_each_tile(tiles, [&](int64_t index, int64_t top, int64_t left) INGOT_INLINE_LAMBDA {
    for (int v = 0; v < vectors; ++v) {
      const float* points = tiles.data + index * tiles.tile_pitch + v * kLanes;
      const int64_t channel = v == vectors - 1 ? last_vector : v * kLanes;
      const auto column_of = [&](int) INGOT_INLINE_LAMBDA { return channel; };
      Floats bias[1][1];
      start_tile(bias, output.finish, column_of);
      Floats columns[kSide][kSize][1];
#pragma GCC unroll 1
      for (int x = 0; x < kSide; ++x) {
        Floats column[kSide];
        unroll<kSide>(
            [&](int y) INGOT_INLINE_LAMBDA { column[y] = load(points + (y * kSide + x) * pitch); });
        from_points(column, columns[x]);
      }
      const int64_t rows = lesser<int64_t>(kSize, extent.y - top);
#pragma GCC unroll 1
      for (int64_t y = 0; y < rows; ++y) {
        Floats row[kSide];
        Floats results[kSize][1];
        unroll<kSide>([&](int x) INGOT_INLINE_LAMBDA { row[x] = columns[x][y][0]; });
        from_points(row, results);
        update_tile(results, [&](Floats x, int) INGOT_INLINE_LAMBDA { return x + bias[0][0]; });
        finish_tile(results, output, (top + y - first_row) * extent.x + left, extent.x - left,
                    column_of);
      }
    }
  });
}

}  // namespace

void winograd_input(const Picture& input, Extent2d pad, const TileRun& tiles) {
  (tiles.size == 4 ? transform_input<6> : transform_input<4>)(input, pad, tiles);
}

void winograd_output(const TileRun& tiles, int vectors, int64_t last_vector, int64_t first_row,
                     const Output& output) {
  (tiles.size == 4 ? transform_output<4> : transform_output<2>)(tiles, vectors, last_vector,
                                                                first_row, output);
}

}  // namespace ingot::cpu::INGOT_ISA
