#pragma once

// xsimd 8 multiplies by a refined estimate of the reciprocal, which is not the rounded quotient.
template <>
inline xsimd::batch<float, xsimd::neon64>& xsimd::batch<float, xsimd::neon64>::operator/=(
    const batch& other) noexcept {
  return *this = vdivq_f32(data, other.data);
}

// What every arm64 processor has. The functions are described in avx2.h.
namespace ingot::cpu::INGOT_ISA {

using Arch = xsimd::neon64;
using Floats = xsimd::batch<float, Arch>;
using Ints = xsimd::batch<int32_t, Arch>;

inline constexpr int kTileRows[] = {0, 8, 8, 8, 6};
inline constexpr int kIntegerTileRows[] = {0, 8, 8, 8, 6};
inline constexpr int kBestVectors = 4;

// These instructions pass on a NaN in either operand.
INGOT_INLINE Floats max_of_bound(Floats bound, Floats x) { return vmaxq_f32(bound, x); }
INGOT_INLINE Floats min_of_bound(Floats bound, Floats x) { return vminq_f32(bound, x); }
INGOT_INLINE Floats or_nan(Floats x, Floats /*source*/) { return x; }

template <int kMode>
INGOT_INLINE Floats round_to_whole(Floats x) {
  if constexpr (kMode == 0) return vrndnq_f32(x);
  if constexpr (kMode == 1) return vrndmq_f32(x);
  return kMode == 2 ? vrndpq_f32(x) : vrndq_f32(x);
}

template <typename T>
INGOT_INLINE Ints load_extended(const T* address) {
  int16x4_t words = vdup_n_s16(0);
  std::memcpy(&words, address, 4 * sizeof(T));
  if constexpr (sizeof(T) == 1) {
    words = vget_low_s16(T(-1) < 0 ? vmovl_s8(vreinterpret_s8_s16(words))
                                   : vreinterpretq_s16_u16(vmovl_u8(vreinterpret_u8_s16(words))));
  }
  return T(-1) < 0 ? vmovl_s16(words)
                   : vreinterpretq_s32_u32(vmovl_u16(vreinterpret_u16_s16(words)));
}

template <typename T>
INGOT_INLINE void store_narrowed(T* address, Ints a, Ints b, Ints c, Ints d) {
  if constexpr (sizeof(T) == 1) {
    const int16x8_t low = vqmovn_high_s32(vqmovn_s32(a), b);
    const int16x8_t high = vqmovn_high_s32(vqmovn_s32(c), d);
    vst1q_s8(reinterpret_cast<int8_t*>(address),
             T(-1) < 0 ? vqmovn_high_s16(vqmovn_s16(low), high)
                       : vreinterpretq_s8_u8(vqmovun_high_s16(vqmovun_s16(low), high)));
  } else {
    vst1q_s16(reinterpret_cast<int16_t*>(address), vmovn_high_s32(vmovn_s32(a), b));
    vst1q_s16(reinterpret_cast<int16_t*>(address) + 8, vmovn_high_s32(vmovn_s32(c), d));
  }
}

// Every lane of the input is the same. The rows of a tile share the one shuffle of its weights.
INGOT_INLINE Ints add_pair_products(Ints sum, Ints input, Ints weights) {
  const int16x8_t pairs = vreinterpretq_s16_s32(weights);
  const int16x8_t apart = __builtin_shufflevector(pairs, pairs, 0, 2, 4, 6, 1, 3, 5, 7);
  const int16x8_t terms = vreinterpretq_s16_s32(input);
  return vmlal_high_laneq_s16(vmlal_laneq_s16(sum, vget_low_s16(apart), terms, 0), apart, terms, 1);
}

#if defined(INGOT_DOT)
INGOT_INLINE Ints add_quad_products(Ints sum, Ints input, Ints weights) {
  return vdotq_s32(sum, vreinterpretq_s8_s32(input), vreinterpretq_s8_s32(weights));
}
inline constexpr DType::Kind kQuadInput = DType::Int8;
#endif

INGOT_INLINE Ints look_up_bytes(const uint8_t* table, Ints x) {
  uint8x16_t indices = vreinterpretq_u8_s32(x);
  uint8x16_t found = indices;
  for (int first = 0; first < 256; first += 64, indices = vsubq_u8(indices, vdupq_n_u8(64))) {
    found = vqtbx4q_u8(found, vld1q_u8_x4(table + first), indices);
  }
  return vreinterpretq_s32_u8(found);
}

INGOT_INLINE Floats load_float16(const uint16_t* address) {
  return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(address)));
}
INGOT_INLINE void store_float16(uint16_t* address, Floats x) {
  vst1_u16(address, vreinterpret_u16_f16(vcvt_f16_f32(x)));
}

}  // namespace ingot::cpu::INGOT_ISA
