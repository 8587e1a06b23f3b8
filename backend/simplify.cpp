#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "backend/passes.h"
#include "backend/reference.h"
#include "backend/routine.h"

namespace ingot {
namespace {

// The node's one value, if it is a literal that has only one.
const Tensor* literal(const Graph& graph, NodeId id) {
  if (graph[id].prim == Prim::View) id = graph[id].operands[0];
  const Node& node = graph[id];
  return node.prim == Prim::Constant && node.type.size() == 1 ? &node.tensor() : nullptr;
}

bool is_literal(const Graph& graph, NodeId id, double number) {
  const Tensor* value = literal(graph, id);
  return value != nullptr && value->to_vector<double>()[0] == number;
}

// Rebuilds a graph node by node, so that each rule sees operands that are simple already.
class Simplifier {
 public:
  Simplifier(const Graph& source, const Device& device)
      : source_(source), device_(device), renamed_(source.size(), -1) {}

  Graph run(Renaming& renaming) && {
    graph_.origins = source_.origins;
    for (const NodeId id : source_.ancestors(source_.outputs)) {
      graph_.current_origin = source_[id].origin;
      renamed_[id] = rewrite(source_[id]);
    }
    // A routine's constant operand is folded, which an output never is.
    absl::flat_hash_set<NodeId> taken;
    for (NodeId id = 0; id < graph_.size(); ++id) {
      for (const NodeId operand : graph_[id].operands) {
        if (graph_[id].prim == Prim::Routine && graph_[operand].known != Known::AtRun)
          taken.insert(operand);
      }
    }
    for (const NodeId output : source_.outputs) {
      NodeId id = renamed_[output];
      // A reshape has the same bytes, and a reduction or a routine cannot take it on as a loop
      // would.
      if (const Node& node = graph_[id]; node.prim == Prim::View && node.view().is_contiguous()) {
        const Node& base = graph_[node.operands[0]];
        if ((base.prim == Prim::Reduce || base.prim == Prim::Result) &&
            base.type.size() == node.type.size())
          id = node.operands[0];
      }
      if (graph_[id].is_leaf() || !taken.insert(id).second) {
        graph_.current_origin = source_[output].origin;
        const TensorType& type = graph_[id].type;
        id = graph_.add({Prim::View, type, {id}, Strided::dense(type.shape)});
      }
      graph_.outputs.push_back(id);
    }
    for (NodeId& id : renaming) id = id < 0 ? id : renamed_[id];
    return std::move(graph_);
  }

 private:
  NodeId rewrite(const Node& original) {
    Node node = original;
    for (NodeId& operand : node.operands) operand = renamed_[operand];
    if (node.type.size() == 0) return filled(Fn::Add, node.type);
    switch (node.prim) {
      case Prim::View:
        return view(node.operands[0], node.view());
      case Prim::Map:
        return map(std::move(node));
      case Prim::Pad:
        return pad(node.operands[0], node.operands[1], node.before(), node.type.shape);
      case Prim::Concat:
        return concat(std::move(node));
      case Prim::Routine:
        return routine(std::move(node));
      case Prim::Result:
        return node.operands[0] + 1 + node.index();
      case Prim::Reduce:
      case Prim::Pool:
      case Prim::Conv:
      case Prim::MatMul:
        break;
      default:
        return add(std::move(node));
    }
    const Fn fold = node.prim == Prim::Reduce || node.prim == Prim::Pool ? node.fn : Fn::Add;
    if (graph_[node.operands[0]].type.size() == 0) return filled(fold, node.type);
    if (node.prim == Prim::Reduce) return add(std::move(node));
    if (node.prim == Prim::Pool && covers_whole_picture(node))
      return add({.prim = Prim::Reduce, .type = node.type, .operands = node.operands, .fn = fold});
    if (!accepts(node)) return node.prim == Prim::Conv ? conv(node) : decompose(node, fold);
    if (node.prim != Prim::MatMul && fold == Fn::Add) absorb_padding(original, node);
    return add(std::move(node));
  }

  // Equal nodes are one node.
  NodeId add(Node node) {
    const Fingerprint print = fingerprint(node).add(node.operands);
    const auto [entry, is_new] = unique_.try_emplace(print);
    if (is_new) entry->second = graph_.add(std::move(node));
    return entry->second;
  }

  NodeId routine(Node node) {
    const NodeId id = add(std::move(node));
    int index = 0;
    for (const TensorType& type : graph_[id].routine()->results)
      add({Prim::Result, type, {id}, index++});
    return id;
  }

  NodeId broadcast(const Tensor& scalar, const Shape& shape) {
    return view(add({Prim::Constant, scalar.type, {}, scalar}), {shape, Shape(shape.size())});
  }

  // A tensor of the value that a reduction by `fn` starts from.
  NodeId filled(Fn fn, const TensorType& type) {
    const Tensor value = Tensor::allocate({type.dtype, {}});
    fill_identity(fn, type.dtype, 1, value.data());
    return broadcast(value, type.shape);
  }

  NodeId view(NodeId id, Strided positions) {
    while (graph_[id].prim == Prim::View) {
      std::optional<Strided> merged = compose(positions, graph_[id].view());
      if (!merged) break;
      positions = std::move(*merged);
      id = graph_[id].operands[0];
    }
    const TensorType& type = graph_[id].type;
    if (positions.shape == type.shape && positions.is_contiguous()) return id;
    return add({Prim::View, {type.dtype, positions.shape}, {id}, positions});
  }

  NodeId cast(NodeId id, DType dtype) {
    return map({.prim = Prim::Map, .type = {dtype, graph_[id].type.shape}, .operands = {id}});
  }

  // Only identities that hold for every value, NaN and the signed zeros included.
  NodeId map(Node node) {
    const NodeId first = node.operands.front();
    const NodeId last = node.operands.back();
    const DType dtype = node.type.dtype;
    if (std::ranges::all_of(node.operands, [&](NodeId id) { return literal(graph_, id); })) {
      return fold_literals(node);
    }
    if (node.fn == Fn::Cast && graph_[first].type.dtype == dtype && !dtype.is_half()) return first;
    if ((node.fn == Fn::Mul || node.fn == Fn::Div) && is_literal(graph_, last, 1)) return first;
    if (node.fn == Fn::Mul && is_literal(graph_, first, 1)) return last;
    if (node.fn == Fn::Add && dtype.is_integer() && is_literal(graph_, last, 0)) return first;
    const Tensor* divisor = node.fn == Fn::Div ? literal(graph_, last) : nullptr;
    if (divisor != nullptr && dtype == DType::Float32) {
      int exponent = 0;
      const float value = *divisor->data<float>();
      if (std::abs(std::frexp(value, &exponent)) == 0.5F && std::isnormal(1 / value)) {
        node.fn = Fn::Mul;
        node.operands[1] = broadcast(Tensor::of<float>({}, {1 / value}), node.type.shape);
      }
    }
    return add(std::move(node));
  }

  NodeId fold_literals(const Node& node) {
    Graph tiny;
    Node scalar{.prim = Prim::Map, .type = {node.type.dtype, {}}, .fn = node.fn};
    for (const NodeId id : node.operands) {
      scalar.operands.push_back(tiny.add_constant(*literal(graph_, id)));
    }
    const NodeId result = tiny.add(std::move(scalar));
    return broadcast(evaluate(tiny, {result}, nullptr)[0], node.type.shape);
  }

  NodeId concat(Node node) {
    const auto is_empty = [&](NodeId id) { return graph_[id].type.size() == 0; };
    auto& parts = node.operands;
    parts.erase(std::remove_if(parts.begin(), parts.end(), is_empty), parts.end());
    return parts.size() == 1 ? parts[0] : add(std::move(node));
  }

  // A pad is a concat for each axis, so later passes need to know only one of the two.
  NodeId pad(NodeId id, NodeId fill, const Shape& before, const Shape& shape) {
    for (int axis = static_cast<int>(shape.size()) - 1; axis >= 0; --axis) {
      TensorType type = graph_[id].type;
      const auto border = [&](int64_t extent) {
        Shape extents = type.shape;
        extents[axis] = extent;
        return view(fill, {extents, Shape(extents.size())});
      };
      const NodeId head = border(before[axis]);
      const NodeId tail = border(shape[axis] - before[axis] - type.shape[axis]);
      type.shape[axis] = shape[axis];
      id = concat({Prim::Concat, type, {head, id, tail}, axis});
    }
    return id;
  }

  // Moves a pad of the spatial axes with zero, or the zero point, into the window, also from behind
  // a change of axis order.
  void absorb_padding(const Node& original, Node& node) {
    const Node* padded = &source_[original.operands[0]];
    Strided seen = Strided::dense(padded->type.shape);
    if (padded->prim == Prim::View) {
      seen = padded->view();
      padded = &source_[padded->operands[0]];
    }
    if (padded->prim != Prim::Pad ||
        !is_literal(graph_, renamed_[padded->operands[1]], node.window().zero_point))
      return;
    const NodeId inner = renamed_[padded->operands[0]];
    const Strided inner_dense = Strided::dense(graph_[inner].type.shape);
    const auto indices = coordinates(seen, padded->type.shape);
    if (!indices || graph_[inner].type.size() == 0 || seen.offset != 0) return;

    Strided unpadded{seen.shape, Shape(seen.shape.size())};
    Window window = node.window();
    for (int axis = 0; axis < inner_dense.rank(); ++axis) {
      const int64_t extent = padded->type.shape[axis];
      if (extent == 1) continue;
      const std::optional<int> along = sole_axis((*indices)[axis]);
      if (!along || seen.shape[*along] != extent || unpadded.strides[*along] != 0) return;
      if (*along < 2 && inner_dense.shape[axis] != extent) return;
      if (*along >= 2) window.pad_before[*along - 2] += padded->before()[axis];
      unpadded.shape[*along] = inner_dense.shape[axis];
      unpadded.strides[*along] = inner_dense.strides[axis];
    }
    node.operands[0] = view(inner, unpadded);
    node.detail = window;
  }

  // A window kernel would have one result to work on, and wait for each term in turn.
  bool covers_whole_picture(const Node& pool) const {
    const TensorType& input = graph_[pool.operands[0]].type;
    const Window& window = pool.window();
    const auto all_are = [](std::span<const int64_t> values, int64_t wanted) {
      return std::ranges::count(values, wanted) == std::ssize(values);
    };
    return input.dtype == DType::Float32 && all_are(window.dilation, 1) &&
           !all_are(window.size, 1) && all_are(window.pad_before, 0) &&
           std::ranges::equal(window.size, std::span(input.shape).subspan(2)) &&
           all_are(std::span(pool.type.shape).subspan(2), 1);
  }

  bool accepts(const Node& product) const {
    return device_.accepts(product, graph_[product.operands.front()],
                           graph_[product.operands.back()]);
  }

  // A convolution over volumes is one over pictures, with a picture for each result slice, whose
  // channels are those of all the input slices under the window.
  NodeId conv(const Node& node) {
    const Shape& result = node.type.shape;
    if (result.size() != 5) return decompose(node, Fn::Add);
    Window window = node.window();
    const int64_t taps = window.size[0];
    const int64_t slices = result[0] * result[2];
    Node flat{
        Prim::Conv, {node.type.dtype, {slices, result[1], result[3], result[4]}}, node.operands};
    if (!accepts(flat)) return decompose(node, Fn::Add);

    Shape padded = graph_[node.operands[0]].type.shape;
    const int64_t reach = (result[2] - 1) * window.stride[0] + (taps - 1) * window.dilation[0] + 1;
    padded[2] = std::max(padded[2] + window.pad_before[0], reach);
    const NodeId x = pad(node.operands[0], filled(Fn::Add, {node.type.dtype, {}}),
                         {0, 0, window.pad_before[0], 0, 0}, padded);
    const Shape steps = Strided::dense(padded).strides;
    const NodeId stacked = view(x, {{result[0], result[2], padded[1], taps, padded[3], padded[4]},
                                    {steps[0], window.stride[0] * steps[2], steps[1],
                                     window.dilation[0] * steps[2], steps[3], 1}});
    const int64_t channels = padded[1] * taps;
    flat.operands = {view(stacked, Strided::dense({slices, channels, padded[3], padded[4]})),
                     view(node.operands[1], Strided::dense({result[1], channels / window.groups,
                                                            window.size[1], window.size[2]}))};
    for (Shape* values : {&window.size, &window.stride, &window.dilation, &window.pad_before})
      values->erase(values->begin());
    flat.detail = window;
    const Strided by_slice =
        Strided::dense({result[0], result[2], result[1], result[3], result[4]});
    return view(add(std::move(flat)), by_slice.permuted({0, 2, 1, 3, 4}));
  }

  // Spells a product out as views over its result's axes and its summed ones, and a reduction.
  NodeId decompose(const Node& node, Fn fold) {
    const DType wide = arithmetic_type(node.type.dtype);
    const NodeId x = cast(node.operands.front(), wide);
    const NodeId w = cast(node.operands.back(), wide);
    const Terms terms =
        node.prim == Prim::MatMul ? matmul_terms(node, x, w) : window_terms(node, fold, x, w);
    NodeId id = terms.left;
    TensorType type = graph_[id].type;
    if (node.prim != Prim::Pool) {
      id = map({.prim = Prim::Map, .type = type, .operands = {id, terms.right}, .fn = Fn::Mul});
    }
    std::fill(type.shape.end() - terms.summed_axes, type.shape.end(), 1);
    if (!(type == graph_[id].type)) {
      id = add({.prim = Prim::Reduce, .type = type, .operands = {id}, .fn = fold});
    }
    return cast(view(id, Strided::dense(node.type.shape)), node.type.dtype);
  }

  struct Terms {
    NodeId left;
    NodeId right;
    int64_t summed_axes;
  };

  // Over [batch, M, N, K].
  Terms matmul_terms(const Node& node, NodeId a, NodeId b) {
    const int64_t m = node.type.shape.end()[-2];
    const int64_t n = node.type.shape.back();
    const int64_t k = graph_[a].type.shape.back();
    const Shape shape{node.type.size() / (m * n), m, n, k};
    return {view(a, {shape, {m * k, k, 0, 1}}), view(b, {shape, {k * n, 0, 1, n}}), 1};
  }

  // Over [N, groups, filters of a group, spatial…, channels of a group, window…].
  Terms window_terms(const Node& node, Fn fold, NodeId x, NodeId w) {
    const Window& window = node.window();
    const Shape& result = node.type.shape;
    const int axes = static_cast<int>(window.size.size());
    Shape padded = graph_[x].type.shape;
    Shape before(padded.size());
    for (int axis = 0; axis < axes; ++axis) {
      const int64_t reach = (result[axis + 2] - 1) * window.stride[axis] +
                            (window.size[axis] - 1) * window.dilation[axis] + 1;
      before[axis + 2] = window.pad_before[axis];
      padded[axis + 2] = std::max(padded[axis + 2] + before[axis + 2], reach);
    }
    x = pad(x, filled(fold, {graph_[x].type.dtype, {}}), before, padded);

    const int64_t groups = node.prim == Prim::Pool ? result[1] : window.groups;
    const int64_t depth = padded[1] / groups;
    const int64_t filters = result[1] / groups;
    const Shape input = Strided::dense(padded).strides;
    const Shape weight = Strided::dense(graph_[w].type.shape).strides;
    Strided left;
    Strided right;
    const auto add_axis = [&](int64_t extent, int64_t left_stride, int64_t right_stride) {
      left.shape.push_back(extent);
      left.strides.push_back(left_stride);
      right.strides.push_back(right_stride);
    };
    add_axis(result[0], input[0], 0);
    add_axis(groups, depth * input[1], filters * weight[0]);
    add_axis(filters, 0, weight[0]);
    for (int axis = 0; axis < axes; ++axis) {
      add_axis(result[axis + 2], window.stride[axis] * input[axis + 2], 0);
    }
    add_axis(depth, input[1], weight[1]);
    for (int axis = 0; axis < axes; ++axis) {
      add_axis(window.size[axis], window.dilation[axis] * input[axis + 2], weight[axis + 2]);
    }
    right.shape = left.shape;
    return {view(x, left), node.prim == Prim::Pool ? -1 : view(w, right), axes + 1};
  }

  const Graph& source_;
  const Device& device_;
  Graph graph_;
  std::vector<NodeId> renamed_;
  absl::flat_hash_map<Fingerprint, NodeId> unique_;
};

}  // namespace

Graph simplify(const Graph& graph, const Device& device, Renaming& renaming) {
  return Simplifier(graph, device).run(renaming);
}

}  // namespace ingot
