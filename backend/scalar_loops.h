#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "backend/scalar.h"

// The plain definition of each element-wise function, as a loop that a compiler can vectorise. A
// file that is built for a wider instruction set includes this too, so nothing here has linkage.
namespace ingot {
namespace {

template <typename T>
constexpr bool kIsHalf = std::is_same_v<T, float16> || std::is_same_v<T, bfloat16>;

// A caller's buffer may hold any byte where a bool is due, so bools are read as bytes.
template <typename T>
T element(const void* array, int64_t index) {
  using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
  return static_cast<T>(static_cast<const Stored*>(array)[index]);
}

// Keeps a sticky bit in place of the bits that a double would round, so that a later rounding to a
// 16-bit float is the only one.
template <typename T>
double to_double_without_rounding(T value) {
  if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
    if (std::abs(static_cast<double>(value)) >= 0x1p53 && (value & 0x7ff) != 0) {
      value = (value & ~T{0x7ff}) | 0x800;
    }
  }
  return static_cast<double>(value);
}

template <typename To, typename From>
To cast_one(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (kIsHalf<From>) {
    return cast_one<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (kIsHalf<To>) {
    return To(to_double_without_rounding(value));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Limits = std::numeric_limits<To>;
    if (value > static_cast<From>(Limits::min()) && value < static_cast<From>(Limits::max()))
        [[likely]] {
      return static_cast<To>(value);
    }
    return std::isnan(value) ? 0 : value > 0 ? Limits::max() : Limits::min();
  } else {
    return static_cast<To>(value);
  }
}

template <typename T, typename Function>
ArrayFunction unary(Function /*stateless*/) {
  return [](int64_t count, const void* const* operands, void* result) {
    const void* x = operands[0];
    auto* out = static_cast<std::invoke_result_t<Function, T>*>(result);
    for (int64_t i = 0; i < count; ++i) out[i] = Function{}(element<T>(x, i));
  };
}

template <typename T, typename Result = T, typename Function>
ArrayFunction binary(Function /*stateless*/) {
  return [](int64_t count, const void* const* operands, void* result) {
    const void* a = operands[0];
    const void* b = operands[1];
    auto* out = static_cast<Result*>(result);
    for (int64_t i = 0; i < count; ++i) {
      out[i] = static_cast<Result>(Function{}(element<T>(a, i), element<T>(b, i)));
    }
  };
}

template <typename T>
void select_array(int64_t count, const void* const* operands, void* result) {
  const void* condition = operands[0];
  const void* where_true = operands[1];
  const void* elsewhere = operands[2];
  for (int64_t i = 0; i < count; ++i) {
    const T a = element<T>(where_true, i);
    const T b = element<T>(elsewhere, i);
    static_cast<T*>(result)[i] = element<bool>(condition, i) ? a : b;
  }
}

template <typename From, typename To>
ArrayFunction cast_function() {
  return unary<From>([](From x) { return cast_one<To>(x); });
}

template <typename T>
ArrayFunction float_function(Fn fn) {
  switch (fn) {
    case Fn::Neg:
      return unary<T>([](T x) { return -x; });
    case Fn::Abs:
      return unary<T>([](T x) { return std::abs(x); });
    case Fn::Floor:
      return unary<T>([](T x) { return std::floor(x); });
    case Fn::Ceil:
      return unary<T>([](T x) { return std::ceil(x); });
    case Fn::Trunc:
      return unary<T>([](T x) { return std::trunc(x); });
    case Fn::RoundEven:
      return unary<T>([](T x) { return std::rint(x); });
    case Fn::RoundAway:
      return unary<T>([](T x) { return std::round(x); });
    case Fn::Sqrt:
      return unary<T>([](T x) { return std::sqrt(x); });
    case Fn::Exp:
      return unary<T>([](T x) { return std::exp(x); });
    case Fn::Expm1:
      return unary<T>([](T x) { return std::expm1(x); });
    case Fn::Log:
      return unary<T>([](T x) { return std::log(x); });
    case Fn::Log1p:
      return unary<T>([](T x) { return std::log1p(x); });
    case Fn::Sin:
      return unary<T>([](T x) { return std::sin(x); });
    case Fn::Cos:
      return unary<T>([](T x) { return std::cos(x); });
    case Fn::Tan:
      return unary<T>([](T x) { return std::tan(x); });
    case Fn::Asin:
      return unary<T>([](T x) { return std::asin(x); });
    case Fn::Acos:
      return unary<T>([](T x) { return std::acos(x); });
    case Fn::Atan:
      return unary<T>([](T x) { return std::atan(x); });
    case Fn::Sinh:
      return unary<T>([](T x) { return std::sinh(x); });
    case Fn::Cosh:
      return unary<T>([](T x) { return std::cosh(x); });
    case Fn::Tanh:
      return unary<T>([](T x) { return std::tanh(x); });
    case Fn::Asinh:
      return unary<T>([](T x) { return std::asinh(x); });
    case Fn::Acosh:
      return unary<T>([](T x) { return std::acosh(x); });
    case Fn::Atanh:
      return unary<T>([](T x) { return std::atanh(x); });
    case Fn::Erf:
      return unary<T>([](T x) { return std::erf(x); });
    case Fn::Atan2:
      return binary<T>([](T a, T b) { return std::atan2(a, b); });
    case Fn::Add:
      return binary<T>([](T a, T b) { return a + b; });
    case Fn::Sub:
      return binary<T>([](T a, T b) { return a - b; });
    case Fn::Mul:
      return binary<T>([](T a, T b) { return a * b; });
    case Fn::Div:
      return binary<T>([](T a, T b) { return a / b; });
    case Fn::Rem:
      return binary<T>([](T a, T b) { return std::fmod(a, b); });
    case Fn::Pow:
      return binary<T>([](T a, T b) { return std::pow(a, b); });
    case Fn::Min:
      return binary<T>([](T a, T b) { return a < b || std::isnan(a) ? a : b; });
    case Fn::Max:
      return binary<T>([](T a, T b) { return a > b || std::isnan(a) ? a : b; });
    default:
      return nullptr;
  }
}

// Integer arithmetic goes through this type, in which overflow wraps.
template <typename T>
using Wrapping = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <typename T>
bool is_negative(T x) {
  if constexpr (std::is_signed_v<T>) return x < 0;
  return false;
}

template <typename T>
T negate(T x) {
  return static_cast<T>(0 - Wrapping<T>(x));
}

// Dividing by 0 traps, and so does dividing the lowest value by -1.
template <typename T>
bool is_plain_divisor(T x) {
  return std::is_signed_v<T> ? Wrapping<T>(x) + 1 > 1 : x != 0;
}

// A negative exponent gives the truncated reciprocal, which is 0 unless the base is 1 or -1.
template <typename T>
T integer_power(T base, T exponent) {
  const bool base_is_unit = base == 1 || (is_negative(base) && negate(base) == 1);
  if (is_negative(exponent) && !base_is_unit) return 0;
  uint64_t result = 1;
  auto factor = static_cast<uint64_t>(base);
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1, factor *= factor) {
    if ((bits & 1) != 0) result *= factor;
  }
  return static_cast<T>(result);
}

template <typename T>
ArrayFunction integer_function(Fn fn) {
  using W = Wrapping<T>;
  constexpr W kBits = 8 * sizeof(T);
  switch (fn) {
    case Fn::Neg:
      return unary<T>([](T x) { return negate(x); });
    case Fn::Abs:
      return unary<T>([](T x) { return is_negative(x) ? negate(x) : x; });
    case Fn::Add:
      return binary<T>([](T a, T b) { return W(a) + W(b); });
    case Fn::Sub:
      return binary<T>([](T a, T b) { return W(a) - W(b); });
    case Fn::Mul:
      return binary<T>([](T a, T b) { return W(a) * W(b); });
    case Fn::Div:
      return binary<T>([](T a, T b) -> T {
        if (is_plain_divisor(b)) [[likely]]
          return static_cast<T>(a / b);
        return b == 0 ? 0 : negate(a);
      });
    case Fn::Rem:
      return binary<T>([](T a, T b) { return is_plain_divisor(b) ? a % b : 0; });
    case Fn::Pow:
      return binary<T>([](T a, T b) { return integer_power(a, b); });
    case Fn::Min:
      return binary<T>([](T a, T b) { return std::min(a, b); });
    case Fn::Max:
      return binary<T>([](T a, T b) { return std::max(a, b); });
    case Fn::And:
      return binary<T>([](T a, T b) { return W(a) & W(b); });
    case Fn::Or:
      return binary<T>([](T a, T b) { return W(a) | W(b); });
    case Fn::Xor:
      return binary<T>([](T a, T b) { return W(a) ^ W(b); });
    case Fn::ShiftLeft:
      return binary<T>([](T a, T b) { return W(b) < kBits ? W(a) << W(b) : 0; });
    case Fn::ShiftRight:
      return binary<T>([](T a, T b) {
        return W(b) < kBits ? static_cast<T>(a >> W(b)) : static_cast<T>(is_negative(a) ? -1 : 0);
      });
    default:
      return nullptr;
  }
}

/// For all but casts.
template <typename T>
ArrayFunction typed_function(Fn fn) {
  if (fn == Fn::Select) return select_array<T>;
  if constexpr (kIsHalf<T>) {
    return nullptr;
  } else {
    switch (fn) {
      case Fn::Equal:
        return binary<T, bool>([](T a, T b) { return a == b; });
      case Fn::NotEqual:
        return binary<T, bool>([](T a, T b) { return a != b; });
      case Fn::Less:
        return binary<T, bool>([](T a, T b) { return a < b; });
      case Fn::LessEqual:
        return binary<T, bool>([](T a, T b) { return a <= b; });
      default:
        break;
    }
    if constexpr (std::is_floating_point_v<T>) {
      return float_function<T>(fn);
    } else {
      return integer_function<T>(fn);
    }
  }
}

}  // namespace
}  // namespace ingot
