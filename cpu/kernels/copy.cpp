#include "cpu/kernels/math.h"

namespace ingot::cpu::INGOT_ISA {
namespace {

// Elements of any type go through this, which may alias them.
template <typename T>
struct [[gnu::may_alias]] Element {
  T bits;
};

// With a constant stride, the compiler uses whole vectors and shuffles.
template <int kStride, typename T>
void gather_every(const T* __restrict from, T* __restrict to, int64_t count) {
  for (int64_t index = 0; index < count; ++index) to[index].bits = from[index * kStride].bits;
}

// The last vector overlaps the one before, which saves a loop over what is left.
template <typename T>
INGOT_INLINE void fill(T value, T* to, int64_t count) {
  constexpr int64_t kCount = sizeof(Floats) / sizeof(T);
  if (count < kCount) return gather_every<0>(&value, to, count);
  for (int64_t next = 0; next < count; next += kCount) {
    T* start = to + lesser(next, count - kCount);
    for (int64_t index = 0; index < kCount; ++index) start[index].bits = value.bits;
  }
}

template <typename T>
void copy_row(const T* __restrict from, int64_t from_stride, T* __restrict to, int64_t to_stride,
              int64_t count) {
  if (to_stride == 1) {
    switch (from_stride) {
      case 0:
        return fill(*from, to, count);
      case 1:
        return copy_bytes(to, from, count * sizeof(T));
      case 2:
        return gather_every<2>(from, to, count);
      case 3:
        return gather_every<3>(from, to, count);
      case 4:
        return gather_every<4>(from, to, count);
      default:
        break;
    }
  }
#pragma GCC unroll 4
  for (int64_t index = 0; index < count; ++index) to[index * to_stride] = from[index * from_stride];
}

// Each round of picking alternate lanes moves one bit of a lane's number into the vector's.
INGOT_INLINE void transpose_square(const float* from, int64_t from_pitch, float* to,
                                   int64_t to_pitch) {
  Floats square[kLanes];
  unroll<kLanes>([&](int i) INGOT_INLINE_LAMBDA { square[i] = load(from + i * from_pitch); });
  unroll<__builtin_ctz(kLanes)>([&](int) INGOT_INLINE_LAMBDA {
    Floats next[kLanes];
    unroll<kLanes / 2>([&](int i) INGOT_INLINE_LAMBDA {
      next[i] = alternate_lanes<0>(square[2 * i], square[2 * i + 1]);
      next[i + kLanes / 2] = alternate_lanes<1>(square[2 * i], square[2 * i + 1]);
    });
    unroll<kLanes>([&](int i) INGOT_INLINE_LAMBDA { square[i] = next[i]; });
  });
  unroll<kLanes>([&](int i) INGOT_INLINE_LAMBDA { square[i].store_unaligned(to + i * to_pitch); });
}

// `to` has `rows` rows of `columns`. The last square in each direction overlaps the one before.
void transpose(const float* from, int64_t from_pitch, float* to, int64_t to_pitch, int64_t rows,
               int64_t columns) {
  for (int64_t next_row = 0; next_row < rows; next_row += kLanes) {
    const int64_t row = lesser(next_row, rows - kLanes);
    for (int64_t next_column = 0; next_column < columns; next_column += kLanes) {
      const int64_t column = lesser(next_column, columns - kLanes);
      transpose_square(from + column * from_pitch + row, from_pitch, to + row * to_pitch + column,
                       to_pitch);
    }
  }
}

// A few rows become one, element by element, as planes become pixels.
template <int kRows, typename T>
void interleave(const T* __restrict from, int64_t pitch, T* __restrict to, int64_t columns) {
  for (int64_t column = 0; column < columns; ++column) {
    unroll<kRows>([&](int row) INGOT_INLINE_LAMBDA {
      to[column * kRows + row].bits = from[row * pitch + column].bits;
    });
  }
}

template <typename T>
void copy_elements(Block from, Block to, int64_t rows, int64_t columns) {
  const auto* source = reinterpret_cast<const Element<T>*>(from.data);
  auto* destination = reinterpret_cast<Element<T>*>(to.data);
  if (from.column_stride == 1 && to.row_stride == 1 && to.column_stride == rows) {
    if (rows == 2) return interleave<2>(source, from.row_stride, destination, columns);
    if (rows == 3) return interleave<3>(source, from.row_stride, destination, columns);
    if (rows == 4) return interleave<4>(source, from.row_stride, destination, columns);
  }
  for (int64_t row = 0; row < rows; ++row) {
    copy_row(source + row * from.row_stride, from.column_stride, destination + row * to.row_stride,
             to.column_stride, columns);
  }
}

Block transposed(Block block) { return {block.data, block.column_stride, block.row_stride}; }

template <typename T>
void widen(const uint16_t* from, float* to, int64_t count) {
  int64_t index = 0;
  for (; index + kLanes <= count; index += kLanes) {
    load_lanes(reinterpret_cast<const T*>(from + index)).store_unaligned(to + index);
  }
  for (; index < count; ++index) to[index] = reinterpret_cast<const T*>(from)[index];
}

}  // namespace

void copy(Block from, Block to, int64_t rows, int64_t columns, int element_bytes) {
  // The inner loop runs along the destination, unless that is too short to pay for itself.
  constexpr int64_t kShortest = 4;
  const bool down = to.column_stride != 1 && to.row_stride == 1
                        ? rows > kShortest || rows > columns
                        : columns <= kShortest && rows > columns;
  if (down) {
    from = transposed(from);
    to = transposed(to);
    rows = std::exchange(columns, rows);
  }
  if (element_bytes == 4 && from.row_stride == 1 && to.column_stride == 1 &&
      from.column_stride > 1 && rows >= kLanes && columns >= kLanes) {
    return transpose(reinterpret_cast<const float*>(from.data), from.column_stride,
                     reinterpret_cast<float*>(to.data), to.row_stride, rows, columns);
  }
  switch (element_bytes) {
    case 1:
      return copy_elements<uint8_t>(from, to, rows, columns);
    case 2:
      return copy_elements<uint16_t>(from, to, rows, columns);
    case 4:
      return copy_elements<uint32_t>(from, to, rows, columns);
    default:
      return copy_elements<uint64_t>(from, to, rows, columns);
  }
}

void widen_halves(DType::Kind dtype, const uint16_t* from, float* to, int64_t count) {
  (dtype == DType::Float16 ? widen<float16> : widen<bfloat16>)(from, to, count);
}

}  // namespace ingot::cpu::INGOT_ISA
