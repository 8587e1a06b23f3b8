#include <algorithm>
#include <bit>
#include <cstring>

#include "expr/ops/shaping.h"
#include "expr/ops/table.h"

// Small codes in a stream of bits. Words are little-endian, so the stream runs through their bytes
// in order, whatever their width.
namespace ingot {
namespace {

/// Each `digits` codes form one number in base `radix`, which takes `width` bits.
struct Packing {
  explicit Packing(const OpCall& call) {
    if (call.has("bits") == (call.has("radix") || call.has("group_size"))) {
      fail("give either bits, or radix and group_size");
    }
    radix = call.has("bits") ? 1 << std::min<int64_t>(count_attribute(call, "bits"), 9)
                             : call.integer("radix");
    digits = call.has("bits") ? 1 : count_attribute(call, "group_size");
    if (radix < 2 || radix > 256) fail("a code must have from 2 to 256 values, or 1 to 8 bits");
    int64_t values = 1;
    for (int64_t i = 0; i < digits; ++i) {
      if (__builtin_mul_overflow(values, radix, &values)) fail("a group must fit in 63 bits");
    }
    width = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(values - 1)));
  }

  int64_t words(int64_t codes, DType word) const {
    if (word != DType::UInt8 && word != DType::UInt32) {
      fail("the words are ", word.name(), " but must be uint8 or uint32");
    }
    element_count({codes});
    return ceil_div(checked_multiply(ceil_div(codes, digits), width), int64_t{8} * word.bytes());
  }

  void pack(const uint8_t* codes, int64_t count, uint8_t* bytes) const {
    for (int64_t first = 0, bit = 0; first < count; first += digits, bit += width) {
      uint64_t number = 0;
      for (int64_t i = std::min(first + digits, count) - 1; i >= first; --i) {
        if (codes[i] >= radix) fail("the code ", int{codes[i]}, " is not below ", radix);
        number = number * radix + codes[i];
      }
      uint8_t* next = bytes + bit / 8;
      *next |= static_cast<uint8_t>(number << bit % 8);
      for (number >>= 8 - bit % 8; number != 0; number >>= 8)
        *++next = static_cast<uint8_t>(number);
    }
  }

  void unpack(const uint8_t* bytes, int64_t count, uint8_t* codes) const {
    for (int64_t first = 0, bit = 0; first < count; first += digits, bit += width) {
      const uint8_t* next = bytes + bit / 8;
      uint64_t number = *next >> bit % 8;
      for (int64_t held = 8 - bit % 8; held < width; held += 8) number |= uint64_t{*++next} << held;
      number &= (uint64_t{1} << width) - 1;
      for (int64_t i = first; i < std::min(first + digits, count); ++i, number /= radix) {
        codes[i] = static_cast<uint8_t>(number % radix);
      }
    }
  }

  int64_t radix;
  int64_t digits;
  int64_t width;
};

// Turns each row of `x` along `axis` into one of `extent` elements, which start as zeros.
Value by_rows(const char* kind, const Value& x, int axis, DType dtype, int64_t extent,
              const std::function<void(const uint8_t* from, uint8_t* to)>& convert_row) {
  const int last = x.rank() - 1;
  const Value rows = move_axis(x, axis, last);
  TensorType result{dtype, rows.shape()};
  result.shape[last] = extent;
  const int64_t count = extent_of(rows, axis_range(0, last));
  const int64_t bytes_in = x.dim(axis) * x.dtype().bytes();
  const int64_t bytes_out = extent * dtype.bytes();
  const auto run = [=](const HostCall& host) {
    std::memset(host.result(0), 0, count * bytes_out);
    for (int64_t row = 0; row < count; ++row) {
      convert_row(host.operand<uint8_t>(0) + row * bytes_in,
                  host.result<uint8_t>(0) + row * bytes_out);
    }
  };
  return move_axis(host_kernel(x.trace(), kind, {rows}, {result}, run)[0], last, axis);
}

Value pack_codes(const OpCall& call) {
  const Value x = call[0];
  if (x.dtype() != DType::UInt8) fail("input is ", to_string(x), " but must be uint8");
  const Packing packing(call);
  const int axis = normalize_axis(call.integer("axis"), x.rank());
  const int64_t count = x.dim(axis);
  const DType word = call.dtype("dtype");
  return by_rows("pack_codes", x, axis, word, packing.words(count, word),
                 [=](const uint8_t* from, uint8_t* to) { packing.pack(from, count, to); });
}

Value unpack_codes(const OpCall& call) {
  const Value x = call[0];
  const Packing packing(call);
  const int axis = normalize_axis(call.integer("axis"), x.rank());
  const int64_t count = read_count("count", call[1], 0);
  if (const int64_t words = packing.words(count, x.dtype()); words != x.dim(axis)) {
    fail(count, " codes take ", words, " words, but axis ", axis, " of ", to_string(x), " differs");
  }
  return by_rows("unpack_codes", x, axis, DType::UInt8, count,
                 [=](const uint8_t* from, uint8_t* to) { packing.unpack(from, count, to); });
}

}  // namespace

OpList packing_ops() {
  return {
      {"pack_codes", "x", "bits? radix? group_size? axis=-1 dtype=uint8",
       "Packs `uint8` codes along `axis` into `uint8` or `uint32` words, lowest bit first. Each "
       "takes `bits`, or each `group_size` of them form one number in base `radix`.",
       pack_codes},
      {"unpack_codes", "x #count", "bits? radix? group_size? axis=-1",
       "The `count` codes that `pack_codes` packed.", unpack_codes},
  };
}

}  // namespace ingot
