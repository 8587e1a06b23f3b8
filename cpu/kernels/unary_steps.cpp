#include "cpu/kernels/steps.h"

namespace ingot::cpu::INGOT_ISA {
namespace {

INGOT_INLINE Floats absolute(Floats x) { return xsimd::abs(x); }
INGOT_INLINE Floats square_root(Floats x) {
#if defined(__aarch64__)
  return vsqrtq_f32(x);  // xsimd 8 refines an estimate here, which makes NaN of infinity.
#else
  return xsimd::sqrt(x);
#endif
}
INGOT_INLINE Floats negate_int(Floats x) { return bits_as<Floats>(Ints(0) - bits_as<Ints>(x)); }
INGOT_INLINE Floats absolute_int(Floats x) { return bits_as<Floats>(xsimd::abs(bits_as<Ints>(x))); }

// These are too long to repeat for each vector.
[[gnu::noinline]] Floats sine(Floats x) { return xsimd::sin(x); }
[[gnu::noinline]] Floats cosine(Floats x) { return xsimd::cos(x); }

[[gnu::noinline]] Floats arc_sine(Floats x) { return xsimd::asin(x); }
[[gnu::noinline]] Floats arc_cosine(Floats x) { return xsimd::acos(x); }
[[gnu::noinline]] Floats arc_tangent(Floats x) { return xsimd::atan(x); }

// The quotient puts back what rounding took from the sum.
[[gnu::noinline]] Floats logarithm_of_one_plus(Floats x) {
  const Floats sum = x + Floats(1.0F);
  const Floats rough = any_logarithm(sum);
  const Floats refined = rough + (x - (sum - Floats(1.0F))) / sum;
  return xsimd::select(sum == Floats(1.0F), x,
                       xsimd::select(xsimd::abs(rough) < Floats(kInfinity), refined, rough));
}

template <typename Lanes>
INGOT_INLINE Floats is_not_zero(Floats x) {
  return combine<Fn::NotEqual, Lanes>(x, Floats(0.0F));
}

template <typename T>
INGOT_INLINE Floats wrap(Floats x) {
  constexpr int kBits = 8 * sizeof(T);
  const Ints whole = bits_as<Ints>(x);
  return bits_as<Floats>(T(-1) < 0 ? (whole << (32 - kBits)) >> (32 - kBits)
                                   : whole & Ints((1 << kBits) - 1));
}

// From 2^31 on, it converts what lies above that, and sets the top bit.
INGOT_INLINE Floats float_to_unsigned(Floats x) {
  const auto is_large = x >= Floats(0x1p31F);
  const Floats rest = xsimd::select(is_large, x - Floats(0x1p31F), max_of_bound(Floats(0.0F), x));
  return float_to_int<int32_t>(rest) | xsimd::select(is_large, Floats(-0.0F), Floats(0.0F));
}

template <typename T>
Opcode narrowing(bool from_float) {
  return from_float ? opcode<Each<float_to_int<T>, kMayLoad>>() : opcode<Each<wrap<T>>>();
}

}  // namespace

Opcode cast_step(DType::Kind lanes, DType::Kind to) {
  const bool from_float = lanes == DType::Float32;
  switch (to) {
    case DType::Bool:
      return from_float ? opcode<Each<is_not_zero<Floats>>>() : opcode<Each<is_not_zero<Ints>>>();
    case DType::Int8:
      return narrowing<int8_t>(from_float);
    case DType::UInt8:
      return narrowing<uint8_t>(from_float);
    case DType::Int16:
      return narrowing<int16_t>(from_float);
    case DType::UInt16:
      return narrowing<uint16_t>(from_float);
    case DType::Int32:
      return from_float ? opcode<Each<float_to_int<int32_t>, kAllForms>>() : nullptr;
    case DType::UInt32:
      return from_float ? opcode<Each<float_to_unsigned>>() : nullptr;
    case DType::Float16:
      return from_float ? opcode<Each<round_to_float16>>() : nullptr;
    case DType::BFloat16:
      return from_float ? opcode<Each<round_to_bfloat16>>() : nullptr;
    case DType::Float32:
      return lanes == DType::Int32 ? opcode<IntToFloat>() : nullptr;
    default:
      return nullptr;
  }
}

Opcode unary_step(Fn fn, DType::Kind lanes) {
  if (lanes != DType::Float32) {
    if (fn == Fn::Neg) return opcode<Each<negate_int>>();
    return fn == Fn::Abs && lanes == DType::Int32 ? opcode<Each<absolute_int>>() : nullptr;
  }
  switch (fn) {
    case Fn::Neg:
      return opcode<Each<negate, kMayLoad>>();
    case Fn::Abs:
      return opcode<Each<absolute, kAllForms>>();
    case Fn::RoundEven:
      return opcode<RoundEven>();
    case Fn::Floor:
      return opcode<Each<round_to_whole<1>>>();
    case Fn::Ceil:
      return opcode<Each<round_to_whole<2>>>();
    case Fn::Trunc:
      return opcode<Each<round_to_whole<3>>>();
    case Fn::RoundAway:
      return opcode<Each<round_away>>();
    case Fn::Sqrt:
      return opcode<Each<square_root, kAllForms>>();
    case Fn::Exp:
      return opcode<Exponential>();
    case Fn::Log:
      return opcode<Logarithm>();
    case Fn::Expm1:
      return opcode<ByHalves<exponentials_minus_one, kPlain>>();
    case Fn::Log1p:
      return opcode<Each<logarithm_of_one_plus>>();
    case Fn::Sin:
      return opcode<Each<sine>>();
    case Fn::Cos:
      return opcode<Each<cosine>>();
    case Fn::Asin:
      return opcode<Each<arc_sine>>();
    case Fn::Acos:
      return opcode<Each<arc_cosine>>();
    case Fn::Atan:
      return opcode<Each<arc_tangent>>();
    case Fn::Tanh:
      return opcode<ByHalves<hyperbolic_tangents, kPlain>>();
    case Fn::Erf:
      return opcode<ByHalves<error_functions, kPlain>>();
    default:
      return nullptr;
  }
}

}  // namespace ingot::cpu::INGOT_ISA
