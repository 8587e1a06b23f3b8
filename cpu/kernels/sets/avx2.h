#pragma once

namespace ingot::cpu::INGOT_ISA {

using Arch = xsimd::fma3<xsimd::avx2>;
using Floats = xsimd::batch<float, Arch>;
using Ints = xsimd::batch<int32_t, Arch>;

/// The rows of a product's register tile, by its width in vectors.
inline constexpr int kTileRows[] = {0, 8, 6, 4};
inline constexpr int kIntegerTileRows[] = {0, 8, 6, 3};
inline constexpr int kBestVectors = 2;
/// These two go into the table, which describes them.
inline constexpr int kRowMultiple = 12;
inline constexpr bool kPairsApart = false;

// These keep a NaN in `x`. `or_nan` then makes `x` NaN wherever `source` is.
INGOT_INLINE Floats max_of_bound(Floats bound, Floats x) { return _mm256_max_ps(bound, x); }
INGOT_INLINE Floats min_of_bound(Floats bound, Floats x) { return _mm256_min_ps(bound, x); }
INGOT_INLINE Floats or_nan(Floats x, Floats source) {
  return _mm256_or_ps(x, _mm256_cmp_ps(source, source, _CMP_UNORD_Q));
}

/// `kMode` is one of the `_MM_FROUND_TO_` directions: 0 nearest, 1 down, 2 up, 3 toward zero.
template <int kMode>
INGOT_INLINE Floats round_to_whole(Floats x) {
  return _mm256_round_ps(x, kMode | _MM_FROUND_NO_EXC);
}

template <typename T>
INGOT_INLINE Ints load_extended(const T* address) {
  const auto* data = reinterpret_cast<const __m128i*>(address);
  if constexpr (sizeof(T) == 1) {
    const __m128i bytes = _mm_loadl_epi64(data);
    return T(-1) < 0 ? _mm256_cvtepi8_epi32(bytes) : _mm256_cvtepu8_epi32(bytes);
  } else {
    const __m128i words = _mm_loadu_si128(data);
    return T(-1) < 0 ? _mm256_cvtepi16_epi32(words) : _mm256_cvtepu16_epi32(words);
  }
}

/// Stores four vectors. Bytes saturate, and wider values must be in range.
template <typename T>
INGOT_INLINE void store_narrowed(T* address, Ints a, Ints b, Ints c, Ints d) {
  auto* data = reinterpret_cast<__m256i*>(address);
  constexpr bool kUnsignedWords = sizeof(T) == 2 && T(-1) > 0;
  const __m256i low = kUnsignedWords ? _mm256_packus_epi32(a, b) : _mm256_packs_epi32(a, b);
  const __m256i high = kUnsignedWords ? _mm256_packus_epi32(c, d) : _mm256_packs_epi32(c, d);
  // Packing works within each half of a register, which a permutation undoes.
  if constexpr (sizeof(T) == 1) {
    const __m256i bytes =
        T(-1) < 0 ? _mm256_packs_epi16(low, high) : _mm256_packus_epi16(low, high);
    const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    _mm256_storeu_si256(data, _mm256_permutevar8x32_epi32(bytes, order));
  } else {
    _mm256_storeu_si256(data, _mm256_permute4x64_epi64(low, 0xd8));
    _mm256_storeu_si256(data + 1, _mm256_permute4x64_epi64(high, 0xd8));
  }
}

/// Adds to each lane the products of its two `int16`.
INGOT_INLINE Ints add_pair_products(Ints sum, Ints input, Ints weights) {
#if defined(INGOT_DOT)
  return _mm256_dpwssd_avx_epi32(sum, input, weights);
#else
  return _mm256_add_epi32(sum, _mm256_madd_epi16(input, weights));
#endif
}

#if defined(INGOT_DOT)
/// The same for four bytes. The input's are of the type `kQuadInput`, and the weights are signed.
INGOT_INLINE Ints add_quad_products(Ints sum, Ints input, Ints weights) {
  return _mm256_dpbusd_avx_epi32(sum, input, weights);
}
inline constexpr DType::Kind kQuadInput = DType::UInt8;

/// Loads a byte for each lane. A byte of `places` picks one by its number, or with its top bit
/// zero.
INGOT_INLINE Ints pick_bytes(const uint8_t* address, Ints places) {
  int64_t bytes = 0;
  std::memcpy(&bytes, address, sizeof bytes);
  return _mm256_shuffle_epi8(_mm256_set1_epi64x(bytes), places);
}
#endif

/// Replaces each byte by its entry in a table of 256. A shuffle picks among 16, or gives 0 for a
/// byte whose top bit is set. The three bits between choose among the results.
template <int kBit = 6>
INGOT_INLINE Ints look_up_bytes(const uint8_t* table, Ints x) {
  if constexpr (kBit > 3) {
    return _mm256_blendv_epi8(look_up_bytes<kBit - 1>(table, x),
                              look_up_bytes<kBit - 1>(table + (1 << kBit), x),
                              _mm256_slli_epi16(x, 7 - kBit));
  } else {
    const auto part = [&](int first) INGOT_INLINE_LAMBDA {
      return _mm256_broadcastsi128_si256(
          _mm_loadu_si128(reinterpret_cast<const __m128i*>(table + first)));
    };
    return _mm256_or_si256(
        _mm256_shuffle_epi8(part(0), x),
        _mm256_shuffle_epi8(part(128), _mm256_xor_si256(x, _mm256_set1_epi8(-128))));
  }
}

INGOT_INLINE Floats load_float16(const uint16_t* address) {
  return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(address)));
}
INGOT_INLINE void store_float16(uint16_t* address, Floats x) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(address), _mm256_cvtps_ph(x, 0));
}

}  // namespace ingot::cpu::INGOT_ISA
