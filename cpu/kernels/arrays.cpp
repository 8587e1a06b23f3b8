#include <limits>

#include "backend/scalar_loops.h"
#include "cpu/kernels/simd.h"

// The machine's lanes are 32 bits wide, so 64-bit types go through functions on arrays.
namespace ingot::cpu::INGOT_ISA {
namespace {

using Doubles = xsimd::batch<double, Arch>;

// xsimd converts its argument to an integer on the way, so large ones go to the C library.
template <Doubles (*kFunction)(const Doubles&), double (*kPlain)(double)>
void by_vectors(int64_t count, const void* const* operands, void* result) {
  constexpr auto kWidth = static_cast<int64_t>(Doubles::size);
  for (int64_t index = 0; index < count; index += kWidth) {
    const size_t bytes = lesser(count - index, kWidth) * sizeof(double);
    Doubles x(0.0);
    copy_bytes(&x, static_cast<const double*>(operands[0]) + index, bytes);
    constexpr double kLargest = 1 << 20;
    const auto is_small = xsimd::abs(x) < Doubles(kLargest);
    Doubles y = kFunction(xsimd::select(is_small, x, Doubles(0.0)));
    if (!xsimd::all(is_small)) [[unlikely]] {
      for (int lane = 0; lane < kWidth; ++lane) {
        if (!(__builtin_fabs(x.data[lane]) < kLargest)) y.data[lane] = kPlain(x.data[lane]);
      }
    }
    copy_bytes(static_cast<double*>(result) + index, &y, bytes);
  }
  leave_wide_registers();
}

// A double holds the limits of such an integer exactly, so clamping does for `cast_plain`'s
// branches.
template <typename To>
INGOT_INLINE Ints load_clamped(const double* from) {
  using HalfInts [[gnu::vector_size(sizeof(Ints) / 2)]] = int32_t;
  const auto half = [](Doubles x) INGOT_INLINE_LAMBDA {
    x = xsimd::max(xsimd::select(x == x, x, Doubles(0.0)), Doubles(std::numeric_limits<To>::min()));
    return __builtin_convertvector(xsimd::min(x, Doubles(std::numeric_limits<To>::max())).data,
                                   HalfInts);
  };
  const HalfInts low = half(Doubles::load_unaligned(from));
  const HalfInts high = half(Doubles::load_unaligned(from + Doubles::size));
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) INGOT_INLINE_LAMBDA {
    return reinterpret_cast<Ints::register_type>(__builtin_shufflevector(low, high, kLane...));
  }
  (std::make_integer_sequence<int, kLanes>());
}

template <typename To>
void cast_doubles(int64_t count, const void* const* operands, void* result) {
  constexpr int64_t kRun = int64_t{4} * kLanes;
  const auto* from = static_cast<const double*>(operands[0]);
  auto* to = static_cast<To*>(result);
  for (; count >= kRun; count -= kRun, from += kRun, to += kRun) {
    Ints parts[4];
    unroll<4>([&](int i) INGOT_INLINE_LAMBDA { parts[i] = load_clamped<To>(from + i * kLanes); });
    if constexpr (sizeof(To) == 4) {
      unroll<4>([&](int i) INGOT_INLINE_LAMBDA { parts[i].store_unaligned(to + i * kLanes); });
    } else {
      store_narrowed(to, parts[0], parts[1], parts[2], parts[3]);
    }
  }
  const void* rest = from;
  cast_array<double, To>(count, &rest, to);
}

// The portable build has the same loops for the narrowest set already.
ArrayFunction widened(Fn fn, DType::Kind operand, DType::Kind result) {
  if constexpr (INGOT_VECTOR_BITS > 128) {
    const auto casts = [&](DType::Kind from, DType::Kind to) {
      return operand == from && result == to;
    };
    if (fn != Fn::Cast) {
      if (operand == DType::Float64) return typed_function<double>(fn);
      if (operand == DType::Int32) return typed_function<int32_t>(fn);
      return operand == DType::Int64 ? typed_function<int64_t>(fn) : nullptr;
    }
    if (casts(DType::Float64, DType::Float32)) return cast_array<double, float>;
    if (casts(DType::Float32, DType::Float64)) return cast_array<float, double>;
    if (casts(DType::Float64, DType::Bool)) return cast_array<double, bool>;
    if (casts(DType::Float64, DType::Int8)) return cast_doubles<int8_t>;
    if (casts(DType::Float64, DType::UInt8)) return cast_doubles<uint8_t>;
    if (casts(DType::Float64, DType::Int16)) return cast_doubles<int16_t>;
    if (casts(DType::Float64, DType::UInt16)) return cast_doubles<uint16_t>;
    if (casts(DType::Float64, DType::Int32)) return cast_doubles<int32_t>;
    if (casts(DType::Int64, DType::Int32)) return cast_array<int64_t, int32_t>;
    if (casts(DType::Int32, DType::Int64)) return cast_array<int32_t, int64_t>;
  }
  return nullptr;
}

}  // namespace

ArrayFunction vector_function(Fn fn, DType::Kind operand, DType::Kind result) {
  if (operand == DType::Float64) {
    if (fn == Fn::Sin) return by_vectors<xsimd::sin, ::sin>;
    if (fn == Fn::Cos) return by_vectors<xsimd::cos, ::cos>;
    if (fn == Fn::Tanh) return by_vectors<xsimd::tanh, ::tanh>;
  }
  return widened(fn, operand, result);
}

}  // namespace ingot::cpu::INGOT_ISA
