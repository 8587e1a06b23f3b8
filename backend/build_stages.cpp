#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <variant>

#include "backend/passes.h"
#include "backend/routine.h"
#include "backend/stored_nodes.h"

namespace ingot {
namespace {

// These bound a stage's program, and with it the depth to which building one recurses.
constexpr int kMostDepth = 2 * kMostNodesInALoop;
constexpr size_t kMostInstructions = 256;
// A loop through a concat is cut into a piece for each part. Past this, storing it is simpler.
constexpr int kMostCuts = 64;

// What stops a loop from computing a node in passing, as the remedy for it.
struct Cut {
  int axis;
  int64_t index;
  NodeId concat;
};
struct MustStore {
  NodeId node;
};
using Obstacle = std::variant<AxisSplit, Cut, MustStore>;

// Builds stages from the outputs backwards. A loop that meets an obstacle starts again, with its
// domain split or cut, or with one more node stored.
class StageBuilder {
 public:
  StageBuilder(const Graph& graph, const std::vector<bool>& given, bool fuse)
      : graph_(graph),
        given_(given),
        cheap_(find_cheap(graph, given)),
        follows_product_(find_epilogues(graph)),
        stored_(find_stored(graph, given, cheap_, follows_product_, fuse)) {}

  std::vector<Stage> run() && {
    std::vector<bool> needed(graph_.size());
    for (const NodeId output : graph_.outputs) needed[output] = graph_[output].type.size() > 0;
    std::vector<Stage> stages;
    for (root_ = graph_.size() - 1; root_ >= 0; --root_) {
      if (!needed[root_] || given_[root_]) continue;
      const Node& root = graph_[root_];
      if (root.prim == Prim::Result) {
        needed[root.operands[0]] = true;
        continue;
      }
      std::vector<Stage> pieces = root.prim == Prim::Routine ? std::vector{routine()}
                                  : root.is_product()        ? std::vector{product()}
                                                             : loops();
      for (auto piece = pieces.rbegin(); piece != pieces.rend(); ++piece) {
        for (const Access* access : piece->reads())
          needed[access->tensor] = graph_[access->tensor].type.size() > 0;
        stages.push_back(std::move(*piece));
      }
    }
    std::ranges::reverse(stages);
    return stages;
  }

 private:
  // A part of the root's domain: what each point computes, and where that goes.
  struct Piece {
    Strided source;
    Strided destination;
  };

  Piece whole() const {
    const Node& root = graph_[root_];
    const bool reduces = root.prim == Prim::Reduce;
    const Strided source = Strided::dense(graph_[reduces ? root.operands[0] : root_].type.shape);
    Strided destination = Strided::dense(root.type.shape);
    for (int axis = 0; axis < source.rank(); ++axis) {
      if (destination.shape[axis] == 1) destination.strides[axis] = 0;
    }
    destination.shape = source.shape;
    const std::vector<int> axes = source.axes_by_stride();
    return {source.permuted(axes), destination.permuted(axes)};
  }

  std::vector<Stage> loops() {
    std::vector<Stage> pieces;
    std::vector<Piece> pending{whole()};
    for (int cuts = 0; !pending.empty();) {
      const Piece piece = std::move(pending.back());
      pending.pop_back();
      if (try_loop(piece)) {
        pieces.push_back(std::move(stage_));
        continue;
      }
      const auto* cut = std::get_if<Cut>(&obstacle_);
      if (const auto* split = std::get_if<AxisSplit>(&obstacle_)) {
        pending.push_back({piece.source.split(split->axis, split->inner),
                           piece.destination.split(split->axis, split->inner)});
      } else if (cut != nullptr && piece.destination.strides[cut->axis] != 0 &&
                 (cut->concat == root_ || (!follows_product_[root_] && ++cuts <= kMostCuts))) {
        const int64_t rest = piece.source.shape[cut->axis] - cut->index;
        for (const auto& [start, count] : {std::pair(cut->index, rest), {0, cut->index}}) {
          pending.push_back({piece.source.sliced(cut->axis, start, count),
                             piece.destination.sliced(cut->axis, start, count)});
        }
      } else {
        stored_[cut != nullptr ? cut->concat : std::get<MustStore>(obstacle_).node] = true;
        pieces.clear();
        pending = {whole()};
        cuts = 0;
      }
    }
    return pieces;
  }

  void start_stage(const Shape& domain) {
    stage_ = {.domain = domain};
    values_.clear();
    points_.clear();
    note_origin(graph_[root_]);
  }

  bool try_loop(const Piece& piece) {
    const Node& root = graph_[root_];
    start_stage(piece.source.shape);
    const bool reduces = root.prim == Prim::Reduce;
    const int result =
        reduces ? value(root.operands[0], piece.source, 1) : compute(root_, piece.source, 0);
    stage_.sinks = {{result, {root_, piece.destination}}};
    if (reduces) stage_.sinks[0].reduction = root.fn;
    return result != kBlocked;
  }

  Stage routine() {
    const Node& root = graph_[root_];
    start_stage({});
    RoutineCall call{root.routine(), {}};
    for (const NodeId id : root.operands) {
      const Strided dense = Strided::dense({graph_[id].type.size()});
      const Node& operand = graph_[id];
      // A reshape, or a slice of the first axis, is read where it lies.
      const bool in_place =
          operand.prim == Prim::View && !stored_[id] && operand.view().is_contiguous();
      call.operands.push_back({in_place ? operand.operands[0] : id, dense});
      call.operands.back().positions.offset = in_place ? operand.view().offset : 0;
      stored_[call.operands.back().tensor] = true;
    }
    NodeId result = root_;
    for (const TensorType& type : call.routine->results)
      stage_.sinks.push_back({-1, {++result, Strided::dense({type.size()})}});
    stage_.call = std::move(call);
    return std::move(stage_);
  }

  Stage product() {
    const Node& root = graph_[root_];
    const auto channels_last = [&](NodeId id) {
      const Strided dense = Strided::dense(graph_[id].type.shape);
      std::vector<int> order(dense.rank());
      std::iota(order.begin(), order.end(), 0);
      if (root.prim != Prim::MatMul) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
      return dense.permuted(order);
    };
    const Strided result = channels_last(root_);
    start_stage(result.shape);
    Product product{
        .prim = root.prim, .fn = root.fn, .dtype = root.type.dtype, .shape = result.shape};
    product.input_dtype = graph_[root.operands.front()].type.dtype;
    product.weight_dtype = graph_[root.operands.back()].type.dtype;
    if (const auto* window = std::get_if<Window>(&root.detail)) product.window = *window;
    const bool sums_last_axis = root.prim != Prim::Pool && product.window.groups == 1;
    product.input =
        product_operand(root.operands[0], channels_last(root.operands[0]), sums_last_axis);
    if (root.prim != Prim::Pool) {
      product.weights = product_operand(root.operands[1], channels_last(root.operands[1]), false);
    }
    stage_.product = std::move(product);
    const int value = stage_.emit({.kind = Instruction::Product, .dtype = root.type.dtype});
    stage_.sinks = {{value, {root_, result}}};
    return std::move(stage_);
  }

  Access product_operand(NodeId id, const Strided& positions, bool may_split_last_axis) {
    Strided refined = positions;
    while (true) {
      if (std::optional<Access> access = locate(id, refined)) return std::move(*access);
      const auto* split = std::get_if<AxisSplit>(&obstacle_);
      if (split == nullptr || !may_split_last_axis || split->axis < positions.rank() - 1) break;
      refined = refined.split(split->axis, split->inner);
    }
    stored_[id] = true;
    return {id, positions};
  }

  static constexpr int kBlocked = -1;

  int block(Obstacle obstacle) {
    obstacle_ = obstacle;
    return kBlocked;
  }

  // Without a split that helps, `id` is stored.
  int block(const std::optional<AxisSplit>& split, NodeId id) {
    return split ? block(*split) : block(MustStore{id});
  }

  void note_origin(const Node& node) {
    if (node.origin >= 0 && std::ranges::count(stage_.origins, node.origin) == 0) {
      stage_.origins.push_back(node.origin);
    }
  }

  std::optional<Strided> follow(NodeId id, const Strided& positions, const Strided& view) {
    std::optional<Strided> composed = compose(positions, view);
    if (composed) return composed;
    const std::optional<AxisSplit> split = split_to_compose(positions, view);
    const bool splits_an_index =
        split && !indices_.empty() && split->axis >= std::ssize(stage_.domain);
    block(splits_an_index ? std::nullopt : split, id);
    return std::nullopt;
  }

  // Follows views down to memory.
  std::optional<Access> locate(NodeId id, Strided positions) {
    for (; graph_[id].prim == Prim::View && !stored_[id]; id = graph_[id].operands[0]) {
      std::optional<Strided> composed = follow(id, positions, graph_[id].view());
      if (!composed) return std::nullopt;
      positions = std::move(*composed);
    }
    stored_[id] = true;
    return Access{id, std::move(positions)};
  }

  // These are kept out of the functions that recurse, so that those need little stack.
  [[gnu::noinline]] int load(NodeId id, const Strided& positions) {
    const Node& node = graph_[id];
    Instruction source{.kind = Instruction::Load, .dtype = node.type.dtype};
    if (node.prim == Prim::Constant && node.type.size() == 1) {
      source.kind = Instruction::Literal;
      std::memcpy(&source.bits, node.tensor().data(), node.type.dtype.bytes());
    } else if (node.prim == Prim::Iota && (!stored_[id] || id == root_)) {
      source.kind = Instruction::Iota;
      source.access = {-1, positions};
    } else {
      source.access = {id, positions};
      source.indices = indices_;
      if (!indices_.empty()) set_with_index_axes(source, positions);
      if (std::ranges::count(source.indices, 0, &Index::stride) == std::ssize(indices_))
        source.indices.clear();
      uses_indices_ |= !source.indices.empty();
    }
    return stage_.emit(std::move(source));
  }

  [[gnu::noinline]] int map(const Node& node, std::array<int, 3> operands) {
    return stage_.emit({.dtype = node.type.dtype, .fn = node.fn, .operands = operands});
  }

  // The instruction that gives node `id` at `positions`.
  int value(NodeId id, const Strided& positions, int depth) {
    const Node& node = graph_[id];
    if (stored_[id]) return load(id, positions);
    const std::pair key(id, positions);
    if (const auto found = values_.find(key); found != values_.end()) return found->second;

    // Under a broadcast or a sliding window, each element would be computed many times.
    const int64_t cost = stage_.size() * (indices_.empty() ? 1 : kGatheredCost);
    const bool repeats = !cheap_[id] && (points_[id] += cost) > node.type.size();
    const bool hides_indices =
        !indices_.empty() && node.prim != Prim::Map && node.prim != Prim::View;
    if (repeats || hides_indices || depth > kMostDepth || stage_.code.size() > kMostInstructions) {
      return block(MustStore{id});
    }
    const int result = compute(id, positions, depth);
    values_.emplace(key, result);
    return result;
  }

  int compute(NodeId id, const Strided& positions, int depth) {
    const Node& node = graph_[id];
    if (node.prim == Prim::View) {
      const std::optional<Strided> composed = follow(id, positions, node.view());
      return composed ? value(node.operands[0], *composed, depth + 1) : kBlocked;
    }
    note_origin(node);
    if (node.prim == Prim::Concat) return concat(id, positions, depth);
    if (node.prim == Prim::Gather) return gather(id, positions, depth);
    if (node.prim == Prim::Iota) return load(id, positions);
    std::array<int, 3> operands = {-1, -1, -1};
    for (size_t index = 0; index < node.operands.size(); ++index) {
      operands[index] = value(node.operands[index], positions, depth + 1);
      if (operands[index] == kBlocked) return kBlocked;
    }
    return map(node, operands);
  }

  [[gnu::noinline]] int concat(NodeId id, const Strided& positions, int depth) {
    const Node& node = graph_[id];
    const int64_t extent = node.type.shape[node.index()];
    const int64_t inner = Strided::dense(node.type.shape).strides[node.index()];
    const Shape blocks{node.type.size() / (extent * inner), extent, inner};
    const auto indices = coordinates(positions, blocks);
    if (!indices) return block(split_for_coordinates(positions, blocks), id);

    // Find the part that holds the first point, and cut the domain where it leaves that part.
    const Strided& along = (*indices)[1];
    const std::vector<int64_t>& starts = part_starts(id);
    const auto part = std::ranges::upper_bound(starts, along.offset) - starts.begin() - 1;
    const int64_t start = starts[part];
    const int64_t end = starts[part + 1];
    if (const auto [lowest, highest] = along.bounds(); lowest < start || highest >= end) {
      const int axis = along.axes_by_stride()[0];
      const int64_t stride = along.strides[axis];
      const auto [low, high] = along.sliced(axis, 0, 1).bounds();
      const int64_t room = stride > 0 ? end - 1 - high : low - start;
      const int64_t fitting = std::max<int64_t>(room, 0) / std::abs(stride) + 1;
      return block(Cut{axis, std::min(fitting, along.shape[axis] - 1), id});
    }
    const int64_t skipped = (extent - (end - start)) * inner;
    Strided inside = positions;
    inside.offset -= (*indices)[0].offset * skipped + start * inner;
    for (int axis = 0; axis < inside.rank(); ++axis) {
      inside.strides[axis] -= (*indices)[0].strides[axis] * skipped;
    }
    return value(node.operands[part], inside, depth + 1);
  }

  const std::vector<int64_t>& part_starts(NodeId concat) {
    std::vector<int64_t>& starts = part_starts_[concat];
    if (starts.empty()) {
      starts.push_back(0);
      for (const NodeId part : graph_[concat].operands) {
        starts.push_back(starts.back() + graph_[part].type.shape[graph_[concat].index()]);
      }
    }
    return starts;
  }

  [[gnu::noinline]] int gather(NodeId id, const Strided& positions, int depth) {
    const Node& node = graph_[id];
    Instruction load{.kind = Instruction::Load, .dtype = node.type.dtype};
    Strided unindexed = node.view();
    for (size_t axis = 0; axis + 1 < node.operands.size(); ++axis) {
      std::optional<Access> index = locate(node.operands[axis + 1], positions);
      if (!index) return kBlocked;
      load.indices.push_back({std::move(*index), unindexed.strides[axis], unindexed.shape[axis]});
      unindexed.shape[axis] = 1;
    }
    std::optional<Strided> base = follow(id, positions, unindexed);
    if (!base) return kBlocked;
    load.access.positions = std::move(*base);
    if (!stored_[behind_views(graph_, node.operands[0])])
      return compute_gathered(node.operands[0], load, depth);
    std::optional<Access> data = locate(node.operands[0], with_index_axes(load));
    if (!data) {
      const auto* split = std::get_if<AxisSplit>(&obstacle_);
      const bool splits_an_index = split != nullptr && split->axis >= positions.rank();
      return splits_an_index ? block(MustStore{node.operands[0]}) : kBlocked;
    }
    load.access.tensor = data->tensor;
    set_with_index_axes(load, std::move(data->positions));
    return stage_.emit(std::move(load));
  }

  // Computes only the elements of `data` that `load` picks, by gathering from the maps' operands.
  int compute_gathered(NodeId data, const Instruction& load, int depth) {
    auto outer_values = std::exchange(values_, {});
    indices_ = load.indices;
    uses_indices_ = false;
    const int result = value(data, with_index_axes(load), depth + 1);
    indices_.clear();
    values_ = std::move(outer_values);
    // Some load has to check that the indices are in range.
    if (result != kBlocked && !uses_indices_) return block(MustStore{behind_views(graph_, data)});
    return result;
  }

  const Graph& graph_;
  const std::vector<bool>& given_;
  std::vector<bool> cheap_;
  // Such a loop is not cut into pieces, since only a whole one can be an epilogue.
  std::vector<bool> follows_product_;
  std::vector<bool> stored_;
  absl::flat_hash_map<NodeId, std::vector<int64_t>> part_starts_;

  // The attempt in hand.
  NodeId root_ = 0;
  Stage stage_;
  absl::flat_hash_map<std::pair<NodeId, Strided>, int> values_;
  absl::flat_hash_map<NodeId, int64_t> points_;
  Obstacle obstacle_;
  // Behind a gather, its indices. Positions then have an axis for each, after the domain's.
  std::vector<Index> indices_;
  bool uses_indices_ = false;
};

}  // namespace

std::vector<Stage> build_stages(const Graph& graph, const std::vector<bool>& given, bool fuse) {
  return StageBuilder(graph, given, fuse).run();
}

}  // namespace ingot
