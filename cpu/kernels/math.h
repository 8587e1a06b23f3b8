#pragma once

#include "cpu/kernels/simd.h"

// Functions of one vector of floats. The polynomials are minimax fits of the relative error.
namespace ingot::cpu::INGOT_ISA {

/// Several vectors that go through a formula side by side, so that none waits for its own last
/// step.
template <int kCount>
struct Several {
  Floats at[kCount];

  /// Replaces each by `function(index)`.
  template <typename Function>
  INGOT_INLINE void set(Function function) {
    unroll<kCount>([&](int i) INGOT_INLINE_LAMBDA { at[i] = function(i); });
  }
};

/// The coefficients run from the constant term up.
template <int kCount, typename... Rest>
INGOT_INLINE Several<kCount> polynomial(const Several<kCount>& x, float constant, Rest... rest) {
  Several<kCount> sum;
  if constexpr (sizeof...(rest) == 0) {
    sum.set([&](int) INGOT_INLINE_LAMBDA { return Floats(constant); });
  } else {
    sum = polynomial(x, rest...);
    const Floats term(constant);
    sum.set([&](int i) INGOT_INLINE_LAMBDA { return multiply_add(sum.at[i], x.at[i], term); });
  }
  return sum;
}

template <typename... Coefficients>
INGOT_INLINE Floats polynomial(Floats x, Coefficients... coefficients) {
  return polynomial(Several<1>{{x}}, coefficients...).at[0];
}

INGOT_INLINE Floats negate(Floats x) { return x ^ Floats(-0.0F); }
INGOT_INLINE Floats sign_of(Floats x) { return x & Floats(-0.0F); }

// Adding the float just below one half carries exactly the values that are half way or more.
INGOT_INLINE Floats round_away(Floats x) {
  return round_to_whole<3>(x + (Floats(0x1.fffffep-2F) | sign_of(x)));
}

// ln 2 in two parts, of which the first is short enough to multiply by an exponent exactly.
inline constexpr float kLn2High = 0.693359375F;
inline constexpr float kLn2Low = -2.12194440e-4F;

// Rounding the exponent down keeps the polynomial in [1, 2), so that the power of two overflows to
// infinity, and underflows to zero, just where the result does.
template <int kCount>
INGOT_INLINE void exponentials(Several<kCount>& x) {
  Several<kCount> n;
  x.set([&](int i) INGOT_INLINE_LAMBDA { return clamp(x.at[i], Floats(-88.0F), Floats(89.0F)); });
  n.set([&](int i)
            INGOT_INLINE_LAMBDA { return round_to_whole<1>(x.at[i] * Floats(1.44269502F)); });
  x.set([&](int i)
            INGOT_INLINE_LAMBDA { return multiply_add(n.at[i], Floats(-kLn2High), x.at[i]); });
  x.set([&](int i)
            INGOT_INLINE_LAMBDA { return multiply_add(n.at[i], Floats(-kLn2Low), x.at[i]); });
  n.set([&](int i) INGOT_INLINE_LAMBDA {
    return bits_as<Floats>(bits_as<Ints>(n.at[i] + Floats(0x1p23F + 127)) << 23);
  });
  x = polynomial(x, 1.0F, 1.00000596F, 0.499870837F, 0.1675549F, 0.039062649F, 0.0116693666F);
  x.set([&](int i) INGOT_INLINE_LAMBDA { return x.at[i] * n.at[i]; });
}

// As 2^n (e^r - 1) + (2^n - 1), which keeps the digits that subtracting 1 would lose. It is worked
// out at half the size, since 2^128 is not a float.
template <int kCount>
INGOT_INLINE void half_exponentials_minus_one(Several<kCount>& x) {
  Several<kCount> n;
  n.set([&](int i)
            INGOT_INLINE_LAMBDA { return round_to_whole<0>(x.at[i] * Floats(1.44269502F)); });
  x.set([&](int i)
            INGOT_INLINE_LAMBDA { return multiply_add(n.at[i], Floats(-kLn2High), x.at[i]); });
  x.set([&](int i)
            INGOT_INLINE_LAMBDA { return multiply_add(n.at[i], Floats(-kLn2Low), x.at[i]); });
  n.set([&](int i) INGOT_INLINE_LAMBDA {
    return bits_as<Floats>(bits_as<Ints>(n.at[i] + Floats(0x1p23F + 126)) << 23);
  });
  const Several<kCount> tail =
      polynomial(x, 0.49999997F, 0.166665435F, 0.0416672006F, 0.00836653821F, 0.00138825178F);
  x.set([&](int i)
            INGOT_INLINE_LAMBDA { return multiply_add(x.at[i] * x.at[i], tail.at[i], x.at[i]); });
  x.set([&](int i)
            INGOT_INLINE_LAMBDA { return multiply_add(x.at[i], n.at[i], n.at[i] - Floats(0.5F)); });
}

template <int kCount>
INGOT_INLINE void exponentials_minus_one(Several<kCount>& x) {
  Several<kCount> half;
  half.set([&](int i)
               INGOT_INLINE_LAMBDA { return clamp(x.at[i], Floats(-20.0F), Floats(89.0F)); });
  half_exponentials_minus_one(half);
  x.set([&](int i) INGOT_INLINE_LAMBDA { return (half.at[i] + half.at[i]) | sign_of(x.at[i]); });
}

// For positive normal numbers, as m * 2^e with m in [2/3, 4/3).
INGOT_INLINE Floats normal_logarithm(Floats x, Floats extra_exponent) {
  const Ints exponent = (bits_as<Ints>(x) - Ints(0x3f2aaaab)) >> 23;
  const Floats f = bits_as<Floats>(bits_as<Ints>(x) - (exponent << 23)) - Floats(1.0F);
  const Floats tail = polynomial(f, -0.499999374F, 0.333331972F, -0.250078201F, 0.200111687F,
                                 -0.164159611F, 0.139958069F, -0.153885394F, 0.140263572F);
  return multiply_add(xsimd::to_float(exponent) + extra_exponent, Floats(0.693147181F),
                      multiply_add(tail, f * f, f));
}

INGOT_INLINE Floats any_logarithm(Floats x) {
  const auto tiny = x < Floats(0x1p-126F);
  const Floats usual = normal_logarithm(xsimd::select(tiny, x * Floats(0x1p23F), x),
                                        xsimd::select(tiny, Floats(-23.0F), Floats(0.0F)));
  const Floats zero_or_nan =
      xsimd::select(x == Floats(0.0F), Floats(-kInfinity), Floats(__builtin_nanf("")));
  return xsimd::select(x > Floats(0.0F), xsimd::select(x < Floats(kInfinity), usual, x),
                       zero_or_nan);
}

// With h as half of e^2|x| - 1, it is h / (h + 1).
template <int kCount>
INGOT_INLINE void hyperbolic_tangents(Several<kCount>& x) {
  Several<kCount> half;
  half.set([&](int i) INGOT_INLINE_LAMBDA {
    return min_of_bound(Floats(20.0F), xsimd::abs(x.at[i] + x.at[i]));
  });
  half_exponentials_minus_one(half);
  x.set([&](int i) INGOT_INLINE_LAMBDA {
    return (half.at[i] / (half.at[i] + Floats(1.0F))) | sign_of(x.at[i]);
  });
}

// erf is odds / (odds + 1), for the odds erf / erfc = (1 + v / 4)⁴ - 1 of a polynomial v. An error
// in large odds hardly moves the quotient, so the tails, where GELU cancels, are good to the last
// bit.
template <int kCount>
INGOT_INLINE void error_functions(Several<kCount>& x) {
  Several<kCount> size;
  size.set([&](int i)
               INGOT_INLINE_LAMBDA { return min_of_bound(Floats(4.2F), xsimd::abs(x.at[i])); });
  Several<kCount> odds = polynomial(size, 1.1283792F, 0.79576385F, 0.29754516F, 0.08524555F,
                                    0.03776569F, -0.003848139F, 0.01765553F, -0.011342784F,
                                    0.005555772F, -0.0013526002F, 0.00016265319F);
  odds.set([&](int i) INGOT_INLINE_LAMBDA { return odds.at[i] * size.at[i]; });
  odds.set([&](int i) INGOT_INLINE_LAMBDA {
    return multiply_add(odds.at[i] * Floats(0.125F), odds.at[i], odds.at[i]);
  });
  odds.set([&](int i) INGOT_INLINE_LAMBDA {
    return multiply_add(odds.at[i] * Floats(0.25F), odds.at[i], odds.at[i]);
  });
  x.set([&](int i) INGOT_INLINE_LAMBDA {
    return (odds.at[i] / (odds.at[i] + Floats(1.0F))) | sign_of(x.at[i]);
  });
}

INGOT_INLINE Floats int_to_float(Floats x) { return xsimd::to_float(bits_as<Ints>(x)); }

/// Truncates and saturates, with 0 for NaN.
template <typename T>
INGOT_INLINE Floats float_to_int(Floats x) {
  x = xsimd::select(x == x, x, Floats(0.0F));
  if constexpr (sizeof(T) == 4) {
    const Floats largest = bits_as<Floats>(Ints(INT32_MAX));
    const Ints whole = xsimd::to_int(x);
    return xsimd::select(x >= Floats(0x1p31F), largest, bits_as<Floats>(whole));
  } else {
    constexpr float kRange = 1 << (8 * sizeof(T));
    constexpr float kLowest = T(-1) < 0 ? -kRange / 2 : 0;
    return bits_as<Floats>(xsimd::to_int(clamp(x, Floats(kLowest), Floats(kLowest + kRange - 1))));
  }
}

INGOT_INLINE Floats round_to_bfloat16(Floats x) {
  const Ints bits = bits_as<Ints>(x);
  const Ints rounded = bits + Ints(0x7fff) + ((bits >> 16) & Ints(1));
  const Floats result = xsimd::select(x == x, bits_as<Floats>(rounded), Floats(__builtin_nanf("")));
  return bits_as<Floats>(bits_as<Ints>(result) & Ints(-0x10000));
}

INGOT_INLINE Floats round_to_float16(Floats x) {
  uint16_t halves[kLanes];
  store_float16(halves, x);
  return load_float16(halves);
}

/// A vector of any type up to 32 bits wide, as the lanes of the accumulator hold it.
template <typename T>
INGOT_INLINE Floats load_lanes(const T* address) {
  const auto* words = reinterpret_cast<const uint16_t*>(address);
  if constexpr (std::is_same_v<T, float16>) {
    return load_float16(words);
  } else if constexpr (std::is_same_v<T, bfloat16>) {
    return bits_as<Floats>(load_extended(words) << 16);
  } else if constexpr (std::is_same_v<T, bool>) {
    const Ints bytes = load_extended(reinterpret_cast<const uint8_t*>(address));
    return bits_as<Floats>(xsimd::min(bytes, Ints(1)));
  } else if constexpr (sizeof(T) < 4) {
    return bits_as<Floats>(load_extended(address));
  } else {
    return load(reinterpret_cast<const float*>(address));
  }
}

}  // namespace ingot::cpu::INGOT_ISA
