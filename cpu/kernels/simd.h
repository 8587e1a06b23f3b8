#pragma once

// The build names the instruction set in INGOT_ISA, and renames xsimd's namespace to match, so that
// no two sets share an inline function.
#include <cstdint>
#include <cstring>
#include <utility>
#include <xsimd/xsimd.hpp>

#include "cpu/kernels/table.h"

#define INGOT_INLINE [[gnu::always_inline]] inline
#define INGOT_INLINE_LAMBDA __attribute__((always_inline))

// What xsimd lacks, or does slowly or wrongly. Each of these defines `Arch`, `Floats`, `Ints`, the
// register tiles, and the same few functions.
#if defined(__AVX512F__) && INGOT_VECTOR_BITS == 512
#include "cpu/kernels/sets/avx512.h"
#elif defined(__AVX2__) && INGOT_VECTOR_BITS == 256
#include "cpu/kernels/sets/avx2.h"
#elif defined(__SSE2__)
#include "cpu/kernels/sets/sse2.h"
#elif defined(__aarch64__)
#include "cpu/kernels/sets/neon.h"
#else
#error "Ingot's kernels need an x86-64 or arm64 processor"
#endif

namespace ingot::cpu::INGOT_ISA {

inline constexpr int kLanes = Floats::size;
inline constexpr int kMostVectors = sizeof(kTileRows) / sizeof(int) - 1;
inline constexpr int kRowPanels = 8 / kBestVectors;
/// A set of narrow vectors leaves out the forms of a kernel that save least time for their size.
inline constexpr bool kIsCompact = INGOT_VECTOR_BITS == 128;
inline constexpr bool kFinishesGates = !kIsCompact;
inline constexpr float kInfinity = __builtin_inff();

template <typename T>
INGOT_INLINE T lesser(T a, T b) {
  return a < b ? a : b;
}
template <typename T>
INGOT_INLINE T greater(T a, T b) {
  return a > b ? a : b;
}

/// Calls `body(0)` to `body(kCount - 1)`, each with a constant, so that arrays stay in registers.
template <int kCount, typename Body>
INGOT_INLINE void unroll(Body&& body) {
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) INGOT_INLINE_LAMBDA {
    (body(std::integral_constant<int, kIndex>()), ...);
  }
  (std::make_integer_sequence<int, kCount>());
}

/// Reinterprets the lanes' bits.
template <typename To, typename From>
INGOT_INLINE To bits_as(From from) {
  return To(reinterpret_cast<typename To::register_type>(from.data));
}

INGOT_INLINE Floats load(const float* address) { return Floats::load_unaligned(address); }

/// `a * b + c`, with one rounding in all sets but SSE2.
template <typename Batch>
INGOT_INLINE Batch multiply_add(Batch a, Batch b, Batch c) {
  return xsimd::fma(a, b, c);
}

/// 0, 1, 2, ….
INGOT_INLINE Ints lane_numbers() {
  static constexpr int32_t kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return Ints::load_unaligned(kNumbers);
}

/// Stops the compiler from loading `x` again for each use, which costs more than the register.
INGOT_INLINE void keep_in_register([[maybe_unused]] Floats& x) {
#if defined(__x86_64__) && !defined(INGOT_EMULATE_AVX512)
  asm("" : "+v"(x.data));
#endif
}

/// Code for older sets runs slowly while the wide registers are in use. The compiler sees to that,
/// except where it has passed vectors to a function.
INGOT_INLINE void leave_wide_registers() {
#if defined(__AVX__)
  _mm256_zeroupper();
#endif
}

/// Lanes `kFirst`, `kFirst + 2`, … of `a` followed by `b`. xsimd 8 has no shuffle of two vectors.
template <int kFirst>
INGOT_INLINE Floats alternate_lanes(Floats a, Floats b) {
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) INGOT_INLINE_LAMBDA {
    return Floats(__builtin_shufflevector(a.data, b.data, (2 * kLane + kFirst)...));
  }
  (std::make_integer_sequence<int, kLanes>());
}

/// `memcpy` for short runs, with no call. The last move overlaps the one before.
template <size_t kMove = sizeof(Floats)>
INGOT_INLINE void copy_bytes(void* to, const void* from, size_t count) {
  if (count >= kMove) {
    const auto move = [&](size_t offset) INGOT_INLINE_LAMBDA {
      using Bytes [[gnu::vector_size(kMove)]] = char;
      Bytes bytes;
      std::memcpy(&bytes, static_cast<const char*>(from) + offset, kMove);
      asm("" ::: "memory");  // This stops the compiler from turning the loop back into a call.
      std::memcpy(static_cast<char*>(to) + offset, &bytes, kMove);
    };
    for (size_t offset = 0; offset + kMove < count; offset += kMove) move(offset);
    move(count - kMove);
  } else if constexpr (kMove > 1) {
    copy_bytes<kMove / 2>(to, from, count);
  }
}

/// NaN if either is.
INGOT_INLINE Floats maximum(Floats a, Floats b) { return or_nan(max_of_bound(a, b), a); }
INGOT_INLINE Floats minimum(Floats a, Floats b) { return or_nan(min_of_bound(a, b), a); }

/// Limits `x` by bounds that are not NaN, and keeps a NaN in `x`.
INGOT_INLINE Floats clamp(Floats x, Floats low, Floats high) {
  return min_of_bound(high, max_of_bound(low, x));
}

/// Replaces each vector of a tile by `function(vector, its place in the row)`.
template <int kRows, int kVectors, typename Function>
INGOT_INLINE void update_tile(Floats (&tile)[kRows][kVectors], Function function) {
  unroll<kRows * kVectors>([&](int i) INGOT_INLINE_LAMBDA {
    tile[i / kVectors][i % kVectors] = function(tile[i / kVectors][i % kVectors], i % kVectors);
  });
}

/// Starts a tile of sums from the bias, or from zero. `finish_tile` leaves the bias to its caller.
template <int kRows, int kVectors, typename ColumnOf>
INGOT_INLINE void start_tile(Floats (&tile)[kRows][kVectors], const Finish& finish,
                             ColumnOf column_of) {
  unroll<kVectors>([&](int v) INGOT_INLINE_LAMBDA {
    const Floats start = finish.bias != nullptr ? load(finish.bias + column_of(v)) : Floats(0.0F);
    unroll<kRows>([&](int m) INGOT_INLINE_LAMBDA { tile[m][v] = start; });
  });
}

/// Finishes and stores a tile of results. `column_of(v)` is where vector `v` of each row starts,
/// and only the first `rows` rows exist.
template <int kRows, int kVectors, typename ColumnOf>
INGOT_INLINE void finish_tile(Floats (&tile)[kRows][kVectors], const Output& output,
                              int64_t first_row, int64_t rows, ColumnOf column_of) {
  const Finish& finish = output.finish;
  const auto by_channel = [&](const float* values, auto combine) INGOT_INLINE_LAMBDA {
    if (values == nullptr) return;
    Floats row[kVectors];
    unroll<kVectors>([&](int v) INGOT_INLINE_LAMBDA { row[v] = load(values + column_of(v)); });
    update_tile(tile, [&](Floats x, int v) INGOT_INLINE_LAMBDA { return combine(x, row[v]); });
  };
  const auto by_row = [&](auto* row, int64_t pitch, auto visit) INGOT_INLINE_LAMBDA {
    row += first_row * pitch;
    unroll<kRows>([&](int m) INGOT_INLINE_LAMBDA {
      if (m >= rows) return;
      unroll<kVectors>([&](int v) INGOT_INLINE_LAMBDA { visit(tile[m][v], row + column_of(v)); });
      row += pitch;
    });
  };

  by_channel(finish.scale, [](Floats x, Floats value) INGOT_INLINE_LAMBDA { return x * value; });
  by_channel(finish.shift, [](Floats x, Floats value) INGOT_INLINE_LAMBDA { return x + value; });
  if (finish.residual != nullptr) {
    by_row(finish.residual, finish.residual_pitch,
           [](Floats& x, const float* other) INGOT_INLINE_LAMBDA { x += load(other); });
  }
  const Activation& activation = finish.activation;
  const Floats low(activation.low);
  const Floats high(activation.high);
  if (activation.kind == Activation::kRectify || activation.kind == Activation::kClamp) {
    update_tile(tile, [&](Floats x, int) INGOT_INLINE_LAMBDA { return max_of_bound(low, x); });
    if (activation.kind == Activation::kClamp)
      update_tile(tile, [&](Floats x, int) INGOT_INLINE_LAMBDA { return min_of_bound(high, x); });
  } else if (kFinishesGates && activation.kind == Activation::kGate) {
    update_tile(tile, [&](Floats x, int) INGOT_INLINE_LAMBDA {
      return x *
             clamp(multiply_add(x, Floats(activation.scale), Floats(activation.shift)), low, high);
    });
  } else if (kFinishesGates) {
    by_channel(finish.slope, [](Floats x, Floats slope) INGOT_INLINE_LAMBDA {
      return xsimd::select(x < Floats(0.0F), x * slope, x);
    });
  }
  by_row(output.data, output.pitch,
         [](Floats& x, float* address) INGOT_INLINE_LAMBDA { x.store_unaligned(address); });
}

// The entries of this set's table, each from a file of its own.
StepTable step_table();
ArrayFunction vector_function(Fn fn, DType::Kind operand, DType::Kind result);
void copy(const Block& from, const Block& to, int64_t rows, int64_t columns, int element_bytes);
void look_up(const std::byte* table, const std::byte* from, std::byte* to, int64_t count);
void widen_halves(DType::Kind dtype, const uint16_t* from, float* to, int64_t count);
void centre(DType::Kind dtype, const void* from, int zero_point, DType::Kind wanted, void* to,
            int64_t count);
void multiply_panel(const PanelProduct& product);
void multiply_row(const PanelProduct& product);
void multiply_plain_panel(const PlainProduct& product);
void window_rows(const WindowRows& rows);
void byte_window_rows(const WindowRows& rows, const ByteTerms& terms);
void winograd_input(const Picture& input, Extent2d pad, const TileRun& tiles);
void winograd_output(const TileRun& tiles, int vectors, int64_t last_vector, int64_t first_row,
                     const Output& output);

}  // namespace ingot::cpu::INGOT_ISA
