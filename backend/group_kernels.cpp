#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>

#include "backend/passes.h"
#include "backend/sort_by.h"

namespace ingot {
namespace {

constexpr size_t kMostStages = 32;
// A stage or a tensor is small beside one with this many times its points.
constexpr int64_t kSmallRatio = 16;
// This much may pass between a kernel's stages by way of the arena.
constexpr int64_t kLittleBytes = 48 << 10;

bool writes(const Stage& stage, int tensor) {
  return std::ranges::any_of(stage.sinks,
                             [&](const Sink& sink) { return sink.access.tensor == tensor; });
}

// Whether `axis` alone runs through one whole digit of the positions in a tensor of `size`
// elements. Two loops that agree on that digit divide the tensor into the same rows.
bool runs_through_digit(const Strided& positions, int axis, int64_t size) {
  const int64_t stride = positions.strides[axis];
  const int64_t extent = positions.shape[axis];
  if (stride <= 0 || size % (stride * extent) != 0) return false;
  const auto indices = coordinates(positions, {size / (stride * extent), extent, stride});
  return indices && sole_axis((*indices)[1]) == axis;
}

// The axes that strips may cut. A product's columns stay together.
int cuttable_axes(const Stage& stage) {
  return static_cast<int>(stage.domain.size()) - (stage.product ? 1 : 0);
}

// A stage of the kernel in hand. `row_axes` is set for those that run strip by strip.
struct Member {
  Stage* stage;
  std::optional<std::vector<int>> row_axes;
};

// Grows a kernel backwards from its last stage.
class Group {
 public:
  Group(const Graph& graph, const Device& device, const absl::flat_hash_map<int, int>& user_count,
        Stage& last)
      : graph_(&graph), device_(&device), traits_(device.traits()), user_count_(&user_count) {
    std::vector<int> axes;
    for (int axis = 0; axis < cuttable_axes(last); ++axis) {
      if (last.domain[axis] > 1 && !last.is_reduced(axis)) axes.push_back(axis);
    }
    members_.push_back({&last, axes});
  }

  // `weight` is the size of the largest loop among the stage and the loops that lead up to it.
  bool try_add(Stage& stage, int64_t weight) {
    const auto runs_alone = [&](const Stage& other) {
      if (!other.product) return other.call.has_value();
      const Stage* const alone[] = {&other};
      return other.domain != other.product->shape || !device_->accepts_block(alone, 0);
    };
    if (runs_alone(stage) || runs_alone(*members_[0].stage) || members_.size() >= kMostStages)
      return false;
    int64_t passed = 0;
    bool is_sibling = false;
    bool feeds_whole_stage = false;
    for (const Member& member : members_) {
      for (const Access* access : member.stage->reads()) {
        if (!writes(stage, access->tensor)) continue;
        passed = std::max(passed, size_of(access->tensor));
        feeds_whole_stage |= !member.row_axes;
      }
      for (const Sink& sink : stage.sinks) is_sibling |= writes(*member.stage, sink.access.tensor);
    }
    if (passed == 0 && !is_sibling) return false;

    const bool is_block = stage.product || has_product();
    if (passed > 0 && !feeds_whole_stage && (is_block || weight * kSmallRatio > points())) {
      Group grown = *this;
      grown.add_by_rows(stage);
      if (grown.strips_are_practical()) {
        *this = std::move(grown);
        return true;
      }
    }
    if (is_block) return false;
    if (passed * kSmallRatio > std::max(points(), stage.size()) && passed > traits_.run_length) {
      return false;
    }
    members_.push_back({&stage, std::nullopt});
    return true;
  }

  Kernel finish(Schedule& schedule) {
    Kernel kernel;
    const bool use_strips = strips_pay();
    if (use_strips) {
      const Strips strips = choose_strips();
      for (const int row : strips.order) {
        kernel.rows.push_back(extent_of_row(row));
        kernel.strip.push_back(strips.extents[row]);
      }
      for (const int tensor : local_tensors()) {
        const DType dtype = (*graph_)[tensor].type.dtype;
        const int64_t elements = localize(tensor, strips);
        schedule.locals.push_back({tensor, {Buffer::Local, kernel.local_bytes, dtype, elements}});
        kernel.local_bytes += round_up(elements * dtype.bytes(), kAlignment);
      }
      for (Member& member : members_) {
        if (!member.row_axes) continue;
        for (const int row : strips.order)
          member.stage->row_axes.push_back((*member.row_axes)[row]);
      }
    }
    for (auto member = members_.rbegin(); member != members_.rend(); ++member) {
      auto& list = use_strips && member->row_axes ? kernel.strip_stages : kernel.stages;
      list.push_back(std::move(*member->stage));
    }
    return kernel;
  }

 private:
  struct Strips {
    std::vector<int> order;  // The rows, outermost in memory first.
    Shape extents;           // By row.
    int64_t count = 1;
  };

  int64_t size_of(int tensor) const { return (*graph_)[tensor].type.size(); }
  const std::vector<int>& last_rows() const { return members_[0].row_axes.value(); }
  int64_t extent_of_row(int row) const { return members_[0].stage->domain[last_rows()[row]]; }

  int64_t points() const {
    int64_t most = 0;
    for (const Member& member : members_) most = std::max(most, member.stage->work());
    return most;
  }

  bool has_product() const {
    return std::ranges::any_of(
        members_, [](const Member& member) { return member.stage->product.has_value(); });
  }

  // The axis of `stage` along which it writes just what each reader reads along row axis `row`.
  std::optional<int> matching_axis(const Stage& stage, size_t row) const {
    std::optional<int> found;
    for (const Member& reader : members_) {
      if (!reader.row_axes) continue;
      const int theirs = (*reader.row_axes)[row];
      for (const Instruction& load : reader.stage->code) {
        if (!load.indices.empty() && writes(stage, load.access.tensor)) return std::nullopt;
      }
      if (const std::optional<Product>& product = reader.stage->product) {
        if ((product->weights && writes(stage, product->weights->tensor)) ||
            (writes(stage, product->input.tensor) && !product->reads_own_row(theirs))) {
          return std::nullopt;
        }
      }
      for (const Access* read : reader.stage->reads()) {
        for (const Sink& sink : stage.sinks) {
          if (sink.access.tensor != read->tensor) continue;
          const Strided& written = sink.access.positions;
          int ours = 0;
          while (ours < written.rank() &&
                 (written.strides[ours] != read->positions.strides[theirs] ||
                  written.shape[ours] != read->positions.shape[theirs])) {
            ++ours;
          }
          const int64_t size = size_of(read->tensor);
          if (ours >= cuttable_axes(stage) || found.value_or(ours) != ours ||
              stage.is_reduced(ours) || !runs_through_digit(written, ours, size) ||
              !runs_through_digit(read->positions, theirs, size)) {
            return std::nullopt;
          }
          found = ours;
        }
      }
    }
    return found;
  }

  // Keeps only the row axes that the new stage shares.
  void add_by_rows(Stage& stage) {
    std::vector<int> axes;
    for (size_t row = 0; row < last_rows().size();) {
      if (const std::optional<int> axis = matching_axis(stage, row)) {
        axes.push_back(*axis);
        ++row;
        continue;
      }
      for (Member& member : members_) {
        if (member.row_axes) member.row_axes->erase(member.row_axes->begin() + std::ssize(axes));
      }
    }
    members_.push_back({&stage, axes});
  }

  // The tensors that only the strips touch.
  std::vector<int> local_tensors() const {
    std::vector<int> tensors;
    for (const Member& writer : members_) {
      for (const Sink& sink : writer.stage->sinks) {
        const int tensor = sink.access.tensor;
        const auto uses = std::ranges::count_if(members_, [&](const Member& member) {
          return member.row_axes &&
                 (writes(*member.stage, tensor) ||
                  std::ranges::count(member.stage->reads(), tensor, &Access::tensor) > 0);
        });
        if (uses == user_count_->at(tensor) && std::ranges::count(tensors, tensor) == 0) {
          tensors.push_back(tensor);
        }
      }
    }
    return tensors;
  }

  Strips choose_strips() const {
    // The largest operand shows how the rows lie in memory.
    const auto row_count = static_cast<int>(last_rows().size());
    Shape distances(row_count);
    int64_t largest = 0;
    Shape sizes{1};
    for (const Member& member : members_) {
      if (!member.row_axes) continue;
      sizes.push_back(member.stage->size());
      member.stage->for_each_access([&](const Access& access) {
        if (access.tensor < 0 || access.positions.footprint() < largest) return;
        largest = access.positions.footprint();
        for (int row = 0; row < row_count; ++row) {
          distances[row] = std::abs(access.positions.strides[(*member.row_axes)[row]]);
        }
      });
    }
    Strips strips{std::vector<int>(row_count), Shape(row_count)};
    std::iota(strips.order.begin(), strips.order.end(), 0);
    sort_by(strips.order, [&](int row) { return -distances[row]; });

    // What must stay in the cache is what the largest loop shares with the next largest.
    std::ranges::sort(sizes, std::greater());
    int64_t points_per_row = std::max(sizes[1], sizes[0] / kSmallRatio);
    for (int row = 0; row < row_count; ++row)
      points_per_row = ceil_div(points_per_row, extent_of_row(row));
    int64_t wanted = std::max<int64_t>(traits_.strip_points / points_per_row, 1);
    int64_t rows = 1;
    for (int row = 0; row < row_count; ++row) rows *= extent_of_row(row);
    if (points() > traits_.parallel_points) {
      wanted = std::min(wanted, ceil_div(rows, 4 * traits_.fewest_strips));
    }
    const int64_t fitting = traits_.most_local_bytes / std::max<int64_t>(local_bytes() / rows, 1);
    wanted = std::clamp<int64_t>(fitting, 1, wanted);
    if (row_count > 0 && distances[strips.order.back()] == 1) {
      wanted = round_up(wanted, traits_.run_length);
    }
    for (auto row = strips.order.rbegin(); row != strips.order.rend(); ++row) {
      const int64_t extent = extent_of_row(*row);
      strips.extents[*row] = std::min(wanted, extent);
      strips.count *= ceil_div(extent, strips.extents[*row]);
      wanted = std::max<int64_t>(wanted / extent, 1);
    }
    return strips;
  }

  int64_t local_bytes() const {
    int64_t bytes = 0;
    for (const int tensor : local_tensors()) bytes += (*graph_)[tensor].type.bytes();
    return bytes;
  }

  bool strips_are_practical() const {
    const Strips strips = choose_strips();
    int64_t bytes = local_bytes();
    for (int row = 0; row < std::ssize(strips.extents); ++row)
      bytes = bytes / extent_of_row(row) * strips.extents[row];
    if (bytes > traits_.most_local_bytes ||
        (strips.count < traits_.fewest_strips && points() > traits_.parallel_points)) {
      return false;
    }
    std::vector<const Stage*> stages;
    for (const Member& member : members_) stages.push_back(member.stage);
    return !has_product() || device_->accepts_block(stages, strips.count);
  }

  // One large loop with only a little to pass on runs best whole, in the order of its memory.
  bool strips_pay() const {
    int in_strips = 0;
    int large = 0;
    for (const Member& member : members_) {
      in_strips += member.row_axes ? 1 : 0;
      large += member.row_axes && member.stage->size() * kSmallRatio > points() ? 1 : 0;
    }
    return in_strips > 1 && (large > 1 || has_product() || choose_strips().count == 1 ||
                             local_bytes() > kLittleBytes);
  }

  // Shrinks a tensor to the rows of one strip. Returns how many elements are left.
  int64_t localize(int tensor, const Strips& strips) {
    const auto writer = std::ranges::find_if(
        members_, [&](const Member& member) { return writes(*member.stage, tensor); });
    const Strided& written = std::ranges::find(writer->stage->sinks, tensor, [](const Sink& sink) {
                               return sink.access.tensor;
                             })->access.positions;
    const std::vector<int>& axes = writer->row_axes.value();
    std::vector<int> rows = strips.order;
    std::ranges::sort(rows, {}, [&](int row) { return -written.strides[axes[row]]; });

    // The tensor as its row digits with the gaps between them, whole and within one strip.
    Shape whole;
    Shape within;
    int64_t above = size_of(tensor);
    for (const int row : rows) {
      const int64_t stride = written.strides[axes[row]];
      const int64_t gap = above / (stride * extent_of_row(row));
      whole.insert(whole.end(), {gap, extent_of_row(row)});
      within.insert(within.end(), {gap, strips.extents[row]});
      above = stride;
    }
    whole.push_back(above);
    within.push_back(above);
    const Strided layout{whole, Strided::dense(within).strides};
    for (const Member& member : members_) relocate(*member.stage, tensor, layout);
    return element_count(within);
  }

  const Graph* graph_;
  const Device* device_;
  DeviceTraits traits_;
  const absl::flat_hash_map<int, int>* user_count_;
  std::vector<Member> members_;  // The last stage first.
};

}  // namespace

Schedule group_kernels(const Graph& graph, const Device& device, std::vector<Stage> stages,
                       bool fuse) {
  absl::flat_hash_map<int, int> user_count;
  absl::flat_hash_map<int, int64_t> weight_of_tensor;
  std::vector<int64_t> weights;
  for (const NodeId output : graph.outputs) ++user_count[output];
  for (const Stage& stage : stages) {
    std::vector<int> used;
    int64_t weight = stage.size();
    for (const Access* access : stage.reads()) {
      used.push_back(access->tensor);
      weight = std::max(weight, weight_of_tensor[access->tensor]);
    }
    weights.push_back(weight);
    for (const Sink& sink : stage.sinks) {
      used.push_back(sink.access.tensor);
      weight_of_tensor[sink.access.tensor] = stage.product ? 0 : weight;
    }
    std::ranges::sort(used);
    used.erase(std::unique(used.begin(), used.end()), used.end());
    for (const int tensor : used) ++user_count[tensor];
  }

  Schedule schedule;
  for (auto index = std::ssize(stages) - 1; index >= 0;) {
    Group group(graph, device, user_count, stages[index--]);
    while (fuse && index >= 0 && group.try_add(stages[index], weights[index])) --index;
    schedule.kernels.push_back(group.finish(schedule));
  }
  std::ranges::reverse(schedule.kernels);
  return schedule;
}

}  // namespace ingot
