#include "expr/ops/shaping.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

Value crop(const OpCall& call) {
  Value x = call[0];
  const Value like = call[1];
  require_rank("like", like, x.rank());
  const int first = normalize_axis(call.integer("axis"), x.rank());
  const Shape offsets = per_axis(call, "offsets", x.rank() - first, 0);
  for (const int axis : axis_range(first, x.rank())) {
    x = slice(x, axis, offsets[axis - first], like.dim(axis));
  }
  return x;
}

/// Where the crops fall along one axis of the pictures. Each member is `[boxes, count]`, shaped to
/// broadcast to the result.
struct Samples {
  Value low;
  Value high;
  /// The share of `high`.
  Value fraction;
  Value is_inside;
};

// `axis` is 1 for the rows and 2 for the columns.
Samples place_samples(const Value& boxes, int axis, int64_t count, int64_t extent, bool nearest) {
  const auto edge = [&](int column) { return along_axis(slice(boxes, 1, column, 1), 0, 4); };
  const Value start = edge(axis - 1);
  const Value end = edge(axis + 1);
  const Value index =
      along_axis(cast(iota(boxes.trace(), count, index_type(count)), boxes.dtype()), axis, 4);
  // Dividing last puts the edges of a box from 0 to 1 exactly on the picture's, and never outside.
  const Value position =
      count == 1 ? (start + end) * (extent - 1) * 0.5
                 : (start * (count - 1 - index) + end * index) * (extent - 1) / (count - 1);
  const Value inside = at_most(at_least(position, 0), extent - 1);
  const auto pixel = [&](Fn rounding) {
    return at_most(cast(map(rounding, {inside}), index_type(extent)), extent - 1);
  };
  return {pixel(nearest ? Fn::RoundAway : Fn::Floor), pixel(Fn::Ceil),
          inside - map(Fn::Floor, {inside}), equal(inside, position)};
}

Value crop_and_resize(const OpCall& call) {
  require_rank("input", call[0], 4);
  require_float("boxes", call[1]);
  require_integer("box_indices", call[2]);
  require_rank("box_indices", call[2], 1);
  require_shape("boxes", call[1], {call[2].size(), 4});
  const Shape size = required_list(call, 3, "size");
  require_length("size", size.size(), 2);
  if (size[0] < 1 || size[1] < 1)
    fail("size holds ", size[0], " and ", size[1], " but must be positive");
  if (extent_of(call[0], {1, 2}) == 0) fail("input is ", to_string(call[0]), ", with no pixels");

  const bool nearest = choice(call, "mode", {"linear", "nearest"}) == 1;
  const Value x = call[0];
  const DType result_type = x.dtype().is_float() ? x.dtype() : DType(DType::Float32);
  const DType real = arithmetic_type(result_type);
  const Samples rows = place_samples(widen(call[1]), 1, size[0], x.dim(1), nearest);
  const Samples columns = place_samples(widen(call[1]), 2, size[1], x.dim(2), nearest);
  const auto pixel = [&](const Value& row, const Value& column) {
    return cast(gather(x, {0, 1, 2}, {along_axis(call[2], 0, 4), row, column},
                       {call[2].size(), size[0], size[1], x.dim(3)}, {3}),
                real);
  };
  const auto mix = [&](const Value& low, const Value& high, const Samples& samples) {
    return low + (high - low) * cast(samples.fraction, real);
  };
  const auto line = [&](const Value& row) {
    return mix(pixel(row, columns.low), pixel(row, columns.high), columns);
  };
  const Value y =
      nearest ? pixel(rows.low, columns.low) : mix(line(rows.low), line(rows.high), rows);
  return cast(select(map(Fn::And, {rows.is_inside, columns.is_inside}), y,
                     scalar_like(y, call.real("extrapolation_value"))),
              result_type);
}

}  // namespace

OpList crop_ops() {
  return {
      {"crop", "x like", "axis=2 offsets=0",
       "Cuts the axes from `axis` on to the extents of `like`, starting at `offsets`: one for each "
       "of them, or one for all.",
       crop},
      {"crop_and_resize", "x boxes box_indices #size?", "size? mode=linear extrapolation_value=0",
       "Resamples each box `[y1, x1, y2, x2]`, in fractions of its picture of `[N, H, W, C]`, to "
       "`size`, as TensorFlow's `CropAndResize`. The mode is `linear` or `nearest`, and integers "
       "give `float32`.",
       crop_and_resize},
  };
}

}  // namespace ingot
