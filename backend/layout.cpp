#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "backend/passes.h"
#include "backend/sort_by.h"

namespace ingot {
namespace {

// The dense layout of `shape` that keeps close together what a loop keeps close together. The loop
// reaches the tensor by `positions`, and `distances` says how far apart it has each axis's points.
std::optional<Strided> layout_following(const Shape& shape, const Strided& positions,
                                        const Shape& distances) {
  constexpr int64_t kUnknown = std::numeric_limits<int64_t>::max();
  const auto indices = coordinates(positions, shape);
  if (!indices) return std::nullopt;
  Shape nearest(shape.size(), kUnknown);
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    bool moves = false;
    for (int axis = 0; axis < positions.rank(); ++axis) {
      if ((*indices)[dim].strides[axis] == 0) continue;
      moves = true;
      if (distances[axis] != 0) nearest[dim] = std::min(nearest[dim], std::abs(distances[axis]));
    }
    if (moves && nearest[dim] == kUnknown) return std::nullopt;
  }
  std::vector<int> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  sort_by(order, [&](int dim) { return -nearest[dim]; });
  return Strided::dense(shape, order);
}

// How far apart in memory a stage has the points of each axis: as its product counts them, or as
// its largest operand lies.
Shape distances_of(const Stage& stage) {
  Strided best{stage.domain, Shape(stage.domain.size())};
  if (stage.product) return Strided::dense(stage.domain).strides;
  for (const Instruction& load : stage.code) {
    if (load.kind != Instruction::Load) continue;
    Strided reach = load.access.positions;
    for (const Index& index : load.indices) {
      if (index.access.positions.footprint() > best.footprint()) best = index.access.positions;
      for (int axis = 0; axis < reach.rank(); ++axis) {
        if (index.access.positions.strides[axis] != 0) reach.strides[axis] += index.stride;
      }
    }
    if (reach.footprint() > best.footprint()) best = std::move(reach);
  }
  return best.strides;
}

// Where a loop enlarges a tensor by a gather, as a resize does, and is not free to choose its
// order, the tensor lies as that loop runs. Any transposing is then done while it is small.
std::optional<Strided> layout_for_enlarging(NodeId tensor, const Graph& graph, const Device& device,
                                            const Stage& reader) {
  constexpr int64_t kLeastGrowth = 4;
  const auto load = std::ranges::find_if(reader.code, [&](const Instruction& instruction) {
    return instruction.access.tensor == tensor && !instruction.indices.empty();
  });
  if (load == reader.code.end() || reader.product ||
      reader.size() < kLeastGrowth * graph[tensor].type.size()) {
    return std::nullopt;
  }
  const Access& result = reader.sinks[0].access;
  Shape distances = result.positions.strides;
  bool is_bound = std::ranges::count(graph.outputs, result.tensor) > 0 && !reader.reduces();
  for (int axis = 0; axis < std::ssize(distances); ++axis) {
    if (!reader.is_reduced(axis)) continue;
    distances[axis] = reader.size();
    is_bound = reader.domain[axis] < device.traits().run_length;
  }
  if (!is_bound) return std::nullopt;
  for (const Index& index : load->indices) {
    const std::optional<int> axis = sole_axis(index.access.positions);
    distances.push_back(axis ? int64_t{distances[*axis]} : 0);
  }
  return layout_following(graph[tensor].type.shape, with_index_axes(*load), distances);
}

std::optional<Strided> preferred_layout(NodeId tensor, const Graph& graph, const Device& device,
                                        const std::vector<Stage*>& users) {
  const Shape& shape = graph[tensor].type.shape;
  for (const Stage* user : users) {
    if (!user->product || user->product->input.tensor != tensor) continue;
    if (!device.prefers_channels_last(*user->product)) continue;
    const Strided& positions = user->product->input.positions;
    auto layout = layout_following(shape, positions, Strided::dense(positions.shape).strides);
    if (layout) return layout;
  }
  for (const Stage* user : users) {
    if (auto layout = layout_for_enlarging(tensor, graph, device, *user)) return layout;
  }
  // Of a concat's writers, a product decides, and otherwise the first.
  std::optional<Strided> layout;
  for (const Stage* user : users) {
    for (const Sink& sink : user->sinks) {
      if (sink.access.tensor != tensor || (user != users[0] && !user->product)) continue;
      layout = layout_following(shape, sink.access.positions, distances_of(*user));
      if (layout && user->product) return layout;
    }
  }
  // Where the writer has no wish, a convolution that is left, with few channels, prefers planes.
  for (const Stage* user : users) {
    if (layout || !user->product || user->product->prim != Prim::Conv) continue;
    if (user->product->input.tensor != tensor) continue;
    const Strided& positions = user->product->input.positions;
    Shape distances = Strided::dense(positions.shape).strides;
    distances.back() = distances.front() - 1;
    layout = layout_following(shape, positions, distances);
  }
  return layout;
}

// Splits the stage's axes until strides express all its accesses to `tensor` in `layout`.
bool make_fit(Stage& stage, NodeId tensor, const Strided& layout) {
  const int rank = static_cast<int>(stage.domain.size());
  std::optional<AxisSplit> split;
  bool fits = true;
  const auto check = [&](const Strided& positions) {
    if (!fits || compose(positions, layout)) return;
    fits = false;
    split = split_to_compose(positions, layout);
  };

  if (stage.product) {
    Product& product = *stage.product;
    if (product.weights && product.weights->tensor == tensor) check(product.weights->positions);
    if (!fits) return false;
    if (product.input.tensor == tensor) check(product.input.positions);
    if (!fits) {
      const bool sums_last_axis = product.prim != Prim::Pool && product.window.groups == 1;
      if (!split || !sums_last_axis || split->axis < std::ssize(product.shape) - 1) return false;
      product.input.positions = product.input.positions.split(split->axis, split->inner);
      return make_fit(stage, tensor, layout);
    }
  }
  for (const Instruction& load : stage.code) {
    if (load.access.tensor == tensor) check(with_index_axes(load));
  }
  stage.for_each_access([&](const Access& access) {
    if (access.tensor == tensor) check(access.positions);
  });
  if (fits) return true;
  if (!split || split->axis >= (stage.product ? rank - 1 : rank)) return false;
  stage.split(*split);
  return make_fit(stage, tensor, layout);
}

}  // namespace

void relocate(Stage& stage, int tensor, const Strided& layout) {
  // The callers have made sure that strides can express this.
  const auto moved = [&](const Strided& positions) { return compose(positions, layout).value(); };
  const auto move = [&](Access& access) {
    if (access.tensor == tensor) access.positions = moved(access.positions);
  };
  if (stage.product) move(stage.product->input);
  if (stage.product && stage.product->weights) move(*stage.product->weights);
  for (Instruction& load : stage.code) {
    if (load.access.tensor == tensor) set_with_index_axes(load, moved(with_index_axes(load)));
    for (Index& index : load.indices) move(index.access);
  }
  for (Sink& sink : stage.sinks) move(sink.access);
}

Layouts choose_layouts(const Graph& graph, const Device& device, std::vector<Stage>& stages) {
  Layouts layouts;
  absl::flat_hash_map<NodeId, std::vector<Stage*>> users;
  for (Stage& stage : stages) {
    const auto note = [&](NodeId tensor) {
      std::vector<Stage*>& list = users[tensor];
      if (list.empty() || list.back() != &stage) list.push_back(&stage);
    };
    for (const Access* access : stage.reads()) note(access->tensor);
    for (const Sink& sink : stage.sinks) note(sink.access.tensor);
  }
  // Inputs, constants, outputs and routines' tensors stay dense. A stage's operands are settled
  // before its results.
  for (const NodeId output : graph.outputs) users.erase(output);
  for (const Stage& stage : stages) {
    for (const Sink& sink : stage.sinks) {
      const NodeId tensor = sink.access.tensor;
      const auto entry = users.extract(tensor);
      if (entry.empty()) continue;
      const std::vector<Stage*>& list = entry.mapped();
      if (std::ranges::any_of(list, [](const Stage* user) { return user->call.has_value(); }))
        continue;
      const auto layout = preferred_layout(tensor, graph, device, list);
      if (!layout || layout->is_contiguous()) continue;
      if (std::ranges::all_of(list,
                              [&](Stage* user) { return make_fit(*user, tensor, *layout); })) {
        for (Stage* user : list) relocate(*user, tensor, *layout);
        layouts.emplace_back(tensor, *layout);
      }
    }
  }
  return layouts;
}

}  // namespace ingot
