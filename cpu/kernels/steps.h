#pragma once

#include "cpu/kernels/machine.h"

// The bodies of the steps.
namespace ingot::cpu::INGOT_ISA {

template <int kCount, int kWanted = kPlain>
struct Takes {
  static_assert(kCount <= Step::kMostOperands);
  static constexpr int kOperands = kCount;
  static constexpr int kForms = kWanted;
};

template <typename Lanes>
inline constexpr bool kIsFloat = std::is_same_v<Lanes, Floats>;

template <typename T>
struct LoadVector : Takes<1, kIsSource> {
  INGOT_INLINE static void run(const Place& place, Chunk& x) {
    const T* address = place.operand<T>(0);
    update(x, [&](int i) INGOT_INLINE_LAMBDA { return load_lanes(address + i * kLanes); });
  }
};

/// One channel of interleaved pixels. Each lane takes the word that holds its byte, and shifts.
template <int kStride>
struct LoadEveryByte : Takes<1, kIsSource> {
  INGOT_INLINE static void run(const Place& place, Chunk& x) {
    using Words [[gnu::vector_size(sizeof(Floats))]] = uint32_t;
    const uint8_t* address = place.operand<uint8_t>(0);
    update(x, [&](int i) INGOT_INLINE_LAMBDA {
      Words words;
      std::memcpy(&words, address + i * kLanes * kStride, sizeof words);
      return [&]<int... kLane>(std::integer_sequence<int, kLane...>) INGOT_INLINE_LAMBDA {
        const Words bytes = __builtin_shufflevector(words, words, (kLane * kStride / 4)...) >>
                            Words{(kLane * kStride % 4 * 8)...};
        return Floats(reinterpret_cast<Register>(bytes & 0xff));
      }
      (std::make_integer_sequence<int, kLanes>());
    });
  }
};

template <typename T>
struct LoadScalar : Takes<1> {
  INGOT_INLINE static void run(const Place& place, Chunk& x) {
    alignas(sizeof(Floats)) unsigned char first[sizeof(Floats)] = {};
    std::memcpy(first, place.operand(0), sizeof(T));
    const Floats value(load_lanes(reinterpret_cast<const T*>(first)).data[0]);
    update(x, [&](int) INGOT_INLINE_LAMBDA { return value; });
  }
};

template <typename T>
struct Store : Takes<1, kMayLoad | kIsSink> {
  INGOT_INLINE static void write(void* address, const Chunk& x) {
    if constexpr (sizeof(T) == 4) {
      store_lanes(static_cast<float*>(address), x);
    } else if constexpr (std::is_same_v<T, float16>) {
      unroll<kChunkVectors>([&](int i) INGOT_INLINE_LAMBDA {
        store_float16(static_cast<uint16_t*>(address) + i * kLanes, x[i]);
      });
    } else {
      constexpr bool kBrain = std::is_same_v<T, bfloat16>;
      const auto whole = [&](int i) INGOT_INLINE_LAMBDA {
        return kBrain ? bits_as<Ints>(round_to_bfloat16(x[i])) >> 16 : bits_as<Ints>(x[i]);
      };
      auto* data = static_cast<std::conditional_t<kBrain, int16_t, T>*>(address);
      store_narrowed(data, whole(0), whole(1), whole(2), whole(3));
      store_narrowed(data + 4 * kLanes, whole(4), whole(5), whole(6), whole(7));
    }
  }
  INGOT_INLINE static bool is_rare(const Place& place, const Chunk& /*x*/) {
    return place.remaining < kChunk;
  }
  INGOT_INLINE static void run(const Place& place, Chunk& x) { write(place.operand(0), x); }
  INGOT_INLINE static void run_rare(const Place& place, Chunk& x) {
    Chunk whole;
    write(whole, x);
    copy_bytes(place.operand(0), whole, place.remaining * sizeof(T));
  }
};

struct Spill : Takes<1> {
  INGOT_INLINE static void run(const Place& place, Chunk& x) { store_lanes(place.operand(0), x); }
};

struct CallFunction : Takes<4> {
  INGOT_INLINE static void run(const Place& place, Chunk& x) {
    const void* operands[] = {place.operand(0), place.operand(1), place.operand(2)};
    leave_wide_registers();
    place.step->function(place.remaining, operands, place.operand(3));
    update(x, [](int) INGOT_INLINE_LAMBDA { return Floats(0.0F); });
  }
};

template <Floats (*kFunction)(Floats), Forms kWanted = kPlain>
struct Each : Takes<0, kWanted> {
  INGOT_INLINE static void run(const Place& /*place*/, Chunk& x) {
    update(x, [&](int i) INGOT_INLINE_LAMBDA { return kFunction(x[i]); });
  }
};

/// Half a chunk at a time is as many as there are registers for.
using Half = Several<kChunkVectors / 2>;

template <void (*kFunction)(Half&), Forms kWanted>
struct ByHalves : Takes<0, kWanted> {
  INGOT_INLINE static void run_half(Floats* vectors) {
    Half half;
    half.set([&](int i) INGOT_INLINE_LAMBDA { return vectors[i]; });
    kFunction(half);
    unroll<kChunkVectors / 2>([&](int i) INGOT_INLINE_LAMBDA { vectors[i] = half.at[i]; });
  }
  INGOT_INLINE static void run(const Place& /*place*/, Chunk& x) {
    run_half(x);
    run_half(x + kChunkVectors / 2);
  }
  // A short row needs only the first half.
  INGOT_INLINE static bool is_rare(const Place& place, const Chunk& /*x*/) requires(!kIsCompact) {
    return place.remaining <= kChunk / 2;
  }
  INGOT_INLINE static void run_rare(const Place& place, Chunk& x) {
    run_half(x);
    if (place.remaining > kChunk / 2) run_half(x + kChunkVectors / 2);
  }
};

using Exponential = ByHalves<exponentials, kAllForms>;

using RoundEven = Each<round_to_whole<0>>;
using IntToFloat = Each<int_to_float, kAllForms>;

struct IntegerRange {
  Ints lowest;
  Ints highest;
};

/// Over a chunk's vectors, as integers, lane by lane.
INGOT_INLINE IntegerRange integer_range(const Chunk& x) {
  IntegerRange range{bits_as<Ints>(x[0]), bits_as<Ints>(x[0])};
  unroll<kChunkVectors - 1>([&](int i) INGOT_INLINE_LAMBDA {
    range.lowest = xsimd::min(range.lowest, bits_as<Ints>(x[i + 1]));
    range.highest = xsimd::max(range.highest, bits_as<Ints>(x[i + 1]));
  });
  return range;
}

struct Logarithm : Takes<0> {
  // As integers, the positive normal floats are one range.
  INGOT_INLINE static bool is_rare(const Place& /*place*/, const Chunk& x) {
    const auto [lowest, highest] = integer_range(x);
    return xsimd::any((lowest < Ints(0x00800000)) | (highest > Ints(0x7f7fffff)));
  }
  INGOT_INLINE static void run(const Place& /*place*/, Chunk& x) {
    update(x, [&](int i) INGOT_INLINE_LAMBDA { return normal_logarithm(x[i], Floats(-0.0F)); });
  }
  INGOT_INLINE static void run_rare(const Place& /*place*/, Chunk& x) {
    update(x, [&](int i) INGOT_INLINE_LAMBDA { return any_logarithm(x[i]); });
  }
};

/// A cast that is only stored can leave the saturating to the store, unless some float is a NaN or
/// too large for 32 bits: x86 turns those into the lowest integer.
template <typename T>
struct CastForStore : Takes<0, kMayLoad> {
  INGOT_INLINE static void run(const Place& place, Chunk& x) {
    Chunk whole;
    update(whole, [&](int i) INGOT_INLINE_LAMBDA { return xsimd::to_int(x[i]); });
    if (xsimd::any(integer_range(whole).lowest == Ints(INT32_MIN))) [[unlikely]] {
      return Each<float_to_int<T>>::run(place, x);
    }
    update(x, [&](int i) INGOT_INLINE_LAMBDA { return whole[i]; });
  }
};

/// 1 or 0 in each lane.
template <typename Lanes>
INGOT_INLINE Floats truth(typename Lanes::batch_bool_type condition) {
  return bits_as<Floats>(
      xsimd::select(condition, bits_as<Lanes>(Ints(1)), bits_as<Lanes>(Ints(0))));
}

/// The two-operand functions that lanes of this type have.
template <Fn kFn, typename Lanes>
INGOT_INLINE Floats combine(Floats left, Floats right) {
  const auto a = bits_as<Lanes>(left);
  const auto b = bits_as<Lanes>(right);
  // Where xsimd falls back on scalar code, only unsigned integers may overflow.
  using Wrapping = std::conditional_t<kIsFloat<Lanes>, Floats, xsimd::batch<uint32_t, Arch>>;
  if constexpr (kFn == Fn::Add) return bits_as<Floats>(bits_as<Wrapping>(a) + bits_as<Wrapping>(b));
  if constexpr (kFn == Fn::Sub) return bits_as<Floats>(bits_as<Wrapping>(a) - bits_as<Wrapping>(b));
  if constexpr (kFn == Fn::Mul) return bits_as<Floats>(bits_as<Wrapping>(a) * bits_as<Wrapping>(b));
  if constexpr (kFn == Fn::Div) return left / right;
  if constexpr (kFn == Fn::Min)
    return kIsFloat<Lanes> ? minimum(left, right) : bits_as<Floats>(xsimd::min(a, b));
  if constexpr (kFn == Fn::Max)
    return kIsFloat<Lanes> ? maximum(left, right) : bits_as<Floats>(xsimd::max(a, b));
  if constexpr (kFn == Fn::Equal) return truth<Lanes>(a == b);
  if constexpr (kFn == Fn::NotEqual) return truth<Lanes>(~(a == b));
  if constexpr (kFn == Fn::Less) return truth<Lanes>(a < b);
  if constexpr (kFn == Fn::LessEqual) return truth<Lanes>(a <= b);
  if constexpr (kFn == Fn::And) return left & right;
  if constexpr (kFn == Fn::Or) return left | right;
  if constexpr (kFn == Fn::Xor) return left ^ right;
}

template <Fn kFn, Operand kOther, bool kReversed = false, typename Lanes = Floats>
struct Binary : Takes<1, kIsFloat<Lanes> ? kAllForms : kPlain> {
  INGOT_INLINE static void run(const Place& place, Chunk& x) {
    const Source<kOther> other(place, 0, x);
    if constexpr (kIsFloat<Lanes> && kOther == Operand::Scalar &&
                  (kFn == Fn::Min || kFn == Fn::Max)) {
      // Against a scalar that is not NaN, each is one instruction.
      if (__builtin_isnan(place.scalar(0))) [[unlikely]] {
        update(x, [&](int) INGOT_INLINE_LAMBDA { return other[0]; });
      }
      update(x, [&](int i) INGOT_INLINE_LAMBDA {
        return kFn == Fn::Max ? max_of_bound(other[i], x[i]) : min_of_bound(other[i], x[i]);
      });
    } else {
      update(x, [&](int i) INGOT_INLINE_LAMBDA {
        return kReversed ? combine<kFn, Lanes>(other[i], x[i])
                         : combine<kFn, Lanes>(x[i], other[i]);
      });
    }
  }
};

template <Fn kFn, Fn kInner>
struct Nested : Takes<2, kMayStore> {
  INGOT_INLINE static void run(const Place& place, Chunk& x) {
    Chunk right;
    LoadVector<float>::run(place, right);
    Binary<kInner, Operand::Scalar>::run(place.after(1), right);
    update(x, [&](int i) INGOT_INLINE_LAMBDA { return combine<kFn, Floats>(x[i], right[i]); });
  }
};

/// Either `a` or `c` is the accumulator, so the step has two operands: `b` and the other.
template <MultiplyAdd kForm, Operand kA, Operand kB, Operand kC>
struct FusedMultiplyAdd
    : Takes<2, kForm == MultiplyAdd::Plain || !kIsCompact ? kAllForms : kPlain> {
  INGOT_INLINE static void run(const Place& place, Chunk& x) {
    const Source<kA> a(place, 1, x);
    const Source<kB> b(place, 0, x);
    const Source<kC> c(place, 1, x);
    update(x, [&](int i) INGOT_INLINE_LAMBDA {
      // The compiler folds these signs into the instruction.
      return multiply_add(kForm == MultiplyAdd::Negate ? Floats(-a[i].data) : a[i], b[i],
                          kForm == MultiplyAdd::Subtract ? Floats(-c[i].data) : c[i]);
    });
  }
};

struct ShiftRight : Takes<1> {
  INGOT_INLINE static void run(const Place& place, Chunk& x) {
    const int32_t count = *place.operand<int32_t>(0);
    update(x, [&](int i) INGOT_INLINE_LAMBDA { return bits_as<Ints>(x[i]) >> count; });
  }
};

template <Operand kOther>
struct Matches : Takes<1, kMayLoad> {
  INGOT_INLINE static void run(const Place& place, Chunk& x) {
    const Source<kOther> other(place, 0, x);
    update(x, [&](int i) INGOT_INLINE_LAMBDA {
      return truth<Floats>((x[i] == other[i]) | ~(x[i] == x[i]));
    });
  }
};

template <Operand kTrue, Operand kFalse>
struct Select : Takes<2> {
  INGOT_INLINE static void run(const Place& place, Chunk& x) {
    const Source<kTrue> where_true(place, 0, x);
    const Source<kFalse> elsewhere(place, 1, x);
    update(x, [&](int i) INGOT_INLINE_LAMBDA {
      return xsimd::select(bits_as<Ints>(x[i]) == Ints(0), bits_as<Ints>(elsewhere[i]),
                           bits_as<Ints>(where_true[i]));
    });
  }
};

template <Fn kFn, typename Lanes>
INGOT_INLINE Lanes identity() {
  if constexpr (kFn == Fn::Add || kFn == Fn::Mul) return Lanes(kFn == Fn::Add ? 0 : 1);
  if constexpr (kIsFloat<Lanes>) {
    return Floats(kFn == Fn::Min ? kInfinity : -kInfinity);
  } else {
    return Ints(kFn == Fn::Min ? INT32_MAX : INT32_MIN);
  }
}

template <Fn kFn, bool kAcrossLanes, typename Lanes = Floats>
struct Fold : Takes<1, kMayLoad | kIsSink> {
  INGOT_INLINE static Floats fold(Floats a, Floats b) { return combine<kFn, Lanes>(a, b); }
  INGOT_INLINE static void run(const Place& place, const Chunk& x) {
    float* totals = place.operand(0);
    if constexpr (kAcrossLanes) {
      const Floats all =
          fold(fold(fold(x[0], x[1]), fold(x[2], x[3])), fold(fold(x[4], x[5]), fold(x[6], x[7])));
      fold(all, load(totals)).store_unaligned(totals);
    } else {
      unroll<kChunkVectors>([&](int i) INGOT_INLINE_LAMBDA {
        fold(x[i], load(totals + i * kLanes)).store_unaligned(totals + i * kLanes);
      });
    }
  }
  INGOT_INLINE static bool is_rare(const Place& place, const Chunk& /*x*/) {
    return place.remaining < kChunk;
  }
  INGOT_INLINE static void run_rare(const Place& place, const Chunk& x) {
    Chunk inside;
    update(inside, [&](int i) INGOT_INLINE_LAMBDA {
      const Ints left(static_cast<int32_t>(place.remaining) - i * kLanes);
      return xsimd::select(lane_numbers() < left, bits_as<Ints>(x[i]),
                           bits_as<Ints>(identity<kFn, Lanes>()));
    });
    run(place, inside);
  }
};

}  // namespace ingot::cpu::INGOT_ISA
