#include "cpu/kernels/machine.h"

namespace ingot::cpu::INGOT_ISA {
namespace {

template <typename T>
struct LoadVector {
  INGOT_INLINE static void run(const Place& place, Chunk& x) {
    const T* address = place.operand<T>(0);
    update(x, [&](int i) INGOT_INLINE_LAMBDA { return load_lanes(address + i * kLanes); });
  }
};

template <typename T>
struct LoadScalar {
  INGOT_INLINE static void run(const Place& place, Chunk& x) {
    float value = 0;
    if constexpr (sizeof(T) == 4) {
      std::memcpy(&value, place.operand(0), sizeof value);
    } else {
      alignas(sizeof(Floats)) unsigned char first[sizeof(Floats)] = {};
      std::memcpy(first, place.operand(0), sizeof(T));
      const Floats lanes = load_lanes(reinterpret_cast<const T*>(first));
      std::memcpy(&value, &lanes, sizeof value);
    }
    update(x, [&](int) INGOT_INLINE_LAMBDA { return Floats(value); });
  }
};

template <typename T>
INGOT_INLINE void store_chunk(void* address, const Chunk& x) {
  if constexpr (sizeof(T) == 4 || std::is_same_v<T, float16>) {
    unroll<kChunkVectors>([&](int i) INGOT_INLINE_LAMBDA {
      if constexpr (sizeof(T) == 4) {
        x[i].store_unaligned(static_cast<float*>(address) + i * kLanes);
      } else {
        store_float16(static_cast<uint16_t*>(address) + i * kLanes, x[i]);
      }
    });
  } else {
    constexpr bool kBrain = std::is_same_v<T, bfloat16>;
    using Stored = std::conditional_t<kBrain, int16_t, T>;
    const auto whole = [&](int i) INGOT_INLINE_LAMBDA {
      return kBrain ? bits_as<Ints>(round_to_bfloat16(x[i])) >> 16 : bits_as<Ints>(x[i]);
    };
    auto* data = static_cast<Stored*>(address);
    store_narrowed(data, whole(0), whole(1), whole(2), whole(3));
    store_narrowed(data + 4 * kLanes, whole(4), whole(5), whole(6), whole(7));
  }
}

template <typename T>
struct Store {
  INGOT_INLINE static bool is_rare(const Place& place, const Chunk& /*x*/) {
    return place.remaining < kChunk;
  }
  INGOT_INLINE static void run(const Place& place, Chunk& x) { store_chunk<T>(place.operand(0), x); }
  INGOT_INLINE static void run_rare(const Place& place, Chunk& x) {
    Chunk whole;
    store_chunk<T>(whole, x);
    copy_bytes(place.operand(0), whole, place.remaining * sizeof(T));
  }
};

struct Spill {
  INGOT_INLINE static void run(const Place& place, Chunk& x) { store_chunk<float>(place.operand(0), x); }
};

struct CallFunction {
  INGOT_INLINE static void run(const Place& place, Chunk& x) {
    const void* operands[] = {place.operand(0), place.operand(1), place.operand(2)};
    place.step->function(lesser<int64_t>(place.remaining, kChunk), operands, place.operand(3));
    update(x, [](int) INGOT_INLINE_LAMBDA { return Floats(0.0F); });
  }
};

template <Fn kFn, typename Lanes>
struct FoldEachLane {
  INGOT_INLINE static void run(const Place& place, Chunk& x) {
    float* totals = place.operand(0);
    unroll<kChunkVectors>([&](int i) INGOT_INLINE_LAMBDA {
      combine<kFn, Lanes>(load(totals + i * kLanes), x[i]).store_unaligned(totals + i * kLanes);
    });
  }
};

template <Fn kFn, typename Lanes>
INGOT_INLINE Lanes identity() {
  if constexpr (kFn == Fn::Add || kFn == Fn::Mul) return Lanes(kFn == Fn::Add ? 0 : 1);
  if constexpr (std::is_same_v<Lanes, Floats>) {
    return Floats(kFn == Fn::Min ? kInfinity : -kInfinity);
  } else {
    return Ints(kFn == Fn::Min ? INT32_MAX : INT32_MIN);
  }
}

template <Fn kFn, typename Lanes>
struct FoldAcrossLanes {
  INGOT_INLINE static bool is_rare(const Place& place, const Chunk& /*x*/) {
    return place.remaining < kChunk;
  }
  INGOT_INLINE static void run(const Place& place, const Chunk& x) {
    constexpr auto kFold = combine<kFn, Lanes>;
    float* total = place.operand(0);
    const Floats sum = kFold(kFold(kFold(x[0], x[1]), kFold(x[2], x[3])),
                             kFold(kFold(x[4], x[5]), kFold(x[6], x[7])));
    kFold(load(total), sum).store_unaligned(total);
  }
  INGOT_INLINE static void run_rare(const Place& place, const Chunk& x) {
    static constexpr int32_t kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    Chunk inside;
    update(inside, [&](int i) INGOT_INLINE_LAMBDA {
      const Ints left(static_cast<int32_t>(place.remaining) - i * kLanes);
      return xsimd::select(Ints::load_unaligned(kNumbers) < left, bits_as<Ints>(x[i]),
                           bits_as<Ints>(identity<kFn, Lanes>()));
    });
    run(place, inside);
  }
};

// Each pass folds pairs of neighbouring lanes, and so halves the whole array.
template <Fn kFn, typename Lanes>
void fold_vectors_by(float* lanes, int64_t count) {
  for (int64_t width = kLanes; width > 1; width /= 2) {
    for (int64_t index = 0; index < count * width; index += 2 * kLanes) {
      const Floats a = load(lanes + index);
      const Floats b = load(lanes + index + kLanes);
      combine<kFn, Lanes>(alternate_lanes<0>(a, b), alternate_lanes<1>(a, b))
          .store_unaligned(lanes + index / 2);
    }
  }
}

// Calls `make` with a reduction's function and lanes as template arguments.
template <typename Make>
auto with_reduction(Fn fn, DType::Kind lanes, Make make) {
  const auto typed = [&]<typename Lanes>() {
    if (fn == Fn::Add) return make.template operator()<Fn::Add, Lanes>();
    if (fn == Fn::Mul) return make.template operator()<Fn::Mul, Lanes>();
    if (fn == Fn::Min) return make.template operator()<Fn::Min, Lanes>();
    return make.template operator()<Fn::Max, Lanes>();
  };
  return lanes == DType::Float32 ? typed.template operator()<Floats>() : typed.template operator()<Ints>();
}

StepCode fold_step(Fn fn, DType::Kind lanes, bool across_lanes) {
  if (lanes == DType::UInt32 && (fn == Fn::Min || fn == Fn::Max)) return nullptr;
  return with_reduction(fn, lanes, [&]<Fn kFn, typename Lanes>() {
    return across_lanes ? code_of<FoldAcrossLanes<kFn, Lanes>>() : code_of<FoldEachLane<kFn, Lanes>>();
  });
}

void fold_vectors(Fn fn, DType::Kind lanes, std::byte* vectors, int64_t count) {
  with_reduction(fn, lanes, [&]<Fn kFn, typename Lanes>() {
    fold_vectors_by<kFn, Lanes>(reinterpret_cast<float*>(vectors), count);
  });
}

template <template <typename> typename Body, typename Bool>
StepCode for_dtype(DType::Kind dtype) {
  switch (dtype) {
    case DType::Bool: return code_of<Body<Bool>>();
    case DType::Int8: return code_of<Body<int8_t>>();
    case DType::UInt8: return code_of<Body<uint8_t>>();
    case DType::Int16: return code_of<Body<int16_t>>();
    case DType::UInt16: return code_of<Body<uint16_t>>();
    case DType::Float16: return code_of<Body<float16>>();
    case DType::BFloat16: return code_of<Body<bfloat16>>();
    case DType::Int32:
    case DType::UInt32:
    case DType::Float32: return code_of<Body<float>>();
    default: return nullptr;
  }
}

StepCode load_step(DType::Kind dtype, Operand source) {
  return source == Operand::Scalar ? for_dtype<LoadScalar, bool>(dtype) : for_dtype<LoadVector, bool>(dtype);
}

void end(const Step*, const Cursor*, int64_t, int64_t, int64_t, Register, Register, Register,
         Register, Register, Register, Register, Register) {}

void run(const Step* program, const Cursor* cursors, int64_t rows, int64_t columns) {
  const auto first = reinterpret_cast<StepFunction>(program->code);
  const Floats zero(0.0F);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; column += kChunk) {
      first(program, cursors, row, column, columns - column, zero, zero, zero, zero, zero, zero, zero, zero);
    }
  }
}

}  // namespace

StepTable step_table() {
  return {.load = load_step,
          .store = for_dtype<Store, uint8_t>,
          .cast = cast_step,
          .unary = unary_step,
          .binary = binary_step,
          .multiply_add = multiply_add_step,
          .select = select_step,
          .fold = fold_step,
          .spill = code_of<Spill>(),
          .call = code_of<CallFunction>(),
          .end = reinterpret_cast<StepCode>(end),
          .run = run,
          .fold_vectors = fold_vectors};
}

}  // namespace ingot::cpu::INGOT_ISA
