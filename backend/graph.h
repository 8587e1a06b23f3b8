#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <deque>
#include <string>
#include <variant>
#include <vector>

#include "backend/scalar.h"
#include "backend/strided.h"
#include "backend/tensor.h"

namespace ingot {

/// All that a back end sees. Every shape is concrete, and no primitive broadcasts by itself.
enum class Prim : uint8_t {
  /// Argument number `index()` of the plan.
  Input,
  /// The literal `tensor()`.
  Constant,
  /// 0, 1, 2, … along its one axis.
  Iota,
  /// `fn` of operands that have the result's shape.
  Map,
  /// Element `i` is the operand's element number `view().at(i)`, both counted row-major.
  View,
  /// Operands: a tensor and a rank-0 fill value. The tensor starts at index `before()`.
  Pad,
  /// Joins its operands along axis `index()`.
  Concat,
  /// Operands: data, then `k` integer tensors of the result's shape. `view()` has `k` leading axes,
  /// which those index, and then the result's. A negative index counts from the end.
  Gather,
  /// Folds, by `fn`, the axes along which the result has extent 1 and the operand has not.
  Reduce,
  /// Runs `routine()` on dense operands. It has no value of its own: see `Result`.
  Routine,
  /// Result number `index()` of its operand, a `Routine`.
  Result,
  /// Folds each `window()` of `[N, C, spatial…]` by `fn` (add or max). Padding is skipped.
  Pool,
  /// `[N, C, spatial…]` with weights `[O, C / groups, window…]`. Padding is zero.
  Conv,
  /// `[batch…, M, K]` by `[batch…, K, N]`.
  MatMul,
};

/// A sliding window, with one entry for each spatial axis. The result's shape implies the padding
/// at the far end.
struct Window {
  Shape size;
  Shape stride;
  Shape dilation;
  Shape pad_before;
  int64_t groups = 1;
  /// What is taken from each of the input's elements before it is used. Only `simplify` sets it,
  /// for a product whose input is narrower than its result.
  int zero_point = 0;
};

/// When a value becomes known. A node is as late as its latest operand.
enum class Known : uint8_t {
  /// It follows from literals, so passes may read it.
  AtCompile,
  /// It follows from constants that are arguments of the plan.
  AtBind,
  AtRun,
};

using NodeId = int32_t;

struct Routine;

struct Node {
  Prim prim = Prim::Input;
  TensorType type = {};
  absl::InlinedVector<NodeId, 4> operands = {};
  /// `Shape` is a pad's start, and `int` an input's or a result's number, or a concat's axis.
  std::variant<std::monostate, int, Tensor, Strided, Shape, Window, std::shared_ptr<const Routine>>
      detail = {};
  Fn fn = Fn::Cast;
  Known known = Known::AtCompile;
  /// The op call that it came from, as an index into `Graph::origins`, or -1.
  int origin = -1;

  int index() const { return std::get<int>(detail); }
  const Tensor& tensor() const { return std::get<Tensor>(detail); }
  const Strided& view() const { return std::get<Strided>(detail); }
  const Shape& before() const { return std::get<Shape>(detail); }
  const Window& window() const { return std::get<Window>(detail); }
  const std::shared_ptr<const Routine>& routine() const {
    return std::get<std::shared_ptr<const Routine>>(detail);
  }

  bool is_leaf() const { return prim == Prim::Input || prim == Prim::Constant; }
  bool is_product() const { return prim >= Prim::Pool; }
};

/// Equal for tensors that are certain to hold the same values.
Fingerprint fingerprint(const Tensor& constant);
/// Everything about a node but its operands and origin.
Fingerprint fingerprint(const Node& node);

/// Primitives in an order in which each follows its operands.
class Graph {
 public:
  /// Appends a node, and works out when it is known. References to nodes stay valid.
  NodeId add(Node node);
  NodeId add_input(TensorType type, int index, Known known);
  NodeId add_constant(Tensor tensor);

  const Node& operator[](NodeId id) const { return nodes_[id]; }
  NodeId size() const { return static_cast<NodeId>(nodes_.size()); }

  /// `roots` and all that they depend on, in order.
  std::vector<NodeId> ancestors(const std::vector<NodeId>& roots) const;
  /// The graph of `root` and its ancestors alone, with `root` as its output.
  Graph extract(NodeId root) const;

  std::vector<NodeId> outputs;
  /// The op calls that nodes came from, such as `conv2d "stem"`.
  std::vector<std::string> origins;
  /// The origin of the nodes that are being added.
  int current_origin = -1;

 private:
  std::deque<Node> nodes_;
};

}  // namespace ingot
