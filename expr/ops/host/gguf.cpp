#include "expr/ops/host/gguf.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "expr/ops/shaping.h"
#include "expr/ops/table.h"

// The block formats of GGUF files. Each is written as the value of element `i` of a block.
namespace ingot {
namespace {

struct Block {
  template <typename T>
  float number(int offset) const {
    T value;
    std::memcpy(&value, bytes + offset, sizeof(T));
    return static_cast<float>(value);
  }
  float half(int offset) const { return number<float16>(offset); }

  /// Field `i` of those of `bits` bits from `offset` on. They fill the low bits of `run` bytes,
  /// then the next bits of the same bytes, and so on, before the next run begins.
  int field(int offset, int bits, int run, int i) const {
    const int per_byte = 8 / bits;
    const int byte = bytes[offset + i / (run * per_byte) * run + i % run];
    return (byte >> (i / run % per_byte * bits)) & ((1 << bits) - 1);
  }

  const uint8_t* bytes;
};

float real(int code) { return static_cast<float>(code); }

int five_bits(Block b, int offset, int i) {
  return b.field(offset, 1, 1, i) << 4 | b.field(offset + 4, 4, 16, i);
}

float nonlinear_level(int code) {
  static constexpr int8_t kLevels[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                       1,    13,   25,  38,  53,  69,  89,  113};
  return kLevels[code];
}

// Twice the value of a 4-bit float. Its zero has no sign.
float doubled_float4(int code) {
  static constexpr int8_t kSizes[] = {0, 1, 2, 3, 4, 6, 8, 12};
  return real(code < 8 ? kSizes[code] : -kSizes[code - 8]);
}

// Each 32 elements have a scale and a minimum of six bits, all in the twelve bytes from offset 4.
float scaled_and_shifted(Block b, int i, int code) {
  const int group = i / 32;
  const auto six_bits = [&](int is_minimum) {
    const int byte = b.bytes[4 + 4 * is_minimum + group % 4];
    return real(group < 4 ? byte & 63
                          : (byte >> 6) << 4 | b.field(12, 4, 4, group % 4 + 4 * is_minimum));
  };
  return b.half(0) * six_bits(0) * real(code) - b.half(2) * six_bits(1);
}

float q2_k(Block b, int i) {
  const int scales = b.bytes[i / 16];
  return b.half(80) * real(scales & 15) * real(b.field(16, 2, 32, i)) -
         b.half(82) * real(scales >> 4);
}

float q3_k(Block b, int i) {
  const int scale = b.field(104, 2, 4, i / 16) << 4 | b.field(96, 4, 8, i / 16);
  const int code = b.field(0, 1, 32, i) << 2 | b.field(32, 2, 32, i);
  return b.half(108) * real(scale - 32) * real(code - 4);
}

float q5_k(Block b, int i) {
  return scaled_and_shifted(b, i, b.field(16, 1, 32, i) << 4 | b.field(48, 4, 32, i));
}

float q6_k(Block b, int i) {
  const int code = b.field(128, 2, 32, i) << 4 | b.field(0, 4, 64, i);
  return b.half(208) * b.number<int8_t>(192 + i / 16) * real(code - 32);
}

float iq4_xs(Block b, int i) {
  const int scale = b.field(2, 2, 1, i / 32) << 4 | b.field(4, 4, 1, i / 32);
  return b.half(0) * real(scale - 32) * nonlinear_level(b.field(8, 4, 16, i));
}

// A byte is a fraction whose digits in base 3 are codes. The runs have 32, 16 and 4 bytes.
float tq1_0(Block b, int i) {
  static constexpr int kPowers[] = {1, 3, 9, 27, 81};
  const int offset = i < 160 ? 0 : i < 240 ? 32 : 48;
  const int run = i < 160 ? 32 : i < 240 ? 16 : 4;
  const int place = i - 5 * offset;
  const int fraction = b.bytes[offset + place % run] * kPowers[place / run] % 256;
  const int digit = fraction * 3 / 256;
  return b.half(52) * real(digit - 1);
}

float mxfp4(Block b, int i) {
  return std::ldexp(1.0F, b.bytes[0] - 128) * doubled_float4(b.field(1, 4, 16, i));
}

// Each 16 elements have a scale with four bits of exponent and three of fraction. Its NaN means 0.
float nvfp4(Block b, int i) {
  const int bits = b.bytes[i / 16];
  const int exponent = (bits >> 3) & 15;
  const int fraction = bits == 127 ? 0 : (bits & 7) + (exponent > 0 ? 8 : 0);
  return std::ldexp(real(fraction), std::max(exponent, 1) - 11) *
         doubled_float4(b.field(4, 4, 8, i));
}

struct Format {
  std::string_view name;
  int elements;
  int bytes;
  float (*element)(Block b, int i);
};

// clang-format off
constexpr Format kFormats[] = {
    {"gguf:q1_0", 128, 18, [](Block b, int i) { return b.half(0) * real(2 * b.field(2, 1, 1, i) - 1); }},
    {"gguf:q2_0", 64, 18, [](Block b, int i) { return b.half(0) * real(b.field(2, 2, 1, i) - 1); }},
    {"gguf:q4_0", 32, 18, [](Block b, int i) { return b.half(0) * real(b.field(2, 4, 16, i) - 8); }},
    {"gguf:q4_1", 32, 20,
     [](Block b, int i) { return b.half(0) * real(b.field(4, 4, 16, i)) + b.half(2); }},
    {"gguf:q5_0", 32, 22, [](Block b, int i) { return b.half(0) * real(five_bits(b, 2, i) - 16); }},
    {"gguf:q5_1", 32, 24,
     [](Block b, int i) { return b.half(0) * real(five_bits(b, 4, i)) + b.half(2); }},
    {"gguf:q8_0", 32, 34, [](Block b, int i) { return b.half(0) * b.number<int8_t>(2 + i); }},
    {"gguf:q8_1", 32, 36, [](Block b, int i) { return b.half(0) * b.number<int8_t>(4 + i); }},
    {"gguf:q2_k", 256, 84, q2_k},
    {"gguf:q3_k", 256, 110, q3_k},
    {"gguf:q4_k", 256, 144,
     [](Block b, int i) { return scaled_and_shifted(b, i, b.field(16, 4, 32, i)); }},
    {"gguf:q5_k", 256, 176, q5_k},
    {"gguf:q6_k", 256, 210, q6_k},
    {"gguf:q8_k", 256, 292,
     [](Block b, int i) { return b.number<float>(0) * b.number<int8_t>(4 + i); }},
    {"gguf:iq4_nl", 32, 18,
     [](Block b, int i) { return b.half(0) * nonlinear_level(b.field(2, 4, 16, i)); }},
    {"gguf:iq4_xs", 256, 136, iq4_xs},
    {"gguf:tq1_0", 256, 54, tq1_0},
    {"gguf:tq2_0", 256, 66,
     [](Block b, int i) { return b.half(64) * real(b.field(0, 2, 32, i) - 1); }},
    {"gguf:mxfp4", 32, 17, mxfp4},
    {"gguf:nvfp4", 64, 36, nvfp4},
};
// clang-format on

const Format* find_format(std::string_view name) {
  const Format* found = std::ranges::find(kFormats, name, &Format::name);
  return found == std::end(kFormats) ? nullptr : found;
}

Value dequantize_packed(const OpCall& call) {
  const Format* const format = find_format(call.string("format"));
  if (format == nullptr) fail("the format \"", call.string("format"), "\" is not supported");
  const Shape shape = call.integers("shape");
  if (shape.empty() || shape.back() % format->elements != 0) {
    fail("shape is ", to_string(shape), " but must end in a multiple of ", format->elements);
  }
  const int64_t blocks = element_count(shape) / format->elements;
  if (call[0].dtype() != DType::UInt8) fail("input is ", to_string(call[0]), " but must be uint8");
  require_shape("input", call[0], {blocks * format->bytes});

  const auto run = [format, blocks](const HostCall& host) {
    float* next = host.result<float>(0);
    for (int64_t index = 0; index < blocks; ++index) {
      const Block block{host.operand<uint8_t>(0) + index * format->bytes};
      for (int i = 0; i < format->elements; ++i) *next++ = format->element(block, i);
    }
  };
  return cast(
      host_kernel(call.trace(), "dequantize_packed", {call[0]}, {{DType::Float32, shape}}, run)[0],
      call.dtype("dtype"));
}

}  // namespace

bool is_packed_format(std::string_view name) { return find_format(name) != nullptr; }

OpList gguf_ops() {
  return {
      {"dequantize_packed", "x", "format shape dtype=float32",
       "Decodes the bytes of a GGUF tensor, in a format such as `gguf:q4_0`. The `iq1`, `iq2` and "
       "`iq3` formats are not supported.",
       dequantize_packed},
  };
}

}  // namespace ingot
