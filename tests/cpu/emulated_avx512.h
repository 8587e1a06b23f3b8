#pragma once

// Included ahead of the AVX-512 and VNNI kernels, this makes them run on a processor with AVX2,
// through SIMDe.
#include <immintrin.h>

#include <cstdint>

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#define __AVX512F__ 1
#define __AVX512CD__ 1
#define __AVX512DQ__ 1
#define __AVX512BW__ 1

// SIMDe 0.8 lacks the conversions below.
namespace ingot::emulated {

template <typename T>
using Sixteen [[gnu::vector_size(16 * sizeof(T))]] = T;

template <typename Result, typename From, typename To, typename Register>
Result convert(Register x) {
  return reinterpret_cast<Result>(
      __builtin_convertvector(reinterpret_cast<Sixteen<From>>(x), Sixteen<To>));
}

inline __m256i to_halves(__m512 x) {
  return _mm256_set_m128i(
      _mm256_cvtps_ph(__builtin_shufflevector(x, x, 8, 9, 10, 11, 12, 13, 14, 15), 0),
      _mm256_cvtps_ph(__builtin_shufflevector(x, x, 0, 1, 2, 3, 4, 5, 6, 7), 0));
}

}  // namespace ingot::emulated

#undef _mm256_dpbusd_avx_epi32
#undef _mm256_dpwssd_avx_epi32
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#define _mm256_dpwssd_avx_epi32 simde_mm256_dpwssd_epi32
#undef _mm512_cvtps_ph
#define _mm512_cvtps_ph(x, to_nearest) ingot::emulated::to_halves(x)
#define _mm512_cvtepi8_epi32 ingot::emulated::convert<__m512i, int8_t, int32_t, __m128i>
#define _mm512_cvtepu8_epi32 ingot::emulated::convert<__m512i, uint8_t, int32_t, __m128i>
#define _mm512_cvtepi16_epi32 ingot::emulated::convert<__m512i, int16_t, int32_t, __m256i>
#define _mm512_cvtepu16_epi32 ingot::emulated::convert<__m512i, uint16_t, int32_t, __m256i>
#define _mm512_cvtepi32_epi16 ingot::emulated::convert<__m256i, int32_t, int16_t, __m512i>
