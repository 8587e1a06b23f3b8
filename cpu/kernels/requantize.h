#pragma once

#include "cpu/kernels/simd.h"

namespace ingot::cpu::INGOT_ISA {

/// Wraps, also where xsimd would use plain C++.
INGOT_INLINE Ints add_wrapping(Ints a, Ints b) {
  using Words = xsimd::batch<uint32_t, Arch>;
  return bits_as<Ints>(bits_as<Words>(a) + bits_as<Words>(b));
}

/// Takes a tile of sums, which hold their bias already, to bytes in memory. The other arguments are
/// as for `finish_tile`.
template <int kRows, int kVectors, typename ColumnOf>
INGOT_INLINE void requantize_tile(Ints (&tile)[kRows][kVectors], const Output& output,
                                  int64_t first_row, int64_t rows, ColumnOf column_of) {
  // Adding this rounds a small float to a whole number, ties to even, and leaves that in its low
  // bits.
  constexpr float kRounder = 0x1.8p23F;
  constexpr int32_t kRounderBits = 0x4b400000;
  const Requantize& steps = output.requantize;
  unroll<kVectors>([&](int v) INGOT_INLINE_LAMBDA {
    const Floats scale = load(steps.scale + column_of(v));
    const auto scale_column = [&](auto mend) INGOT_INLINE_LAMBDA {
      unroll<kRows>([&](int m) INGOT_INLINE_LAMBDA {
        const Floats real = xsimd::to_float(tile[m][v]) * scale;
        const Floats bounded = mend(clamp(real, Floats(steps.low), Floats(steps.high)));
        tile[m][v] = add_wrapping(bits_as<Ints>(bounded + Floats(kRounder)),
                                  Ints(steps.zero_point - kRounderBits));
      });
    };
    if (xsimd::all(xsimd::abs(scale) < Floats(kInfinity))) [[likely]] {
      scale_column([](Floats x) INGOT_INLINE_LAMBDA { return x; });
    } else {
      // A cast makes 0 of a NaN.
      const Floats zero(static_cast<float>(-steps.zero_point));
      scale_column([&](Floats x) INGOT_INLINE_LAMBDA { return xsimd::select(x == x, x, zero); });
    }
  });

  constexpr int kCount = kRows * kVectors;
  std::byte* const start = output.bytes + first_row * output.pitch;
  const int64_t pitch = output.pitch;
  const bool is_signed = steps.is_signed;
  int64_t columns[kVectors];
  unroll<kVectors>([&](int v) INGOT_INLINE_LAMBDA { columns[v] = column_of(v); });
  unroll<(kCount + 3) / 4>([&](auto group) INGOT_INLINE_LAMBDA {
    const auto part = [&](int index) INGOT_INLINE_LAMBDA {
      const int i = lesser(4 * group + index, kCount - 1);
      return tile[i / kVectors][i % kVectors];
    };
    uint8_t bytes[4 * kLanes];
    if (is_signed) {
      store_narrowed(reinterpret_cast<int8_t*>(bytes), part(0), part(1), part(2), part(3));
    } else {
      store_narrowed(bytes, part(0), part(1), part(2), part(3));
    }
    unroll<4>([&](auto index) INGOT_INLINE_LAMBDA {
      constexpr int kAt = 4 * decltype(group)::value + index;
      if (kAt >= kCount || kAt / kVectors >= rows) return;
      std::memcpy(start + kAt / kVectors * pitch + columns[kAt % kVectors], bytes + index * kLanes,
                  kLanes);
    });
  });
}

/// Zero where there is none.
INGOT_INLINE Ints integer_bias(const Output& output, int64_t column) {
  const int32_t* bias = output.requantize.bias;
  return bias != nullptr ? Ints::load_unaligned(bias + column) : Ints(0);
}

}  // namespace ingot::cpu::INGOT_ISA
