#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "ingot/dtype.h"

namespace ingot {

/// An affine map from the points of a box to element positions: `offset + index · strides`. Views,
/// memory layouts, and the loads and stores of a loop are all such maps.
struct Strided {
  Shape shape;
  Shape strides;
  int64_t offset = 0;

  /// Row-major.
  static Strided dense(const Shape& shape);
  /// Dense, with the axes nested as in `order`, outermost first.
  static Strided dense(const Shape& shape, const std::vector<int>& order);

  int rank() const { return static_cast<int>(shape.size()); }
  /// Whether point `i`, counted row-major, maps to `offset + i`.
  bool is_contiguous() const;
  /// The lowest and the highest position reached. The box must not be empty.
  std::pair<int64_t, int64_t> bounds() const;
  /// The number of points, leaving out the axes along which the position does not move.
  int64_t footprint() const;
  /// The position of the point that is number `index` in row-major order.
  int64_t at(int64_t index) const;
  /// The axes longer than 1, from the longest stride to the shortest.
  std::vector<int> axes_by_stride() const;

  /// Axis `i` of the result is axis `order[i]` of this map, or a new axis of extent 1 where that
  /// is -1. Omitted axes stay at index 0.
  Strided permuted(const std::vector<int>& order) const;
  /// The axes from `first` to `end` alone.
  Strided axes(int first, int end) const;
  Strided sliced(int axis, int64_t start, int64_t count, int64_t step = 1) const;
  /// Replaces `axis` by two axes, of which the second has extent `inner`.
  Strided split(int axis, int64_t inner) const;
  /// The same positions in the same order, over as few axes as possible.
  Strided coalesced() const;

  /// Strides along axes of extent 1 do not count.
  bool operator==(const Strided& other) const;

  template <typename State>
  friend State AbslHashValue(State state, const Strided& map) {
    for (int axis = 0; axis < map.rank(); ++axis) {
      const int64_t stride = map.shape[axis] == 1 ? 0 : map.strides[axis];
      state = State::combine(std::move(state), map.shape[axis], stride);
    }
    return State::combine(std::move(state), map.offset, map.rank());
  }
};

/// Calls `visit(position)` for each point of `map`, in row-major order.
template <typename Visit>
void for_each_position(const Strided& map, Visit&& visit) {
  for (const int64_t extent : map.shape) {
    if (extent == 0) return;
  }
  Shape index(map.shape.size());
  int64_t position = map.offset;
  for (int axis = 0; axis >= 0;) {
    visit(position);
    for (axis = map.rank() - 1; axis >= 0; --axis) {
      position += map.strides[axis];
      if (++index[axis] < map.shape[axis]) break;
      position -= map.strides[axis] * map.shape[axis];
      index[axis] = 0;
    }
  }
}

/// Reads the positions of `access` as row-major indices into `shape`, and gives the index along
/// each axis of `shape` as a map of its own. Fails where one of those is not affine.
std::optional<std::vector<Strided>> coordinates(const Strided& access, const Shape& shape);

/// `inner` after `outer`, whose positions count the points of `inner` in row-major order. Fails
/// where strides cannot express the result.
std::optional<Strided> compose(const Strided& outer, const Strided& inner);

struct AxisSplit {
  int axis;
  int64_t inner;
};

/// A split of one of `access`'s axes that brings a failed `coordinates` closer to success. This is
/// how a loop follows a reshape of a transposed tensor with no copy.
std::optional<AxisSplit> split_for_coordinates(const Strided& access, const Shape& shape);
/// The same, for a failed `compose`.
std::optional<AxisSplit> split_to_compose(const Strided& outer, const Strided& inner);

/// The one axis that `coordinate` moves along, if there is exactly one.
std::optional<int> sole_axis(const Strided& coordinate);

}  // namespace ingot
