#include "cpu/blocking.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "backend/sort_by.h"
#include "cpu/kernels/table.h"

namespace ingot::cpu {
namespace {

// Flattened blocks stay smaller, so that all their copies fit in the first cache.
constexpr int64_t kBlockPoints = 4096;
constexpr int64_t kFlattenedBlockPoints = 2048;
constexpr int64_t kTransposedRows = 32;
constexpr int64_t kFarApart = 512;
constexpr int64_t kAliasingBytes = 2048;

// Rough costs, in cycles.
constexpr double kStepCost = 5;
constexpr double kTranscendentalCost = 50;
constexpr double kPartialChunkCost = 15;
constexpr double kRowCopyCost = 9;
constexpr double kOffsetCost = 2;
constexpr double kRowFoldCost = 8;
constexpr double kBlockCost = 60;
constexpr double kCacheMissCost = 1.5;
constexpr double kFarRowCost = 30;

// A load or store, for the cost model.
struct Traffic {
  Shape strides;
  int bytes;
  bool is_store;
  /// For a gather, the axes along which some index changes.
  std::vector<bool> indexed;
  std::vector<Shape> index_strides = {};
};

std::vector<Traffic> traffic_of(const Stage& stage) {
  std::vector<Traffic> list;
  for (const Instruction& source : stage.code) {
    if (source.kind > Instruction::Iota) continue;
    Traffic traffic{source.access.positions.strides, source.dtype.bytes(), false,
                    std::vector<bool>(stage.domain.size())};
    for (const Index& index : source.indices) {
      traffic.index_strides.push_back(index.access.positions.strides);
      for (size_t axis = 0; axis < stage.domain.size(); ++axis) {
        if (index.access.positions.strides[axis] != 0) traffic.indexed[axis] = true;
      }
    }

    list.push_back(std::move(traffic));
  }
  for (const Sink& sink : stage.sinks) {
    if (sink.reduction) continue;
    list.push_back({sink.access.positions.strides, stage.code[sink.value].dtype.bytes(), true,
                    std::vector<bool>(stage.domain.size())});
  }
  return list;
}

// Folds `outer` into `inner` if every access steps through the two as through one axis.
bool try_merge_axes(Stage& stage, int outer, int inner) {
  bool fits = stage.is_reduced(outer) == stage.is_reduced(inner);
  stage.for_each_access([&](const Access& access) {
    fits &=
        access.positions.strides[outer] == access.positions.strides[inner] * stage.domain[inner];
  });
  if (!fits) return false;
  stage.domain[inner] *= std::exchange(stage.domain[outer], 1);
  stage.for_each_access([&](Access& access) { access.positions.shape = stage.domain; });
  return true;
}

class CostModel {
 public:
  CostModel(const Stage& stage, int64_t chunk)
      : stage_(stage), traffic_(traffic_of(stage)), chunk_(chunk), copies_(is_plain_copy(stage)) {
    for (const Instruction& instruction : stage.code) {
      const bool is_map = instruction.kind == Instruction::Map;
      chunk_cost_ += is_map && is_transcendental(instruction.fn) ? kTranscendentalCost : kStepCost;
    }
  }

  /// `row` is -1 where there is no second axis.
  Blocking evaluate(int row, int column, bool flattened) const {
    const int64_t height = row < 0 ? 1 : stage_.domain[row];
    const int64_t width = column < 0 ? 1 : stage_.domain[column];
    const auto along = [](const auto& values, int axis) {
      return axis < 0 ? 0 : int64_t{values[axis]};
    };

    // A plain copy runs no program, and its load and its store are one pass.
    const double overhead = copies_ ? 0.5 : 1;
    // Copies cost by the element, less those that all rows of a block share.
    double each_point = 0;
    double each_column = 0;
    bool wants_rows = false;
    for (const Traffic& traffic : traffic_) {
      const int64_t across = along(traffic.strides, column);
      const int64_t down = along(traffic.strides, row);
      const bool gathers_rows = along(traffic.indexed, row) != 0;
      const bool gathers = along(traffic.indexed, column) != 0;
      const bool in_runs = !gathers && (across == 0 || across == 1);
      const bool in_place = in_runs && !gathers_rows && (!flattened || down == across * width);
      // No prefetcher follows short rows that lie far apart, and they may share a set of the cache.
      if (across == 1 && width < chunk_ && std::abs(down) >= kFarApart)
        each_point += kFarRowCost / static_cast<double>(width);
      if (across != 0 && across * traffic.bytes % kAliasingBytes == 0) each_point += kCacheMissCost;
      if (in_place && !copies_) continue;
      const bool is_transposed = !in_runs && std::abs(down) == 1;
      const bool is_shuffle =
          across > 1 && across <= 4 && (!traffic.is_store || (down == 1 && height == across));
      // Most of a gather's cost is in its offsets, unless all rows share them.
      const bool own_offsets =
          std::ranges::any_of(traffic.index_strides, [&](const Shape& strides) {
            return along(strides, column) != 0 && (height == 1 || along(strides, row) != 0);
          });
      // Indices are read where they lie, one by one.
      for (const Shape& strides : traffic.index_strides) {
        each_point +=
            own_offsets && std::abs(along(strides, column)) > 1 ? kOffsetCost + kCacheMissCost : 0;
      }
      wants_rows |= gathers && !own_offsets && width > kBlockPoints;
      const double element = gathers         ? 1 + (own_offsets ? kOffsetCost : 0)
                             : in_runs       ? 0.1
                             : is_shuffle    ? (traffic.bytes < 4 ? 0.25 : 0.5)
                             : is_transposed ? 0.6
                                             : 1;
      const bool is_spread =
          flattened && across == 0 && !gathers && width <= chunk_ / kChunkVectors;
      const double each_row = is_spread ? 1 : kRowCopyCost * (gathers_rows ? 1.5 : overhead);
      const double cost = element + each_row / static_cast<double>(width);
      // Flattened, even a row that all share is copied for each, unless the copy can be kept.
      const bool is_copied_again =
          flattened && !in_runs && (gathers || moves_elsewhere(traffic, column));
      const bool is_shared = down == 0 && !gathers_rows && height > 1 && !is_copied_again;
      (is_shared && !copies_ ? each_column : each_point) += cost;
      wants_rows |= !in_runs && down != 0 && std::abs(down) < std::abs(across);
      const int64_t nearest =
          std::min(std::abs(across), down != 0 ? std::abs(down) : std::abs(across));
      if (nearest > 8) each_point += down == 0 ? 0 : kCacheMissCost;
    }

    Blocking blocking{.flattened = flattened};
    const int64_t points = flattened ? kFlattenedBlockPoints : kBlockPoints;
    const int64_t least_rows = wants_rows ? std::min(height, kTransposedRows) : 1;
    // The copies of several operands that all rows share have to fit the first cache together.
    const int64_t room = each_column > 0 ? points / 4 : points / least_rows;
    const int64_t most_columns =
        std::max(std::min(room, points / least_rows) / chunk_, int64_t{1}) * chunk_;
    blocking.columns =
        std::min(width, round_up(ceil_div(width, ceil_div(width, most_columns)), chunk_));
    blocking.rows = std::clamp(
        points / (flattened || copies_ ? blocking.columns : round_up(blocking.columns, chunk_)),
        least_rows, height);

    const auto area = static_cast<double>(blocking.rows * blocking.columns);
    const int64_t run = flattened ? blocking.rows * blocking.columns : width;
    double each_run = static_cast<double>(ceil_div(run, chunk_)) * chunk_cost_;
    const bool folds_columns = column >= 0 && stage_.is_reduced(column);
    const bool stores = std::ranges::any_of(traffic_, &Traffic::is_store);
    const bool overlaps = !stage_.reduces() && run > chunk_;
    if (run % chunk_ != 0 && !overlaps && (stores || folds_columns)) each_run += kPartialChunkCost;
    if (folds_columns) each_run += kRowFoldCost;
    if (row >= 0 && stage_.is_reduced(row)) {
      // Flattened, the rows of a block are folded at the end. Otherwise each waits for the one
      // before.
      each_run += flattened ? area * area / static_cast<double>(height * width) : kRowFoldCost;
    }
    blocking.cycles_per_point = (copies_ ? 0 : each_run / static_cast<double>(run)) + each_point +
                                each_column / static_cast<double>(blocking.rows) +
                                kBlockCost * overhead / area;
    return blocking;
  }

  /// The longest stride along an axis, which orders the outer loops.
  int64_t reach(int axis) const {
    int64_t longest = 0;
    for (const Traffic& traffic : traffic_)
      longest = std::max(longest, std::abs(traffic.strides[axis]));
    return longest;
  }

 private:
  bool moves_elsewhere(const Traffic& traffic, int column) const {
    for (int axis = 0; axis < std::ssize(stage_.domain); ++axis) {
      if (axis != column && stage_.domain[axis] > 1 && traffic.strides[axis] != 0) return true;
    }
    return false;
  }

  const Stage& stage_;
  std::vector<Traffic> traffic_;
  int64_t chunk_;
  bool copies_;
  double chunk_cost_ = 2 * kStepCost;
};

}  // namespace

bool is_plain_copy(const Stage& stage) {
  return stage.code.size() == 1 && stage.code[0].kind == Instruction::Load &&
         stage.code[0].indices.empty() && stage.sinks.size() == 1 && !stage.reduces();
}

Blocking arrange(Stage& stage, int fixed, int64_t chunk) {
  const bool is_epilogue =
      std::ranges::count(stage.code, Instruction::Product, &Instruction::kind) > 0;
  const int last = static_cast<int>(stage.domain.size()) - 1;
  std::vector<int> axes;
  for (int axis = fixed; axis <= (is_epilogue ? last - 1 : last); ++axis) {
    if (stage.domain[axis] > 1) axes.push_back(axis);
  }
  for (int outer = 0; outer < std::ssize(axes); ++outer) {
    for (int inner = 0; inner < std::ssize(axes); ++inner) {
      if (inner == outer || (is_epilogue && inner != outer + 1)) continue;
      if (!try_merge_axes(stage, axes[outer], axes[inner])) continue;
      axes.erase(axes.begin() + outer--);
      break;
    }
  }

  const CostModel model(stage, chunk);
  Blocking best{.cycles_per_point = std::numeric_limits<double>::infinity()};
  int best_row = -1;
  int best_column = -1;
  const auto consider = [&](int row, int column) {
    const bool can_flatten = row >= 0 && !stage.is_reduced(column) &&
                             stage.domain[column] <= kFlattenedBlockPoints / 4 &&
                             !is_plain_copy(stage);
    for (const bool flattened : {false, true}) {
      if (flattened && !can_flatten) continue;
      const Blocking blocking = model.evaluate(row, column, flattened);
      if (blocking.cycles_per_point >= best.cycles_per_point) continue;
      best = blocking;
      best_row = row;
      best_column = column;
    }
  };
  if (is_epilogue) {
    consider(axes.empty() ? -1 : axes.back(), last);
  } else {
    sort_by(axes, [&](int axis) { return -model.reach(axis); });
    if (axes.size() < 2) consider(-1, axes.empty() ? -1 : axes[0]);
    for (auto column = axes.rbegin(); column != axes.rend(); ++column) {
      for (auto row = axes.rbegin(); row != axes.rend(); ++row) {
        if (row != column) consider(*row, *column);
      }
    }
  }

  std::vector<int> order(fixed);
  std::iota(order.begin(), order.end(), 0);
  for (const int axis : axes) {
    if (axis != best_row && axis != best_column) order.push_back(axis);
  }
  order.insert(order.end(), {best_row, best_column});
  stage.permute(order);
  return best;
}

}  // namespace ingot::cpu
