#include "cpu/kernels/panel.h"
#include "cpu/kernels/requantize.h"

// This file is compiled again, with INGOT_DOT, for each set that only adds dot products to another.
namespace ingot::cpu::INGOT_ISA {
namespace {

template <typename T>
struct IntegerTerms {
  using Element = T;
  using Lanes = Ints;
  // x86's own integer vectors have 64-bit lanes, and GCC would copy each sum to change its type.
  using Sum [[gnu::vector_size(sizeof(Ints))]] = int32_t;
  static constexpr bool kAreQuads = sizeof(T) == 1;

  static constexpr int tile_rows(int vectors) { return kIntegerTileRows[vectors]; }
  static constexpr int fewer_rows(int rows) { return rows / 2; }

  template <int kRows, int kVectors>
  INGOT_INLINE static int start(Sum (&tile)[kRows][kVectors], const PanelProduct& product,
                                auto column_of) {
    unroll<kVectors>([&](int v) INGOT_INLINE_LAMBDA {
      Ints start = integer_bias(product.output, column_of(v));
      if constexpr (kAreQuads)
        start = add_wrapping(start, bits_as<Ints>(load(product.weights + v * kLanes)));
      unroll<kRows>([&](int m)
                        INGOT_INLINE_LAMBDA { tile[m][v] = reinterpret_cast<Sum>(start.data); });
    });
    return kAreQuads ? 1 : 0;
  }

  INGOT_INLINE static Ints as_ints(Sum sum) { return reinterpret_cast<Ints::register_type>(sum); }
  INGOT_INLINE static Sum accumulate(Sum sum, Ints input, Ints weights) {
    return reinterpret_cast<Sum>(add_products(as_ints(sum), input, weights).data);
  }
  INGOT_INLINE static Ints add_products(Ints sum, Ints input, Ints weights) {
#if defined(INGOT_DOT)
    return kAreQuads ? add_quad_products(sum, input, weights)
                     : add_pair_products(sum, input, weights);
#else
    return add_pair_products(sum, input, weights);
#endif
  }

  template <int kRows, int kVectors>
  INGOT_INLINE static void finish(const Sum (&sums)[kRows][kVectors], const Output& output,
                                  int64_t first, auto column_of) {
    // Going through memory keeps what follows from taking registers from the loop before.
    Ints tile[kRows][kVectors];
    unroll<kRows * kVectors>([&](int i) INGOT_INLINE_LAMBDA {
      tile[i / kVectors][i % kVectors] = as_ints(sums[i / kVectors][i % kVectors]);
    });
    asm("" : : "r"(tile) : "memory");
    finish_integer_tile(tile, output, first, kRows, column_of);
  }
};

template <typename T>
void multiply(const PanelProduct& product) {
  multiply_any_width<IntegerTerms<T>, true>(product);
}

}  // namespace

IntegerKernels integer_kernels() {
#if defined(INGOT_DOT) && defined(__aarch64__)
  // Arm's dot products are of bytes only.
  return {neon::integer_kernels().multiply_pairs, kPairsApart, multiply<uint8_t>, kQuadInput,
          nullptr};
#elif defined(INGOT_DOT)
  return {multiply<int16_t>, kPairsApart, multiply<uint8_t>, kQuadInput, byte_window_rows};
#else
  return {multiply<int16_t>, kPairsApart, nullptr, DType::Int8, nullptr};
#endif
}

}  // namespace ingot::cpu::INGOT_ISA
