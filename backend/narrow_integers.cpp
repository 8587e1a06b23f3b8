#include <algorithm>
#include <numeric>

#include "backend/integer_depthwise.h"
#include "backend/passes.h"

namespace ingot {
namespace {

// A byte less its zero point is at most 255 in size, so `float32` holds these sums exactly.
constexpr int64_t kMostExactProducts = 256;
constexpr int64_t kMostExactTerms = 65536;
constexpr int64_t kByteValues = 256;

bool is_byte(DType dtype) { return dtype == DType::Int8 || dtype == DType::UInt8; }

class Narrower {
 public:
  Narrower(const Graph& source, const Device& device)
      : source_(source), device_(device), facts_(source.size()) {}

  Graph run(Renaming& renaming) && {
    graph_.origins = source_.origins;
    for (const NodeId id : source_.ancestors(source_.outputs)) {
      Node node = source_[id];
      graph_.current_origin = node.origin;
      for (NodeId& operand : node.operands) operand = facts_[operand].renamed;
      facts_[id].renamed = node.is_product()        ? product(std::move(node))
                           : node.prim == Prim::Map ? map(id, std::move(node))
                                                    : graph_.add(std::move(node));
    }
    for (const NodeId output : source_.outputs) graph_.outputs.push_back(facts_[output].renamed);
    for (NodeId& id : renaming) id = id < 0 ? id : facts_[id].renamed;
    return std::move(graph_);
  }

 private:
  /// About a node of the source.
  struct Fact {
    NodeId renamed = -1;
    /// The bytes that it is an element-wise function of, and its value for each of the 256.
    NodeId bytes = -1;
    NodeId table = -1;
    bool is_costly = false;
  };

  /// A tensor of 8 or 16 bits that, less `zero_point`, has the value of a wider one.
  struct Narrow {
    NodeId id;
    int zero_point = 0;
  };

  NodeId cast(NodeId id, DType dtype) {
    const TensorType& type = graph_[id].type;
    return type.dtype == dtype
               ? id
               : graph_.add({.prim = Prim::Map, .type = {dtype, type.shape}, .operands = {id}});
  }

  NodeId view(NodeId id, const Strided& positions) {
    return graph_.add({Prim::View, {graph_[id].type.dtype, positions.shape}, {id}, positions});
  }

  NodeId behind_views(NodeId id) const {
    while (graph_[id].prim == Prim::View) id = graph_[id].operands[0];
    return id;
  }

  // Does to what is behind the views of `id` what `narrow` says, and puts the views back.
  template <typename Function>
  std::optional<Narrow> through_views(NodeId id, Function narrow) {
    std::vector<NodeId> views;
    for (; graph_[id].prim == Prim::View; id = graph_[id].operands[0]) views.push_back(id);
    std::optional<Narrow> found = narrow(graph_[id]);
    for (auto next = views.rbegin(); found && next != views.rend(); ++next)
      found->id = view(found->id, graph_[*next].view());
    return found;
  }

  std::optional<Narrow> bytes_behind(NodeId id) {
    return through_views(id, [&](const Node& node) -> std::optional<Narrow> {
      if (node.prim != Prim::Map || node.fn != Fn::Cast ||
          !is_byte(graph_[node.operands[0]].type.dtype))
        return std::nullopt;
      return Narrow{node.operands[0]};
    });
  }

  // Bytes, or their difference from a zero point that their own type can hold.
  std::optional<Narrow> narrow(NodeId id, bool keeps_literal) {
    if (std::optional<Narrow> bytes = bytes_behind(id)) return bytes;
    return through_views(id, [&](const Node& node) -> std::optional<Narrow> {
      const std::optional<Narrow> x = node.prim == Prim::Map && node.fn == Fn::Sub
                                          ? bytes_behind(node.operands[0])
                                          : std::nullopt;
      if (!x) return std::nullopt;
      const DType dtype = graph_[x->id].type.dtype;
      const Node& base = graph_[behind_views(node.operands[1])];
      NodeId zero = node.operands[1];
      if (base.prim == Prim::Constant && base.type.size() == 1) {
        const int literal = base.tensor().to_vector<int32_t>()[0];
        if (base.tensor().cast(dtype).to_vector<int32_t>()[0] != literal) return std::nullopt;
        if (keeps_literal) return Narrow{x->id, literal};
      } else {
        const std::optional<Narrow> bytes = bytes_behind(zero);
        if (!bytes || graph_[bytes->id].type.dtype != dtype) return std::nullopt;
        zero = bytes->id;
      }
      Node difference = node;
      difference.type.dtype = DType::Int16;
      difference.operands = {cast(x->id, DType::Int16), cast(zero, DType::Int16)};
      return Narrow{graph_.add(std::move(difference))};
    });
  }

  // Where few terms are summed, the float kernels are exact. Without dot products, none is faster.
  NodeId product(Node node) {
    const DType dtype = node.type.dtype;
    const bool is_pool = node.prim == Prim::Pool;
    std::optional<Narrow> x;
    if (is_pool && node.fn == Fn::Max && is_byte(dtype)) x = {node.operands[0]};
    if (dtype == DType::Int32 && graph_[node.operands[0]].type.dtype == dtype)
      x = narrow(node.operands[0], true);
    const std::optional<Narrow> w = x && !is_pool ? narrow(node.operands[1], false) : x;
    if (!x || !w) return graph_.add(std::move(node));

    Node narrowed = node;
    Window window = node.prim == Prim::MatMul ? Window() : node.window();
    window.zero_point = x->zero_point;
    narrowed.detail = window;
    narrowed.operands[0] = x->id;
    const auto is_accepted = [&](DType sums, DType weights) {
      narrowed.type.dtype = sums;
      if (!is_pool) narrowed.operands[1] = cast(w->id, weights);
      return device_.accepts(narrowed, graph_[x->id], graph_[narrowed.operands.back()]);
    };
    const bool is_signed = graph_[w->id].type.dtype == DType::Int8;
    const int64_t taps = element_count(window.size);
    const bool floats_are_exact =
        is_pool ? taps <= kMostExactTerms
                : is_depthwise(node, graph_[w->id]) && taps <= kMostExactProducts;
    const bool narrows =
        (!is_pool && is_accepted(DType::Int32, is_signed ? DType::Int8 : DType::Int16)) ||
        (floats_are_exact && is_accepted(DType::Float32, DType::Float32));
    return narrows ? cast(graph_.add(std::move(narrowed)), dtype) : graph_.add(std::move(node));
  }

  // What an operand of a map is for each value of `bytes`, if it depends on nothing else.
  std::optional<NodeId> table_of(NodeId operand, NodeId& bytes) {
    const Fact& fact = facts_[operand];
    const NodeId base = behind_views(fact.renamed);
    if (graph_[base].known != Known::AtRun && graph_[base].type.size() == 1)
      return view(base, {{kByteValues}, {0}});
    const DType dtype = source_[operand].type.dtype;
    const NodeId own = fact.bytes >= 0                                        ? fact.bytes
                       : is_byte(dtype) && graph_[base].known == Known::AtRun ? fact.renamed
                                                                              : -1;
    if (own < 0 || (bytes >= 0 && own != bytes)) return std::nullopt;
    bytes = own;
    if (fact.bytes >= 0) return fact.table;
    std::vector<uint8_t> all(kByteValues);
    std::iota(all.begin(), all.end(), 0);
    return graph_.add_constant(Tensor::copy_of({dtype, {kByteValues}}, all.data()));
  }

  // A table is so small that the reference evaluator folds it, which makes it the same everywhere.
  NodeId map(NodeId id, Node node) {
    Fact found{.is_costly = node.fn == Fn::Div || is_transcendental(node.fn)};
    Node each{.prim = Prim::Map, .type = {node.type.dtype, {kByteValues}}, .fn = node.fn};
    for (const NodeId operand : source_[id].operands) {
      const std::optional<NodeId> table = table_of(operand, found.bytes);
      if (!table) return graph_.add(std::move(node));
      each.operands.push_back(*table);
      found.is_costly |= facts_[operand].is_costly;
    }
    if (found.bytes < 0) return graph_.add(std::move(node));
    found.table = graph_.add(std::move(each));
    facts_[id] = found;
    if (!found.is_costly || !is_byte(node.type.dtype)) return graph_.add(std::move(node));
    // A negative index counts from the end, which is where the table has it.
    Strided positions{node.type.shape, Shape(node.type.shape.size())};
    positions.shape.insert(positions.shape.begin(), kByteValues);
    positions.strides.insert(positions.strides.begin(), 1);
    return graph_.add({Prim::Gather, node.type, {found.table, found.bytes}, positions});
  }

  const Graph& source_;
  const Device& device_;
  Graph graph_;
  std::vector<Fact> facts_;
};

}  // namespace

std::optional<Graph> narrow_integers(const Graph& graph, const Device& device, Renaming& renaming) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (is_byte(graph[id].type.dtype)) return Narrower(graph, device).run(renaming);
  }
  return std::nullopt;
}

}  // namespace ingot
