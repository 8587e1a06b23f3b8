#include "cpu/kernels/steps.h"

namespace ingot::cpu::INGOT_ISA {
namespace {

// Folds `kCount` vectors, each to as many neighbouring lanes as there is room for in one.
template <Fn kFn, typename Lanes, int kCount>
INGOT_INLINE Floats fold_together(float* vectors) {
  if constexpr (kCount == 1) {
    const Floats x = load(vectors);
    bits_as<Floats>(identity<kFn, Lanes>()).store_unaligned(vectors);
    return x;
  } else {
    const Floats a = fold_together<kFn, Lanes, kCount / 2>(vectors);
    const Floats b = fold_together<kFn, Lanes, kCount / 2>(vectors + kCount / 2 * kLanes);
    return combine<kFn, Lanes>(alternate_lanes<0>(a, b), alternate_lanes<1>(a, b));
  }
}

template <Fn kFn, typename Lanes, int kCount = kLanes>
void fold_vectors_by(float* vectors, int64_t count, float* results) {
  for (; count >= kCount; count -= kCount, vectors += int64_t{kCount} * kLanes, results += kCount) {
    Floats x = fold_together<kFn, Lanes, kCount>(vectors);
    unroll<__builtin_ctz(kLanes / kCount)>([&](int) INGOT_INLINE_LAMBDA {
      x = combine<kFn, Lanes>(alternate_lanes<0>(x, x), alternate_lanes<1>(x, x));
    });
    std::memcpy(results, &x, kCount * sizeof(float));
  }
  if constexpr (kCount > 1) fold_vectors_by<kFn, Lanes, kCount / 2>(vectors, count, results);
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
  return lanes == DType::Float32 ? typed.template operator()<Floats>()
                                 : typed.template operator()<Ints>();
}

Opcode fold_step(Fn fn, DType::Kind lanes, bool across_lanes) {
  if (lanes == DType::UInt32 && (fn == Fn::Min || fn == Fn::Max)) return nullptr;
  return with_reduction(fn, lanes, [&]<Fn kFn, typename Lanes>() {
    return across_lanes ? opcode<Fold<kFn, true, Lanes>>() : opcode<Fold<kFn, false, Lanes>>();
  });
}

void fold_vectors(Fn fn, DType::Kind lanes, std::byte* vectors, int64_t count, std::byte* results) {
  with_reduction(fn, lanes, [&]<Fn kFn, typename Lanes>() {
    fold_vectors_by<kFn, Lanes>(reinterpret_cast<float*>(vectors), count,
                                reinterpret_cast<float*>(results));
  });
}

template <template <typename> typename Body, typename Bool>
Opcode for_dtype(DType::Kind dtype) {
  switch (dtype) {
    case DType::Bool:
      return opcode<Body<Bool>>();
    case DType::Int8:
      return opcode<Body<int8_t>>();
    case DType::UInt8:
      return opcode<Body<uint8_t>>();
    case DType::Int16:
      return opcode<Body<int16_t>>();
    case DType::UInt16:
      return opcode<Body<uint16_t>>();
    case DType::Float16:
      return opcode<Body<float16>>();
    case DType::BFloat16:
      return opcode<Body<bfloat16>>();
    case DType::Int32:
    case DType::UInt32:
    case DType::Float32:
      return opcode<Body<float>>();
    default:
      return nullptr;
  }
}

Opcode load_step(DType::Kind dtype, Operand source) {
  return source == Operand::Scalar ? for_dtype<LoadScalar, bool>(dtype)
                                   : for_dtype<LoadVector, bool>(dtype);
}

// SSE2 cannot shift each lane by its own amount, and is better off with a copy.
Opcode load_every_step(int64_t stride) {
  if (std::is_same_v<Arch, xsimd::sse2>) return nullptr;
  return stride == 3   ? opcode<LoadEveryByte<3>>()
         : stride == 4 ? opcode<LoadEveryByte<4>>()
                       : nullptr;
}

// Where every operand is an array in memory, one call covers all the chunks.
void sweep_by_function(const Step& step, const Cursor* cursors, int64_t count, int64_t stride) {
  bool is_one_run = stride == kChunk;
  for (const uint16_t offset : step.operands)
    is_one_run &= cursors[offset / sizeof(Cursor)].column_step != 0;
  for (int64_t index = 0; index < (is_one_run ? 1 : count); ++index) {
    Chunk unused;
    CallFunction::run({&step, cursors, index * stride, is_one_run ? count * kChunk : kChunk, 0},
                      unused);
  }
}

void add_call_forms(StepForms& forms) {
  add_forms<CallFunction>(forms);
  forms.sweeps[0][0] = sweep_by_function;
}

void run(const Step* whole, const Step* partial, bool overlaps, Cursor* cursors, int moving_cursors,
         int64_t rows, int64_t columns) {
  const auto start = [&](const Step* program, int64_t column,
                         int64_t remaining) INGOT_INLINE_LAMBDA {
    const Floats zero(0.0F);
    reinterpret_cast<StepFunction>(program->code)(program, cursors, column, remaining, zero, zero,
                                                  zero, zero, zero, zero, zero, zero);
  };
  const auto run_whole = [&](int64_t count, int64_t stride) INGOT_INLINE_LAMBDA {
    if (whole->sweep != nullptr) return whole->sweep(*whole, cursors, count, stride);
    for (int64_t index = 0; index < count; ++index) start(whole, index * stride, kChunk);
  };
  const auto each_moving = [&](auto change) INGOT_INLINE_LAMBDA {
#pragma GCC unroll 1
    for (int index = 0; index < moving_cursors; ++index) change(cursors[index]);
  };
  if (columns <= kChunk && rows > 1) {
    // With one chunk in a row, the rows can stand in for the columns, and no cursor has to move.
    const auto swap_steps = [](Cursor& cursor) {
      cursor = {cursor.base, cursor.column_step, cursor.row_step};
    };
    each_moving(swap_steps);
    if (columns == kChunk) run_whole(rows, 1);
    for (int64_t row = 0; row < rows && columns < kChunk; ++row) start(partial, row, columns);
    each_moving(swap_steps);
  } else {
    for (int64_t row = 0; row < rows; ++row) {
      if (row > 0) each_moving([](Cursor& cursor) { cursor.base += cursor.row_step; });
      const int64_t rest = columns % kChunk;
      if (columns >= kChunk) run_whole(columns / kChunk, kChunk);
      if (rest == 0) continue;
      if (overlaps && columns > kChunk) {
        start(whole, columns - kChunk, kChunk);
      } else {
        start(partial, columns - rest, rest);
      }
    }
    if (rows > 1) each_moving([&](Cursor& cursor) { cursor.base -= (rows - 1) * cursor.row_step; });
  }
  leave_wide_registers();
}

}  // namespace

StepTable step_table() {
  return {.load = load_step,
          .load_every = load_every_step,
          .store = for_dtype<Store, uint8_t>,
          .cast = cast_step,
          .unary = unary_step,
          .binary = binary_step,
          .nested = nested_step,
          .multiply_add = multiply_add_step,
          .matches = matches_step,
          .select = select_step,
          .fold = fold_step,
          .spill = opcode<Spill>(),
          .call = add_call_forms,
          .shift_right = opcode<ShiftRight>(),
          .pairs = step_pairs(),
          .arithmetic_pairs = arithmetic_pairs(),
          .run = run,
          .fold_vectors = fold_vectors};
}

}  // namespace ingot::cpu::INGOT_ISA
