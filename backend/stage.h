#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "backend/graph.h"

// What fusion produces, and what a device compiles. A stage is one loop nest, and a kernel is one
// or more stages that are scheduled together.
namespace ingot {

/// The elements of a tensor that the points of a loop touch. While the passes run, `tensor` is a
/// node and positions count its elements row-major. A device gets an index into the plan's buffers,
/// and positions in memory.
struct Access {
  int tensor = -1;
  Strided positions = {};

  bool operator==(const Access&) const = default;
};

/// One index of a gather: `stride` times the index that `access` reads is added to a position.
struct Index {
  Access access;
  int64_t stride = 0;
  int64_t extent = 0;

  bool operator==(const Index&) const = default;
};

/// A value at each point of a stage's domain. Operands are earlier instructions. A 16-bit float is
/// held as `float32`, and is rounded only by a cast or a store.
struct Instruction {
  enum Kind : uint8_t {
    /// Reads `access`, displaced by `indices`.
    Load,
    /// The position that `access` gives, as a number.
    Iota,
    /// The first bytes of `bits`.
    Literal,
    /// The stage's product at this point.
    Product,
    Map,
  };

  Kind kind = Map;
  DType dtype = {};
  Fn fn = Fn::Cast;
  std::array<int, 3> operands = {-1, -1, -1};
  uint64_t bits = 0;
  Access access = {};
  std::vector<Index> indices = {};

  bool operator==(const Instruction&) const = default;
};

/// Where a value goes. A reduction folds the axes along which `access` does not move.
struct Sink {
  int value = 0;
  Access access = {};
  std::optional<Fn> reduction = {};
};

/// A convolution, pool or matrix product. Its stage's instructions are its epilogue, and the domain
/// counts its results in the order `[N, spatial…, C]` or `[batch…, M, N]`. Only the last axis is
/// sure to be whole: an epilogue may have split the others.
struct Product {
  Prim prim = Prim::Conv;
  Fn fn = Fn::Add;
  /// Of the result. The operands' may be narrower.
  DType dtype = {};
  DType input_dtype = {};
  DType weight_dtype = {};
  Window window = {};
  /// The result's shape, in the domain's order.
  Shape shape = {};
  /// Over `[N, spatial…, C…]` or `[batch…, M, K…]`. Where all of the last logical axis is summed
  /// over, it may be split into several, as after a channel shuffle or a flatten.
  Access input = {};
  /// Over `[O, spatial…, C / groups]` or `[batch…, K, N]`. A pool has none.
  std::optional<Access> weights = {};
  /// Whether `weights` now names what the device's `Packer` made of them.
  bool packed = false;

  /// Multiply-adds for each result.
  int64_t depth() const;
  bool is_depthwise() const;
  /// Whether each result reads the input only at its own index along `axis`, which is not the last.
  bool reads_own_row(int axis) const;
};

/// A routine's stage has no loop. It has a sink for each result, and all its tensors are dense.
struct RoutineCall {
  std::shared_ptr<const Routine> routine;
  std::vector<Access> operands;
};

struct Stage {
  Shape domain = {};
  std::vector<Instruction> code = {};
  std::vector<Sink> sinks = {};
  std::optional<Product> product = {};
  std::optional<RoutineCall> call = {};
  /// The op calls that it came from.
  std::vector<int> origins = {};
  /// In a kernel that runs strip by strip, the domain's axis for each of the kernel's row axes.
  std::vector<int> row_axes = {};

  int64_t size() const { return element_count(domain); }
  /// The points, times the terms of a product.
  int64_t work() const { return size() * (product ? product->depth() : 1); }
  bool reduces() const;
  bool is_reduced(int axis) const;

  /// The index of an equal instruction, which is appended if there is none.
  int emit(Instruction instruction);
  void remove_dead_code();

  /// Calls `visit` on each access that ranges over the domain, which leaves out the product's.
  template <typename Visit>
  void for_each_access(Visit&& visit) {
    for (Instruction& instruction : code) {
      if (instruction.kind > Instruction::Iota) continue;
      visit(instruction.access);
      for (Index& index : instruction.indices) visit(index.access);
    }
    for (Sink& sink : sinks) visit(sink.access);
  }
  /// Every access that reads a tensor, the product's and the routine's included.
  std::vector<const Access*> reads() const;

  // These change the domain as `Strided`'s functions of the same names do.
  void split(AxisSplit split);
  void permute(const std::vector<int>& order);
  void slice(int axis, int64_t start, int64_t count);
};

/// A load's positions, followed by an axis for each of its indices.
Strided with_index_axes(const Instruction& load);
/// The inverse: sets a load's positions and its indices' strides.
void set_with_index_axes(Instruction& load, Strided positions);

struct Kernel {
  /// These run first, each over its whole domain. A product or a routine here has the kernel
  /// to itself.
  std::vector<Stage> stages = {};
  /// These then run together on one strip of rows after another, so that what they pass to each
  /// other stays in the cache. Strips are independent, but for those of a chain.
  std::vector<Stage> strip_stages = {};
  /// The extent of each row axis, outermost first, and of one strip along it. At most one axis has
  /// a shorter strip at its end.
  Shape rows = {};
  Shape strip = {};
  /// The scratch memory that one strip needs for its local buffers.
  int64_t local_bytes = 0;
  /// In a chain, the rows are the last stage's images and their rows. Each local buffer is a window
  /// that slides down a picture, and positions count from the start of the whole tensor.
  bool is_chain = false;

  template <typename Visit>
  void for_each_stage(Visit&& visit) {
    for (Stage& stage : stages) visit(stage);
    for (Stage& stage : strip_stages) visit(stage);
  }
};

/// Memory that a plan's kernels read or write.
struct Buffer {
  enum Home : uint8_t {
    /// `place` is the number of the argument, the result or the constant.
    Argument,
    Result,
    Constant,
    /// `place` is an offset in bytes.
    Arena,
    /// The same, in a strip's scratch. It holds one strip's rows, starting from the strip's first.
    Local,
  };

  Home home = Arena;
  int64_t place = 0;
  DType dtype = {};
  int64_t elements = 0;
};

}  // namespace ingot
