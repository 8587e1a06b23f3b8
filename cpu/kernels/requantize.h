#pragma once

#include "cpu/kernels/simd.h"

namespace ingot::cpu::INGOT_ISA {

/// Wraps, also where xsimd would use plain C++.
INGOT_INLINE Ints add_wrapping(Ints a, Ints b) {
  using Words = xsimd::batch<uint32_t, Arch>;
  return bits_as<Ints>(bits_as<Words>(a) + bits_as<Words>(b));
}

/// Bounds scaled sums. Adding 1.5 * 2^23 then rounds to even, and leaves that in the low bits.
INGOT_INLINE Ints requantize(Floats scaled, const Requantize& steps) {
  const Floats rounded = clamp(scaled, Floats(steps.low), Floats(steps.high)) + Floats(0x1.8p23F);
  return add_wrapping(bits_as<Ints>(rounded), Ints(steps.zero_point - 0x4b400000));
}

// An infinite scale makes a NaN of a sum of zero, and a cast makes 0 of that.
[[gnu::cold, gnu::noinline]] inline void requantize_with_care(Ints sums, Floats scale,
                                                              const Requantize& steps,
                                                              std::byte* to) {
  const Floats scaled = xsimd::to_float(sums) * scale;
  int32_t lanes[kLanes];
  bits_as<Ints>(
      xsimd::select(scaled == scaled, bits_as<Floats>(requantize(scaled, steps)), Floats(0.0F)))
      .store_unaligned(lanes);
  for (int lane = 0; lane < kLanes; ++lane) to[lane] = static_cast<std::byte>(lanes[lane]);
}

/// Takes a tile of sums, which hold their bias already, to bytes in memory. The other arguments are
/// as for `finish_tile`.
template <int kRows, int kVectors, typename ColumnOf>
INGOT_INLINE void requantize_tile(const Ints (&tile)[kRows][kVectors], const Output& output,
                                  int64_t first_row, int64_t rows, ColumnOf column_of) {
  constexpr int kCount = kRows * kVectors;
  const Requantize steps = output.requantize;
  const int64_t pitch = output.pitch;
  std::byte* const start = output.bytes + first_row * pitch;
  int64_t columns[kVectors];
  Floats scales[kVectors];
  Floats nan_unless_finite(0.0F);
  unroll<kVectors>([&](int v) INGOT_INLINE_LAMBDA {
    columns[v] = column_of(v);
    scales[v] = load(steps.scale + columns[v]);
    nan_unless_finite = multiply_add(scales[v], Floats(0.0F), nan_unless_finite);
  });
  const auto place = [&](int i) INGOT_INLINE_LAMBDA {
    return start + i / kVectors * pitch + columns[i % kVectors];
  };
  if (!xsimd::all(nan_unless_finite == Floats(0.0F))) [[unlikely]] {
    Ints sums[kCount];
    unroll<kCount>([&](int i) INGOT_INLINE_LAMBDA { sums[i] = tile[i / kVectors][i % kVectors]; });
    for (int64_t i = 0; i < lesser<int64_t>(rows, kRows) * kVectors; ++i) {
      const int64_t column = column_of(static_cast<int>(i % kVectors));
      requantize_with_care(sums[i], load(steps.scale + column), output.requantize,
                           start + i / kVectors * pitch + column);
    }
    return;
  }
  unroll<(kCount + 3) / 4>([&](auto group) INGOT_INLINE_LAMBDA {
    Ints parts[4];
    unroll<4>([&](int index) INGOT_INLINE_LAMBDA {
      const int i = lesser(4 * group + index, kCount - 1);
      parts[index] = requantize(
          xsimd::to_float(tile[i / kVectors][i % kVectors]) * scales[i % kVectors], steps);
    });
    uint8_t bytes[4 * kLanes];
    if (steps.is_signed) {
      store_narrowed(reinterpret_cast<int8_t*>(bytes), parts[0], parts[1], parts[2], parts[3]);
    } else {
      store_narrowed(bytes, parts[0], parts[1], parts[2], parts[3]);
    }
    const auto store_by = [&](auto length) INGOT_INLINE_LAMBDA {
      constexpr int kRun = decltype(length)::value;
      unroll<4 / kRun>([&](int run) INGOT_INLINE_LAMBDA {
        const int i = 4 * group + run * kRun;
        if (i < kCount && i / kVectors < rows)
          std::memcpy(place(i), bytes + run * kRun * kLanes, size_t{kRun} * kLanes);
      });
    };
    // Unless the last vector overlaps, a row of two or four is one store.
    if constexpr (!kIsCompact && kVectors % 2 == 0) {
      if (columns[kVectors - 1] == (kVectors - 1) * kLanes)
        return store_by(std::integral_constant<int, kVectors>());
    }
    store_by(std::integral_constant<int, 1>());
  });
}

/// The same if the output is bytes. Otherwise it stores the sums.
template <int kRows, int kVectors, typename ColumnOf>
INGOT_INLINE void finish_integer_tile(const Ints (&tile)[kRows][kVectors], const Output& output,
                                      int64_t first_row, int64_t rows, ColumnOf column_of) {
  if (output.bytes != nullptr) return requantize_tile(tile, output, first_row, rows, column_of);
  unroll<kRows * kVectors>([&](int i) INGOT_INLINE_LAMBDA {
    if (i / kVectors >= rows) return;
    bits_as<Floats>(tile[i / kVectors][i % kVectors])
        .store_unaligned(output.data + (first_row + i / kVectors) * output.pitch +
                         column_of(i % kVectors));
  });
}

/// Zero where there is none.
INGOT_INLINE Ints integer_bias(const Output& output, int64_t column) {
  const int32_t* bias = output.requantize.bias;
  return bias != nullptr ? Ints::load_unaligned(bias + column) : Ints(0);
}

}  // namespace ingot::cpu::INGOT_ISA
