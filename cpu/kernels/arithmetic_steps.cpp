#include "cpu/kernels/machine.h"

namespace ingot::cpu::INGOT_ISA {
namespace {

template <Floats (*kFunction)(Floats)>
struct Each {
  INGOT_INLINE static void run(const Place& /*place*/, Chunk& x) {
    update(x, [&](int i) INGOT_INLINE_LAMBDA { return kFunction(x[i]); });
  }
};

struct Logarithm {
  INGOT_INLINE static bool is_rare(const Place& /*place*/, const Chunk& x) {
    // As integers, the positive normal floats are one range.
    Ints lowest = bits_as<Ints>(x[0]);
    Ints highest = lowest;
    unroll<kChunkVectors - 1>([&](int i) INGOT_INLINE_LAMBDA {
      lowest = xsimd::min(lowest, bits_as<Ints>(x[i + 1]));
      highest = xsimd::max(highest, bits_as<Ints>(x[i + 1]));
    });
    return xsimd::any((lowest < Ints(0x00800000)) | (highest > Ints(0x7f7fffff)));
  }
  INGOT_INLINE static void run(const Place& /*place*/, Chunk& x) {
    update(x, [&](int i) INGOT_INLINE_LAMBDA { return normal_logarithm(x[i], Floats(-0.0F)); });
  }
  INGOT_INLINE static void run_rare(const Place& /*place*/, Chunk& x) {
    update(x, [&](int i) INGOT_INLINE_LAMBDA { return any_logarithm(x[i]); });
  }
};

INGOT_INLINE Floats negate(Floats x) { return x ^ Floats(-0.0F); }
INGOT_INLINE Floats absolute(Floats x) { return xsimd::abs(x); }
INGOT_INLINE Floats square_root(Floats x) { return xsimd::sqrt(x); }
INGOT_INLINE Floats negate_int(Floats x) { return bits_as<Floats>(Ints(0) - bits_as<Ints>(x)); }
INGOT_INLINE Floats absolute_int(Floats x) { return bits_as<Floats>(xsimd::abs(bits_as<Ints>(x))); }
INGOT_INLINE Floats int_to_float(Floats x) { return xsimd::to_float(bits_as<Ints>(x)); }

// These are too long to repeat for each vector.
[[gnu::noinline]] Floats sine(Floats x) { return xsimd::sin(x); }
[[gnu::noinline]] Floats cosine(Floats x) { return xsimd::cos(x); }

template <typename Lanes>
INGOT_INLINE Floats is_not_zero(Floats x) {
  return combine<Fn::NotEqual, Lanes>(x, Floats(0.0F));
}

template <typename T>
INGOT_INLINE Floats float_to_int(Floats x) {
  return bits_as<Floats>(saturate<T>(x));
}

template <typename T>
INGOT_INLINE Floats wrap(Floats x) {
  constexpr int kBits = 8 * sizeof(T);
  const Ints whole = bits_as<Ints>(x);
  return bits_as<Floats>(T(-1) < 0 ? (whole << (32 - kBits)) >> (32 - kBits)
                                   : whole & Ints((1 << kBits) - 1));
}

template <Fn kFn, typename Lanes, Operand kOther, bool kReversed>
struct Binary {
  INGOT_INLINE static void run(const Place& place, Chunk& x) {
    const Source<kOther> other(place, 0, x);
    update(x, [&](int i) INGOT_INLINE_LAMBDA {
      return kReversed ? combine<kFn, Lanes>(other[i], x[i]) : combine<kFn, Lanes>(x[i], other[i]);
    });
  }
};

// Against a scalar that is not NaN, a minimum or maximum is one instruction.
template <Fn kFn>
struct Bound {
  INGOT_INLINE static bool is_rare(const Place& place, const Chunk& /*x*/) {
    return __builtin_isnan(*place.operand(0));
  }
  INGOT_INLINE static void run(const Place& place, Chunk& x) {
    const Floats bound(*place.operand(0));
    update(x, [&](int i) INGOT_INLINE_LAMBDA {
      return kFn == Fn::Max ? max_of_bound(bound, x[i]) : min_of_bound(bound, x[i]);
    });
  }
  INGOT_INLINE static void run_rare(const Place& place, Chunk& x) {
    update(x, [&](int) INGOT_INLINE_LAMBDA { return Floats(*place.operand(0)); });
  }
};

template <MultiplyAdd kForm, Operand kA, Operand kB, Operand kC>
struct FusedMultiplyAdd {
  INGOT_INLINE static void run(const Place& place, Chunk& x) {
    const Source<kA> a(place, 0, x);
    const Source<kB> b(place, 1, x);
    const Source<kC> c(place, 2, x);
    update(x, [&](int i) INGOT_INLINE_LAMBDA {
      if constexpr (kForm == MultiplyAdd::Subtract) return xsimd::fms(a[i], b[i], c[i]);
      if constexpr (kForm == MultiplyAdd::Negate) return xsimd::fnma(a[i], b[i], c[i]);
      return xsimd::fma(a[i], b[i], c[i]);
    });
  }
};

template <Operand kTrue, Operand kFalse>
struct Select {
  INGOT_INLINE static void run(const Place& place, Chunk& x) {
    const Source<kTrue> where_true(place, 0, x);
    const Source<kFalse> elsewhere(place, 1, x);
    update(x, [&](int i) INGOT_INLINE_LAMBDA {
      return xsimd::select(bits_as<Ints>(x[i]) == Ints(0), bits_as<Ints>(elsewhere[i]),
                           bits_as<Ints>(where_true[i]));
    });
  }
};

// Calls `make` with an operand's kind as a constant.
template <typename Make>
StepCode with_kind(Operand kind, Make make) {
  if (kind == Operand::Vector) return make(std::integral_constant<Operand, Operand::Vector>());
  if (kind == Operand::Scalar) return make(std::integral_constant<Operand, Operand::Scalar>());
  return make(std::integral_constant<Operand, Operand::Self>());
}

template <Fn kFn, typename Lanes>
StepCode binary_for(Operand other, bool reversed) {
  constexpr bool kOrdered = kFn == Fn::Sub || kFn == Fn::Div || kFn == Fn::Less || kFn == Fn::LessEqual;
  constexpr bool kBounds = (kFn == Fn::Min || kFn == Fn::Max) && std::is_same_v<Lanes, Floats>;
  return with_kind(other, [&](auto kind) {
    if constexpr (kBounds && kind == Operand::Scalar) {
      return code_of<Bound<kFn>>();
    } else {
      return reversed ? code_of<Binary<kFn, Lanes, kind, kOrdered && kind != Operand::Self>>()
                      : code_of<Binary<kFn, Lanes, kind, false>>();
    }
  });
}

template <typename Lanes>
StepCode shared_binary(Fn fn, Operand other, bool reversed) {
  switch (fn) {
    case Fn::Add: return binary_for<Fn::Add, Lanes>(other, reversed);
    case Fn::Sub: return binary_for<Fn::Sub, Lanes>(other, reversed);
    case Fn::Mul: return binary_for<Fn::Mul, Lanes>(other, reversed);
    case Fn::Min: return binary_for<Fn::Min, Lanes>(other, reversed);
    case Fn::Max: return binary_for<Fn::Max, Lanes>(other, reversed);
    case Fn::Equal: return binary_for<Fn::Equal, Lanes>(other, reversed);
    case Fn::NotEqual: return binary_for<Fn::NotEqual, Lanes>(other, reversed);
    case Fn::Less: return binary_for<Fn::Less, Lanes>(other, reversed);
    case Fn::LessEqual: return binary_for<Fn::LessEqual, Lanes>(other, reversed);
    default: return nullptr;
  }
}

template <MultiplyAdd kForm>
StepCode multiply_add_for(Operand a, Operand b, Operand c) {
  return with_kind(b, [&](auto b_kind) {
    return with_kind(a == Operand::Self ? c : a, [&](auto kind) -> StepCode {
      if constexpr (kind == Operand::Self) {
        return nullptr;
      } else if (a == Operand::Self) {
        return code_of<FusedMultiplyAdd<kForm, Operand::Self, b_kind, kind>>();
      } else {
        return code_of<FusedMultiplyAdd<kForm, kind, b_kind, Operand::Self>>();
      }
    });
  });
}

}  // namespace

StepCode cast_step(DType::Kind lanes, DType::Kind to) {
  const bool from_float = lanes == DType::Float32;
  const auto either = [&](StepCode of_float, StepCode of_int) { return from_float ? of_float : of_int; };
  switch (to) {
    case DType::Bool: return either(code_of<Each<is_not_zero<Floats>>>(), code_of<Each<is_not_zero<Ints>>>());
    case DType::Int8: return either(code_of<Each<float_to_int<int8_t>>>(), code_of<Each<wrap<int8_t>>>());
    case DType::UInt8: return either(code_of<Each<float_to_int<uint8_t>>>(), code_of<Each<wrap<uint8_t>>>());
    case DType::Int16: return either(code_of<Each<float_to_int<int16_t>>>(), code_of<Each<wrap<int16_t>>>());
    case DType::UInt16: return either(code_of<Each<float_to_int<uint16_t>>>(), code_of<Each<wrap<uint16_t>>>());
    case DType::Int32: return either(code_of<Each<float_to_int<int32_t>>>(), nullptr);
    case DType::Float16: return either(code_of<Each<round_to_float16>>(), nullptr);
    case DType::BFloat16: return either(code_of<Each<round_to_bfloat16>>(), nullptr);
    case DType::Float32: return lanes == DType::Int32 ? code_of<Each<int_to_float>>() : nullptr;
    default: return nullptr;
  }
}

StepCode unary_step(Fn fn, DType::Kind lanes) {
  if (lanes != DType::Float32) {
    if (fn == Fn::Neg) return code_of<Each<negate_int>>();
    return fn == Fn::Abs && lanes == DType::Int32 ? code_of<Each<absolute_int>>() : nullptr;
  }
  switch (fn) {
    case Fn::Neg: return code_of<Each<negate>>();
    case Fn::Abs: return code_of<Each<absolute>>();
    case Fn::RoundEven: return code_of<Each<round_to_whole<0>>>();
    case Fn::Floor: return code_of<Each<round_to_whole<1>>>();
    case Fn::Ceil: return code_of<Each<round_to_whole<2>>>();
    case Fn::Trunc: return code_of<Each<round_to_whole<3>>>();
    case Fn::RoundAway: return code_of<Each<round_away>>();
    case Fn::Sqrt: return code_of<Each<square_root>>();
    case Fn::Exp: return code_of<Each<exponential>>();
    case Fn::Log: return code_of<Logarithm>();
    case Fn::Sin: return code_of<Each<sine>>();
    case Fn::Cos: return code_of<Each<cosine>>();
    case Fn::Tanh: return code_of<Each<hyperbolic_tangent>>();
    case Fn::Erf: return code_of<Each<error_function>>();
    default: return nullptr;
  }
}

StepCode binary_step(Fn fn, DType::Kind lanes, Operand other, bool reversed) {
  if (lanes == DType::Float32) {
    if (fn == Fn::Div) return binary_for<Fn::Div, Floats>(other, reversed);
    return shared_binary<Floats>(fn, other, reversed);
  }
  if (fn == Fn::And) return binary_for<Fn::And, Ints>(other, reversed);
  if (fn == Fn::Or) return binary_for<Fn::Or, Ints>(other, reversed);
  if (fn == Fn::Xor) return binary_for<Fn::Xor, Ints>(other, reversed);
  const bool needs_order = fn == Fn::Min || fn == Fn::Max || fn == Fn::Less || fn == Fn::LessEqual;
  return lanes == DType::UInt32 && needs_order ? nullptr : shared_binary<Ints>(fn, other, reversed);
}

StepCode multiply_add_step(MultiplyAdd form, Operand a, Operand b, Operand c) {
  if (form == MultiplyAdd::Subtract) return multiply_add_for<MultiplyAdd::Subtract>(a, b, c);
  if (form == MultiplyAdd::Negate) return multiply_add_for<MultiplyAdd::Negate>(a, b, c);
  return multiply_add_for<MultiplyAdd::Plain>(a, b, c);
}

StepCode select_step(Operand where_true, Operand elsewhere) {
  return with_kind(where_true, [&](auto first) {
    return with_kind(elsewhere, [&](auto second) { return code_of<Select<first, second>>(); });
  });
}

}  // namespace ingot::cpu::INGOT_ISA
