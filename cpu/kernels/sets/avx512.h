#pragma once

// The functions are described in avx2.h.
namespace ingot::cpu::INGOT_ISA {

using Arch = xsimd::avx512bw;
using Floats = xsimd::batch<float, Arch>;
using Ints = xsimd::batch<int32_t, Arch>;

inline constexpr int kTileRows[] = {0, 8, 8, 8, 6};
inline constexpr int kIntegerTileRows[] = {0, 8, 8, 8, 6};
inline constexpr int kBestVectors = 4;
inline constexpr int kRowMultiple = 12;
inline constexpr bool kPairsApart = false;

// xsimd 8 multiplies and then adds in this set, which takes twice as long and rounds twice.
INGOT_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
INGOT_INLINE auto multiply_add(xsimd::batch<double, Arch> a, decltype(a) b, decltype(a) c) {
  return decltype(a)(_mm512_fmadd_pd(a, b, c));
}

INGOT_INLINE Floats max_of_bound(Floats bound, Floats x) { return _mm512_max_ps(bound, x); }
INGOT_INLINE Floats min_of_bound(Floats bound, Floats x) { return _mm512_min_ps(bound, x); }
INGOT_INLINE Floats or_nan(Floats x, Floats source) {
  return _mm512_mask_mov_ps(x, _mm512_cmp_ps_mask(source, source, _CMP_UNORD_Q), source);
}

template <int kMode>
INGOT_INLINE Floats round_to_whole(Floats x) {
  constexpr int kControl = kMode | _MM_FROUND_NO_EXC;
  return _mm512_roundscale_ps(x, kControl);
}

template <typename T>
INGOT_INLINE Ints load_extended(const T* address) {
  if constexpr (sizeof(T) == 1) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(address));
    return T(-1) < 0 ? _mm512_cvtepi8_epi32(bytes) : _mm512_cvtepu8_epi32(bytes);
  } else {
    const __m256i words = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(address));
    return T(-1) < 0 ? _mm512_cvtepi16_epi32(words) : _mm512_cvtepu16_epi32(words);
  }
}

template <typename T>
INGOT_INLINE void store_narrowed(T* address, Ints a, Ints b, Ints c, Ints d) {
  if constexpr (sizeof(T) == 1) {
    const __m512i low = _mm512_packs_epi32(a, b);
    const __m512i high = _mm512_packs_epi32(c, d);
    const __m512i bytes =
        T(-1) < 0 ? _mm512_packs_epi16(low, high) : _mm512_packus_epi16(low, high);
    const __m512i order = _mm512_set_epi32(15, 11, 7, 3, 14, 10, 6, 2, 13, 9, 5, 1, 12, 8, 4, 0);
    _mm512_storeu_si512(address, _mm512_permutexvar_epi32(order, bytes));
  } else {
    for (const Ints& x : {a, b, c, d}) {
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(address), _mm512_cvtepi32_epi16(x));
      address += Ints::size;
    }
  }
}

INGOT_INLINE Ints add_pair_products(Ints sum, Ints input, Ints weights) {
#if defined(INGOT_DOT)
  return _mm512_dpwssd_epi32(sum, input, weights);
#else
  return _mm512_add_epi32(sum, _mm512_madd_epi16(input, weights));
#endif
}

#if defined(INGOT_DOT)
INGOT_INLINE Ints add_quad_products(Ints sum, Ints input, Ints weights) {
  return _mm512_dpbusd_epi32(sum, input, weights);
}
inline constexpr DType::Kind kQuadInput = DType::UInt8;

INGOT_INLINE Ints pick_bytes(const uint8_t* address, Ints places) {
  return _mm512_shuffle_epi8(
      _mm512_broadcast_i32x4(_mm_loadu_si128(reinterpret_cast<const __m128i*>(address))), places);
}
#endif

INGOT_INLINE Ints look_up_bytes(const uint8_t* table, Ints x) {
  const __m512i low = _mm512_and_si512(x, _mm512_set1_epi8(15));
  const __m512i high = _mm512_xor_si512(x, low);
  __m512i found = low;
#pragma GCC unroll 16
  for (int first = 0; first < 256; first += 16) {
    const __m512i part =
        _mm512_broadcast_i32x4(_mm_loadu_si128(reinterpret_cast<const __m128i*>(table + first)));
    found = _mm512_mask_shuffle_epi8(
        found, _mm512_cmpeq_epi8_mask(high, _mm512_set1_epi8(static_cast<char>(first))), part, low);
  }
  return found;
}

INGOT_INLINE Floats load_float16(const uint16_t* address) {
  return _mm512_cvtph_ps(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(address)));
}
INGOT_INLINE void store_float16(uint16_t* address, Floats x) {
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(address), _mm512_cvtps_ph(x, 0));
}

}  // namespace ingot::cpu::INGOT_ISA
