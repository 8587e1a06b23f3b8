#include "cpu/kernels/math.h"

namespace ingot::cpu::INGOT_ISA {
namespace {

constexpr int kByteSquare = 16;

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
  // The C library can clear whole lines without reading them first.
  constexpr int64_t kLongRun = 1024;
  if (value.bits == 0 && count >= kLongRun)
    return static_cast<void>(std::memset(to, 0, count * sizeof(T)));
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

// Four floats from each of several rows, which are `step` apart.
template <int kCount>
INGOT_INLINE auto load_quads(const float* from, int64_t step) {
  if constexpr (kCount == 4) {
    using Quad [[gnu::vector_size(4 * sizeof(float))]] = float;
    Quad quad;
    std::memcpy(&quad, from, sizeof quad);
    return quad;
  } else {
    const auto low = load_quads<kCount / 2>(from, step);
    const auto high = load_quads<kCount / 2>(from + kCount / 8 * step, step);
    return [&]<int... kLane>(std::integer_sequence<int, kLane...>) INGOT_INLINE_LAMBDA {
      return __builtin_shufflevector(low, high, kLane...);
    }
    (std::make_integer_sequence<int, kCount>());
  }
}

// Within each four lanes, takes runs of `kRun` by turns from `a` and `b`, from their low or high
// two.
template <int kRun, int kHalf, typename Vector>
INGOT_INLINE Vector zip(Vector a, Vector b) {
  constexpr int kWidth = sizeof(Vector) / sizeof(float);
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) INGOT_INLINE_LAMBDA {
    return __builtin_shufflevector(a, b,
                                   (kLane / kRun % 2 * kWidth + kLane / 4 * 4 + 2 * kHalf +
                                    (kRun == 1 ? kLane % 4 / 2 : kLane % 2))...);
  }
  (std::make_integer_sequence<int, kWidth>());
}

// Four columns of `kWidth` rows. The loads do the moves that would cross groups of four lanes.
template <int kWidth>
INGOT_INLINE void transpose_strip(const float* from, int64_t from_pitch, float* to,
                                  int64_t to_pitch) {
  const auto rows = [&](int first) INGOT_INLINE_LAMBDA {
    return load_quads<kWidth>(from + first * from_pitch, 4 * from_pitch);
  };
  const auto a = rows(0);
  const auto b = rows(1);
  const auto c = rows(2);
  const auto d = rows(3);
  unroll<4>([&](auto column) INGOT_INLINE_LAMBDA {
    const auto result = zip<2, column % 2>(zip<1, column / 2>(a, b), zip<1, column / 2>(c, d));
    std::memcpy(to + column * to_pitch, &result, sizeof result);
  });
}

// `to` has `rows` rows of `columns`. The last strip in each direction overlaps the one before. Rows
// far apart may share a set of the cache, so a line of each side is used up before the next.
template <int kWidth = kLanes>
[[gnu::noinline]] void transpose(const float* from, int64_t from_pitch, float* to, int64_t to_pitch,
                                 int64_t rows, int64_t columns) {
  if constexpr (kWidth > 4) {
    if (columns < kWidth)
      return transpose<kWidth / 2>(from, from_pitch, to, to_pitch, rows, columns);
  }
  const auto strip = [&](int64_t next_row, int64_t next_column) INGOT_INLINE_LAMBDA {
    const int64_t row = lesser(next_row, rows - 4);
    const int64_t column = lesser(next_column, columns - kWidth);
    transpose_strip<kWidth>(from + column * from_pitch + row, from_pitch,
                            to + row * to_pitch + column, to_pitch);
  };
  if (from_pitch > to_pitch) {
    for (int64_t column = 0; column < columns; column += kWidth) {
      for (int64_t row = 0; row < rows; row += 4) strip(row, column);
    }
  } else {
    for (int64_t row = 0; row < rows; row += 4) {
      for (int64_t column = 0; column < columns; column += kWidth) strip(row, column);
    }
  }
}

// The same for bytes, in squares of 16. Each round of zipping moves one bit of a byte's place in
// its row into the row's number.
[[gnu::noinline]] void transpose_bytes(const std::byte* from, int64_t from_pitch, std::byte* to,
                                       int64_t to_pitch, int64_t rows, int64_t columns) {
  using Bytes [[gnu::vector_size(kByteSquare)]] = uint8_t;
  for (int64_t next_row = 0; next_row < rows; next_row += kByteSquare) {
    for (int64_t next_column = 0; next_column < columns; next_column += kByteSquare) {
      const int64_t row = lesser(next_row, rows - kByteSquare);
      const int64_t column = lesser(next_column, columns - kByteSquare);
      Bytes square[kByteSquare];
      unroll<kByteSquare>([&](int i) INGOT_INLINE_LAMBDA {
        std::memcpy(&square[i], from + (column + i) * from_pitch + row, kByteSquare);
      });
      unroll<4>([&](int) INGOT_INLINE_LAMBDA {
        Bytes zipped[kByteSquare];
        unroll<kByteSquare / 2>([&](int i) INGOT_INLINE_LAMBDA {
          const Bytes a = square[i];
          const Bytes b = square[i + kByteSquare / 2];
          zipped[2 * i] =
              __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
          zipped[2 * i + 1] = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28,
                                                      13, 29, 14, 30, 15, 31);
        });
        unroll<kByteSquare>([&](int i) INGOT_INLINE_LAMBDA { square[i] = zipped[i]; });
      });
      unroll<kByteSquare>([&](int i) INGOT_INLINE_LAMBDA {
        std::memcpy(to + (row + i) * to_pitch + column, &square[i], kByteSquare);
      });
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

// The same for two rows of words, which is how a picture is widened. Short rows are common there,
// and the compiler's own loop is slow to start.
void interleave_words(const float* from, int64_t pitch, float* to, int64_t columns) {
  for (int64_t next = 0; next < columns; next += kLanes) {
    const int64_t column = lesser(next, columns - kLanes);
    const Floats a = load(from + column);
    const Floats b = load(from + pitch + column);
    unroll<2>([&](auto half) INGOT_INLINE_LAMBDA {
      [&]<int... kLane>(std::integer_sequence<int, kLane...>) INGOT_INLINE_LAMBDA {
        constexpr int kFirst = decltype(half)::value * kLanes / 2;
        Floats(
            __builtin_shufflevector(a.data, b.data, (kFirst + kLane / 2 + kLane % 2 * kLanes)...))
            .store_unaligned(to + 2 * (column + kFirst));
      }
      (std::make_integer_sequence<int, kLanes>());
    });
  }
}

// Each of a vector of neighbouring words, `kTimes` over. The last vector overlaps the one before.
template <int kTimes>
void repeat_words(const float* from, float* to, int64_t count) {
  for (int64_t next = 0; next < count; next += kLanes) {
    const int64_t index = lesser(next, count - kLanes);
    const Floats words = load(from + index);
    unroll<kTimes>([&](auto part) INGOT_INLINE_LAMBDA {
      [&]<int... kLane>(std::integer_sequence<int, kLane...>) INGOT_INLINE_LAMBDA {
        constexpr int kFirst = decltype(part)::value * kLanes;
        Floats(__builtin_shufflevector(words.data, words.data, ((kFirst + kLane) / kTimes)...))
            .store_unaligned(to + index * kTimes + kFirst);
      }
      (std::make_integer_sequence<int, kLanes>());
    });
  }
}

// Repeats each word over a row shorter than a vector. Each store runs on into the rows that follow.
void spread_words(const float* from, int64_t step, float* to, int64_t rows, int64_t columns) {
  if (step == 1 && rows >= kLanes && columns <= 4) {
    return (columns == 2   ? repeat_words<2>
            : columns == 3 ? repeat_words<3>
                           : repeat_words<4>)(from, to, rows);
  }
  const int64_t with_room = rows - (kLanes - 1) / columns;
  int64_t row = 0;
#pragma GCC unroll 4
  for (; row < with_room; ++row) {
    int32_t bits = 0;
    std::memcpy(&bits, from + row * step, sizeof bits);
    bits_as<Floats>(Ints(bits)).store_unaligned(to + row * columns);
  }
  for (int64_t index = row * columns; index < rows * columns; ++index)
    std::memcpy(to + index, from + index / columns * step, sizeof(float));
}

template <typename T>
[[gnu::noinline]] void copy_elements(const Block& from, const Block& to, int64_t rows,
                                     int64_t columns) {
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

template <typename From, typename To>
void centre_as(const From* __restrict from, int zero_point, To* __restrict to, int64_t count) {
  int64_t index = 0;
  if constexpr (std::is_same_v<To, float>) {
#pragma GCC unroll 4
    for (; index + kLanes <= count; index += kLanes) {
      xsimd::to_float(load_extended(from + index) - Ints(zero_point)).store_unaligned(to + index);
    }
  }
  for (; index < count; ++index) to[index] = static_cast<To>(from[index] - zero_point);
}

void copy_by_rows(const Block& from, const Block& to, int64_t rows, int64_t columns,
                  int element_bytes) {
  const bool transposes = from.row_stride == 1 && to.column_stride == 1 && from.column_stride > 1;
  if (transposes && element_bytes == 1 && rows >= kByteSquare && columns >= kByteSquare) {
    return transpose_bytes(from.data, from.column_stride, to.data, to.row_stride, rows, columns);
  }
  if (transposes && element_bytes == 4 && rows >= 4 && columns >= 4) {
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

Block transposed(const Block& block) { return {block.data, block.column_stride, block.row_stride}; }

template <typename T>
void widen(const uint16_t* from, float* to, int64_t count) {
  int64_t index = 0;
  for (; index + kLanes <= count; index += kLanes) {
    load_lanes(reinterpret_cast<const T*>(from + index)).store_unaligned(to + index);
  }
  for (; index < count; ++index) to[index] = reinterpret_cast<const T*>(from)[index];
}

}  // namespace

void copy(const Block& from, const Block& to, int64_t rows, int64_t columns, int element_bytes) {
  const auto is_one_run = [&](const Block& block) {
    return block.row_stride == columns * block.column_stride;
  };
  if (rows > 1 && is_one_run(from) && is_one_run(to))
    return copy_by_rows(from, to, 1, rows * columns, element_bytes);
  if (element_bytes == 4 && rows == 2 && columns >= kLanes && from.column_stride == 1 &&
      to.row_stride == 1 && to.column_stride == 2) {
    return interleave_words(reinterpret_cast<const float*>(from.data), from.row_stride,
                            reinterpret_cast<float*>(to.data), columns);
  }
  if (element_bytes == 4 && columns > 1 && columns <= kLanes && from.column_stride == 0 &&
      to.column_stride == 1 && to.row_stride == columns) {
    return spread_words(reinterpret_cast<const float*>(from.data), from.row_stride,
                        reinterpret_cast<float*>(to.data), rows, columns);
  }
  // The inner loop runs along the destination, unless that is too short to pay for itself.
  constexpr int64_t kShortest = 4;
  const bool down = to.column_stride != 1 && to.row_stride == 1
                        ? rows > kShortest || rows > columns
                        : columns <= kShortest && rows > columns;
  if (down) return copy_by_rows(transposed(from), transposed(to), columns, rows, element_bytes);
  copy_by_rows(from, to, rows, columns, element_bytes);
}

void look_up(const std::byte* table, const std::byte* from, std::byte* to, int64_t count) {
  constexpr auto kWidth = static_cast<int64_t>(sizeof(Ints));
  const auto* entries = reinterpret_cast<const uint8_t*>(table);
  for (int64_t index = 0; count < kWidth && index < count; ++index)
    to[index] = table[static_cast<uint8_t>(from[index])];
  for (int64_t next = 0; count >= kWidth && next < count; next += kWidth) {
    const int64_t index = lesser(next, count - kWidth);
    Ints::register_type bytes;
    std::memcpy(&bytes, from + index, sizeof bytes);
    bytes = look_up_bytes(entries, bytes);
    std::memcpy(to + index, &bytes, sizeof bytes);
  }
}

void centre(DType::Kind dtype, const void* from, int zero_point, DType::Kind wanted, void* to,
            int64_t count) {
  const auto from_type = [&]<typename From>(const From* values) {
    if (wanted == DType::Float32)
      return centre_as(values, zero_point, static_cast<float*>(to), count);
    centre_as(values, zero_point, static_cast<int16_t*>(to), count);
  };
  if (wanted == DType::Int8 || wanted == DType::UInt8) {
    return centre_as(static_cast<const uint8_t*>(from), zero_point, static_cast<uint8_t*>(to),
                     count);
  }
  if (dtype == DType::Int8) return from_type(static_cast<const int8_t*>(from));
  if (dtype == DType::UInt8) return from_type(static_cast<const uint8_t*>(from));
  from_type(static_cast<const int16_t*>(from));
}

void widen_halves(DType::Kind dtype, const uint16_t* from, float* to, int64_t count) {
  (dtype == DType::Float16 ? widen<float16> : widen<bfloat16>)(from, to, count);
}

}  // namespace ingot::cpu::INGOT_ISA
