#pragma once

#include "cpu/kernels/math.h"

// How steps run. Each is a function that takes the accumulator in the eight vector registers that
// both x86-64 and arm64 pass arguments in, and ends by jumping to the next. So a value stays in
// registers from step to step, with no generated code.
namespace ingot::cpu::INGOT_ISA {

inline constexpr int kChunk = kChunkVectors * kLanes;

using Register = Floats::register_type;
using Chunk = Floats[kChunkVectors];
using StepFunction = void (*)(const Step*, const Cursor*, int64_t, int64_t, Register, Register,
                              Register, Register, Register, Register, Register, Register);

INGOT_INLINE const Cursor& cursor_at(const Cursor* cursors, uint16_t offset) {
  return *reinterpret_cast<const Cursor*>(reinterpret_cast<const char*>(cursors) + offset);
}

/// The chunk that a step is at.
struct Place {
  const Step* step;
  const Cursor* cursors;
  int64_t column;
  /// The lanes that are inside the row. Loads may read past those, and stores may not.
  int64_t remaining;
  /// Where this body's operands start among the step's.
  int first_operand;

  template <typename T = float>
  INGOT_INLINE T* at(uint16_t offset) const {
    const Cursor& found = cursor_at(cursors, offset);
    return reinterpret_cast<T*>(found.base + column * found.column_step);
  }
  template <typename T = float>
  INGOT_INLINE T* operand(int index) const {
    return at<T>(step->operands[first_operand + index]);
  }
  INGOT_INLINE Place after(int operands) const {
    return {step, cursors, column, remaining, first_operand + operands};
  }
  INGOT_INLINE float scalar(int index) const {
    float value = 0;
    std::memcpy(&value, operand(index), sizeof value);
    return value;
  }
};

/// Replaces each vector of the accumulator by `function(index)`.
template <typename Function>
INGOT_INLINE void update(Chunk& x, Function function) {
  unroll<kChunkVectors>([&](int i) INGOT_INLINE_LAMBDA { x[i] = bits_as<Floats>(function(i)); });
}

INGOT_INLINE void store_lanes(float* address, const Chunk& x) {
  unroll<kChunkVectors>([&](int i)
                            INGOT_INLINE_LAMBDA { x[i].store_unaligned(address + i * kLanes); });
}

/// Stores to a tensor, and asks for the lines that later chunks will go to.
INGOT_INLINE void store_result(float* address, const Chunk& x) {
  constexpr int kAhead = 256;
  constexpr int kLine = 16;
  unroll<kChunk / kLine>([&](int line) INGOT_INLINE_LAMBDA {
    __builtin_prefetch(address + kAhead + line * kLine, 1);
  });
  store_lanes(address, x);
}

// A body has `run(place, x)` and `kOperands`. One that `is_rare` at some places has `run_rare` for
// them, in a function of its own, so that the usual one needs no stack frame.
template <typename Body>
concept HasRareCase = requires(const Place& place, Chunk& x) {
  Body::is_rare(place, x);
};

INGOT_INLINE void load_accumulator(const Place& place, Chunk& x) {
  const float* address = place.at(place.step->loads_from);
  update(x, [&](int i) INGOT_INLINE_LAMBDA { return load(address + i * kLanes); });
}

/// Which forms of a body are worth their size, and whether it reads or writes memory by itself.
enum Forms : uint8_t {
  kPlain = 0,
  kMayLoad = 1,
  kMayStore = 2,
  kAllForms = 3,
  kIsSource = 4,
  kIsSink = 8
};

/// In a compact set, a body's fullest form serves for all, and asks the step what to leave out.
template <typename Body, Forms kPart>
constexpr bool compiles_with(bool is_wanted) {
  return kIsCompact ? (Body::kForms & kPart) != 0 : is_wanted;
}

template <typename Body, bool kLoads, bool kStores, bool kRare = false>
[[gnu::noinline]] void run_step(const Step* step, const Cursor* cursors, int64_t column,
                                int64_t remaining, Register r0, Register r1, Register r2,
                                Register r3, Register r4, Register r5, Register r6, Register r7) {
  Chunk x = {r0, r1, r2, r3, r4, r5, r6, r7};
  const Place place{step, cursors, column, remaining, 0};
  const auto jump_to = [&](StepFunction code, const Step* to) INGOT_INLINE_LAMBDA {
    code(to, cursors, column, remaining, x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7]);
  };
  if (kLoads && (!kIsCompact || step->loads)) load_accumulator(place, x);
  if constexpr (kRare && kLoads) {
    return jump_to(run_step<Body, false, kStores, true>, step);
  } else if constexpr (kRare) {
    Body::run_rare(place, x);
  } else {
    if constexpr (HasRareCase<Body>) {
      if (Body::is_rare(place, x)) [[unlikely]] {
        // Loading again frees the registers of the usual case sooner.
        constexpr bool kLoadsAgain = kLoads && !kIsCompact;
        if constexpr (kLoadsAgain) update(x, [](int) INGOT_INLINE_LAMBDA { return Floats(0.0F); });
        return jump_to(run_step<Body, kLoadsAgain, kStores, true>, step);
      }
    }
    Body::run(place, x);
  }
  const bool stores = kStores && (!kIsCompact || step->stores);
  if (step->is_last) {
    if (stores) store_result(place.at(step->stores_to), x);
    return;
  }
  if (stores) store_lanes(place.at(step->stores_to), x);
  jump_to(reinterpret_cast<StepFunction>(step[1].code), step + 1);
}

// With the cursors copied to fixed places, the compiler can keep them in registers.
template <typename Body, bool kLoads, bool kStores>
void sweep(const Step& step, const Cursor* cursors, int64_t count, int64_t stride) {
  constexpr uint16_t kSize = sizeof(Cursor);
  constexpr Step kFixed{nullptr,   {0, kSize, 2 * kSize, 3 * kSize, 4 * kSize},
                        5 * kSize, 6 * kSize,
                        true,      kLoads,
                        kStores,   nullptr,
                        nullptr};
  Cursor own[Step::kMostOperands + 2];
  unroll<Step::kMostOperands>(
      [&](int i) INGOT_INLINE_LAMBDA { own[i] = cursor_at(cursors, step.operands[i]); });
  own[kFixed.loads_from / kSize] = cursor_at(cursors, step.loads_from);
  own[kFixed.stores_to / kSize] = cursor_at(cursors, step.stores_to);
  for (int64_t column = 0; count > 0; --count, column += stride) {
    const Place place{&kFixed, own, column, kChunk, 0};
    const Floats zero(0.0F);
    Chunk x = {zero, zero, zero, zero, zero, zero, zero, zero};
    if constexpr (kLoads) load_accumulator(place, x);
    if constexpr (HasRareCase<Body>) {
      if (Body::is_rare(place, x)) [[unlikely]] {
        run_step<Body, kLoads, compiles_with<Body, kMayStore>(kStores), true>(
            &step, cursors, column, kChunk, zero, zero, zero, zero, zero, zero, zero, zero);
        continue;
      }
    }
    Body::run(place, x);
    if constexpr (kStores) store_result(place.at(kFixed.stores_to), x);
  }
  leave_wide_registers();
}

template <typename Body, bool kLoads, bool kStores>
INGOT_INLINE void add_form(StepForms& forms) {
  constexpr int kForms = Body::kForms;
  if constexpr ((!kLoads || (kForms & kMayLoad) != 0) && (!kStores || (kForms & kMayStore) != 0)) {
    const StepFunction code = run_step<Body, compiles_with<Body, kMayLoad>(kLoads),
                                       compiles_with<Body, kMayStore>(kStores)>;
    forms.code[kLoads][kStores] = reinterpret_cast<StepCode>(code);
    if constexpr ((kLoads || (kForms & kIsSource) != 0) && (kStores || (kForms & kIsSink) != 0)) {
      forms.sweeps[kLoads][kStores] = sweep<Body, kLoads, kStores>;
    }
  }
}

template <typename Body>
void add_forms(StepForms& forms) {
  unroll<4>([&](auto index) INGOT_INLINE_LAMBDA { add_form<Body, index / 2, index % 2>(forms); });
}

template <typename Body>
INGOT_INLINE Opcode opcode() {
  return add_forms<Body>;
}

/// A step's operand, vector by vector.
template <Operand kKind>
class Source {
 public:
  INGOT_INLINE Source(const Place& place, int index, const Chunk& self) : self_(self) {
    if constexpr (kKind == Operand::Vector) address_ = place.operand(index);
    if constexpr (kKind == Operand::Scalar) scalar_ = Floats(place.scalar(index));
  }

  INGOT_INLINE Floats operator[](int index) const {
    if constexpr (kKind == Operand::Vector) return load(address_ + index * kLanes);
    return kKind == Operand::Scalar ? scalar_ : self_[index];
  }

 private:
  const Chunk& self_;
  const float* address_ = nullptr;
  Floats scalar_ = Floats(0.0F);
};

// The parts of the step table that have files of their own.
Opcode cast_step(DType::Kind lanes, DType::Kind to);
Opcode unary_step(Fn fn, DType::Kind lanes);
Opcode binary_step(Fn fn, DType::Kind lanes, Operand other, bool reversed);
Opcode nested_step(Fn fn, Fn inner);
Opcode multiply_add_step(MultiplyAdd form, Operand a, Operand b, Operand c);
Opcode matches_step(Operand other);
Opcode select_step(Operand where_true, Operand elsewhere);
const OpcodePair* step_pairs();
const OpcodePair* arithmetic_pairs();

}  // namespace ingot::cpu::INGOT_ISA
