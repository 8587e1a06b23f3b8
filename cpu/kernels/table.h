#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/scalar.h"

// The boundary between portable code and the kernels, which are compiled once for each instruction
// set. Only plain data crosses it: the linker would keep one copy of an inline function, and that
// could be the AVX-512 one.
namespace ingot::cpu {

// A fused loop is a program for an accumulator machine. The accumulator is `kChunkVectors` vector
// registers of 32-bit lanes, which hold `float`, or an integer or `bool` extended to 32 bits.
inline constexpr int kChunkVectors = 8;

/// Where a step finds an operand: at `base + column * column_step`. Each row starts
/// `row_step` further on. The machine changes cursors as it runs, and leaves them as it found them.
struct Cursor {
  std::byte* base;
  int64_t row_step;
  int64_t column_step;
};

/// The real signature passes the accumulator in registers, and so differs between sets.
using StepCode = void (*)();

struct Step;
/// Runs a program of one step on `count` whole chunks, `stride` columns apart, as a plain loop.
using Sweep = void (*)(const Step& step, const Cursor* cursors, int64_t count, int64_t stride);

struct Step {
  static constexpr int kMostOperands = 5;

  StepCode code;
  /// Cursors, as offsets in bytes.
  uint16_t operands[kMostOperands];
  uint16_t loads_from;
  uint16_t stores_to;
  bool is_last;
  /// The form, for sets whose forms share their code.
  bool loads : 1;
  bool stores : 1;
  ArrayFunction function;
  /// Set if the step is the whole program, and has such a form.
  Sweep sweep;
};

/// Going from step to step costs more than most steps' work, so the common kinds have forms that
/// first load the accumulator, or afterwards store all of it, as 32-bit lanes.
struct StepForms {
  /// By whether it loads, and whether it stores. All but the first may be null.
  StepCode code[2][2];
  Sweep sweeps[2][2];
};

/// A kind of step, which fills in the forms that it has. A function is smaller than a table with
/// its relocations, and there are hundreds. A linker may merge two, but only if they do the same.
using Opcode = void (*)(StepForms& forms);

/// Two steps that often follow each other, as one.
struct OpcodePair {
  Opcode first;
  Opcode second;
  Opcode both;
};

enum class Operand : uint8_t {
  /// A chunk in memory.
  Vector,
  /// One value in memory, for all lanes.
  Scalar,
  /// The accumulator.
  Self,
};

/// `a * b + c`, `a * b - c` and `c - a * b`.
enum class MultiplyAdd : uint8_t { Plain, Subtract, Negate };

/// Each function gives a kind of step, or null where the set has none. Steps leave their result in
/// the accumulator. `lanes` is `Float32`, `Int32` or `UInt32`.
struct StepTable {
  Opcode (*load)(DType::Kind dtype, Operand source);
  /// Loads `uint8` values that are `stride` apart. It reads up to four chunks of bytes.
  Opcode (*load_every)(int64_t stride);
  /// It writes only the lanes that are inside the row.
  Opcode (*store)(DType::Kind dtype);
  Opcode (*cast)(DType::Kind lanes, DType::Kind to);
  Opcode (*unary)(Fn fn, DType::Kind lanes);
  /// The accumulator is the left operand, or with `reversed` the right one.
  Opcode (*binary)(Fn fn, DType::Kind lanes, Operand other, bool reversed);
  /// `fn` of the accumulator and `inner` of a vector and a scalar, on floats. It saves a spill.
  Opcode (*nested)(Fn fn, Fn inner);
  /// Exactly one of `a` and `c` is `Self`. Its operands are `b` and the other.
  Opcode (*multiply_add)(MultiplyAdd form, Operand a, Operand b, Operand c);
  /// Whether a float equals the other operand or is NaN, as the search for an extreme asks.
  Opcode (*matches)(Operand other);
  /// The accumulator is the condition.
  Opcode (*select)(Operand where_true, Operand elsewhere);
  /// Folds the accumulator into one vector in memory, or lane by lane into a chunk, and keeps it.
  Opcode (*fold)(Fn fn, DType::Kind lanes, bool across_lanes);
  /// Writes the whole accumulator to scratch.
  Opcode spill;
  /// Calls `function` from the first three operands to the fourth. The accumulator is lost.
  Opcode call;
  /// Shifts `int32` lanes by a scalar from 0 to 31.
  Opcode shift_right;
  /// Each ends with nulls. The second joins the plain arithmetic that the first has left.
  const OpcodePair* pairs;
  const OpcodePair* arithmetic_pairs;

  /// Runs `whole` on each row's full chunks, and `partial` on what is left of it. With `overlaps`,
  /// a row of a chunk or more ends in a whole one that starts early. Only the first
  /// `moving_cursors` cursors change from row to row.
  void (*run)(const Step* whole, const Step* partial, bool overlaps, Cursor* cursors,
              int moving_cursors, int64_t rows, int64_t columns);
  /// Folds each of `count` vectors to one lane of `results`, and sets it back to the fold's
  /// identity.
  void (*fold_vectors)(Fn fn, DType::Kind lanes, std::byte* vectors, int64_t count,
                       std::byte* results);
};

/// Rows and columns in memory, with strides in elements.
struct Block {
  std::byte* data;
  int64_t row_stride;
  int64_t column_stride;
};

struct Activation {
  enum Kind : uint8_t {
    kNone,
    /// At least `low`.
    kRectify,
    /// From `low` to `high`.
    kClamp,
    /// Times `x * scale + shift`, which is clamped, as in a hard swish.
    kGate,
    /// Times a slope, below zero.
    kLeak,
  };

  Kind kind;
  float low;
  float high;
  float scale;
  float shift;
};

/// What a product does to its results while they are in registers, in this order. A null pointer
/// skips a step. The per-channel arrays and `residual` start at the same column as the output.
struct Finish {
  const float* bias;
  const float* scale;
  const float* shift;
  const float* residual;
  int64_t residual_pitch;
  Activation activation;
  /// For a leak, by channel.
  const float* slope;
};

/// What a product of integers does in place of that: add the bias, convert to `float`, scale,
/// clamp, round to even, and add the zero point.
struct Requantize {
  /// It may be null.
  const int32_t* bias;
  const float* scale;
  float low;
  float high;
  int32_t zero_point;
  bool is_signed;
};

/// Rows of results, with their channels side by side.
struct Output {
  /// Sums of integers go here too, as `int32`.
  float* data;
  int64_t pitch;
  Finish finish;
  /// Unless this is null, results are requantised and go here.
  std::byte* bytes;
  Requantize requantize;
};

/// Multiplies rows by one panel of packed weights, `[depth][vectors]`.
struct PanelProduct {
  /// Element `k` of row `m` is `input[row_offsets[m] + depth_offsets[k]]`. Without
  /// `depth_offsets`, they are 0, 1, 2, ….
  const void* input;
  const int64_t* row_offsets;
  const int64_t* depth_offsets;
  int64_t rows;
  int64_t depth;
  const float* weights;
  int vectors;
  /// The column that the last vector starts at. Where the columns do not fill whole vectors, it
  /// overlaps the one before, which is faster than masks.
  int64_t last_vector;
  /// Whether a panel like this one follows it, and will be needed next.
  bool prefetches;
  Output output;
};

struct WindowRows;

/// What a depthwise convolution of bytes needs besides its rows.
struct ByteTerms {
  bool is_signed;
  int zero_point;
  /// The rows of the window in each word of the weights: two `int16`, or four `int8`.
  int per_word;
};

/// Exact products of integers. Each word of the input and of a panel holds neighbouring terms of
/// the depth, and offsets count the input's elements.
struct IntegerKernels {
  /// Two `int16` in a word.
  void (*multiply_pairs)(const PanelProduct& product);
  /// Whether a vector of those weights has its columns' first terms, and then their second ones.
  bool pairs_apart;
  /// Four bytes in a word, with signed weights, or null. The panel's first words start the sums.
  void (*multiply_quads)(const PanelProduct& product);
  DType::Kind quad_input;
  /// Square depthwise windows of 3 or 5, with a stride along the rows of 1 or, undilated, 2. It
  /// reads the bytes where they lie, and its weights are a panel for each vector. It may be null.
  void (*window_rows)(const WindowRows& rows, const ByteTerms& terms);
};

inline constexpr int kPlainVectors = 2;

/// The same for `float64`, and for integers of 32 and 64 bits. The panel is `kPlainVectors` wide,
/// and it and each row of `results` start on a whole vector.
struct PlainProduct {
  DType::Kind dtype;
  const std::byte* input;
  int64_t row_stride;
  const int64_t* depth_offsets;
  int64_t rows;
  int64_t depth;
  const std::byte* weights;
  std::byte* results;
  int64_t pitch_bytes;
};

/// A picture with its channels side by side, of which there is at least a vector.
struct Picture {
  /// Row `y` starts at `data + (y - first_row) * row_pitch`.
  const float* data;
  int64_t first_row;
  int64_t row_pitch;
  int64_t pixel_pitch;
  int64_t height;
  int64_t width;
  int64_t channels;
};

struct Extent2d {
  int64_t y;
  int64_t x;
};

enum class WindowKind : uint8_t { Depthwise, Sum, Max };

/// Some rows of a depthwise convolution or a pool. Weights are `[channel vector][tap][lane]`, with
/// the last vector overlapping as in a panel.
struct WindowRows {
  WindowKind kind;
  Picture input;
  Extent2d size;
  Extent2d stride;
  Extent2d dilation;
  Extent2d pad;
  const float* weights;
  int64_t first_row;
  int64_t rows;
  int64_t width;
  Output output;
};

/// Winograd's points are 0, ±near, ±far and infinity. These keep rounding errors several times
/// smaller than the usual 1 and 2. Tiles of 2 use 0, ±1 and infinity.
inline constexpr float kWinogradNear = 0.625F;
inline constexpr float kWinogradFar = 1.5F;

/// A run of Winograd tiles, numbered row by row over the output.
struct TileRun {
  /// Results along each side of a tile: 2 or 4.
  int size;
  int64_t first;
  int64_t count;
  Extent2d output_extent;
  /// The transformed tiles: element `c` of point `p` of tile `t` is at
  /// `p * point_pitch + t * tile_pitch + c`.
  float* data;
  int64_t point_pitch;
  int64_t tile_pitch;
};

struct KernelTable {
  /// Floats in a vector.
  int lanes;
  /// The panel width that suits the registers, and the widest, in vectors.
  int best_vectors;
  int most_vectors;
  /// Rows come to whole tiles of the best width in multiples of this.
  int row_multiple;
  /// Whether products take every kind of `Activation`, and not only the bounds.
  bool finishes_gates;

  StepTable steps;
  /// A faster form of `ingot::array_function`, or null.
  ArrayFunction (*array_function)(Fn fn, DType::Kind operand, DType::Kind result);
  void (*copy)(const Block& from, const Block& to, int64_t rows, int64_t columns,
               int element_bytes);
  /// Replaces each byte by its entry in a table of 256.
  void (*look_up)(const std::byte* table, const std::byte* from, std::byte* to, int64_t count);
  void (*widen_halves)(DType::Kind dtype, const uint16_t* from, float* to, int64_t count);
  /// From integers of 8 or 16 bits, less `zero_point`, to `float32`, to `int16` or, wrapping, to
  /// bytes.
  void (*centre)(DType::Kind dtype, const void* from, int zero_point, DType::Kind wanted, void* to,
                 int64_t count);
  void (*multiply_panel)(const PanelProduct& product);
  /// The same for one row and `row_panels` panels of the best width, whose sums can then overlap.
  void (*multiply_row)(const PanelProduct& product);
  int row_panels;
  IntegerKernels integers;
  void (*multiply_plain_panel)(const PlainProduct& product);
  void (*window_rows)(const WindowRows& rows);
  void (*winograd_input)(const Picture& input, Extent2d pad, const TileRun& tiles);
  /// For one panel's columns. `output` starts at row `first_row` of the picture.
  void (*winograd_output)(const TileRun& tiles, int vectors, int64_t last_vector, int64_t first_row,
                          const Output& output);
  /// A set with the same arithmetic in shorter vectors, for rows that would not fill these.
  const KernelTable* narrower;
};

// A build defines those that its processor family has. The last three add only dot products.
#define INGOT_DECLARE_SET(name)      \
  namespace name {                   \
  const KernelTable& kernel_table(); \
  IntegerKernels integer_kernels();  \
  }
INGOT_DECLARE_SET(generic)
INGOT_DECLARE_SET(avx2)
INGOT_DECLARE_SET(avx512)
INGOT_DECLARE_SET(neon)
INGOT_DECLARE_SET(avxvnni)
INGOT_DECLARE_SET(avx512vnni)
INGOT_DECLARE_SET(neondot)
#undef INGOT_DECLARE_SET

}  // namespace ingot::cpu
