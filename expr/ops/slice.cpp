#include <algorithm>
#include <bit>

#include "expr/ops/host/scatter.h"
#include "expr/ops/shaping.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

// Python's `x[start:end:step]` along one axis.
Value slice_between(const Value& x, int axis, int64_t start, int64_t end, int64_t step) {
  if (step == 0) fail("the step along axis ", axis, " is 0");
  const int64_t extent = x.dim(axis);
  const int64_t lowest = step > 0 ? 0 : -1;
  const auto clamped = [&](int64_t index) {
    return std::clamp(index < 0 ? index + extent : index, lowest, extent + lowest);
  };
  // A longer step takes the same one element, and could overflow a stride.
  step = std::clamp(step, -extent - 1, extent + 1);
  const int64_t distance = (clamped(end) - clamped(start)) * (step > 0 ? 1 : -1);
  if (distance <= 0) return slice(x, axis, 0, 0);
  return slice(x, axis, clamped(start), ceil_div(distance, std::abs(step)), step);
}

struct Bounds {
  Shape starts;
  Shape ends;
  Shape steps;
};

Bounds read_bounds(const OpCall& call, size_t starts_input, size_t steps_input) {
  const Shape starts = required_list(call, starts_input, "starts");
  Bounds bounds{starts, required_list(call, starts_input + 1, "ends"),
                optional_list(call, steps_input, "steps").value_or(Shape(starts.size(), 1))};
  require_length("ends", bounds.ends.size(), starts.size());
  require_length("steps", bounds.steps.size(), starts.size());
  return bounds;
}

Value slice_op(const OpCall& call) {
  Value x = call[0];
  const auto [starts, ends, steps] = read_bounds(call, 1, 4);
  const std::optional<Shape> given = optional_list(call, 3, "axes");
  if (!given) require_min_rank("input", x, static_cast<int>(starts.size()));
  const std::vector<int> axes =
      given ? normalize_axes(*given, x.rank()) : axis_range(0, static_cast<int>(starts.size()));
  require_length("axes", axes.size(), starts.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    // Unlike Python, ONNX moves a start that is too low to the first element, even going backwards.
    const int64_t start = std::max(starts[i], -x.dim(axes[i]));
    x = slice_between(x, axes[i], start, ends[i], steps[i]);
  }
  return x;
}

Value slice_sized(const OpCall& call) {
  Value x = call[0];
  const Shape starts = required_list(call, 1, "starts");
  const Shape sizes = required_list(call, 2, "sizes");
  require_length("starts", starts.size(), x.rank());
  require_length("sizes", sizes.size(), x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t extent = x.dim(axis);
    const int64_t start = starts[axis] < 0 ? starts[axis] + extent : starts[axis];
    if (start < 0 || start > extent || sizes[axis] < -1 || sizes[axis] > extent - start) {
      fail("cannot take ", sizes[axis], " elements from index ", starts[axis], " of axis ", axis,
           " of ", to_string(call[0]));
    }
    x = slice(x, axis, start, sizes[axis] == -1 ? extent - start : sizes[axis]);
  }
  return x;
}

// `x` is shaped like input 0, and the bounds are the three inputs from `first` on.
Value masked_slice(const OpCall& call, Value x, size_t first) {
  const auto [starts, ends, steps] = read_bounds(call, first, first + 2);
  const int entries = static_cast<int>(starts.size());
  const auto masked = [&](const char* mask, int entry) {
    return entry < 64 && (call.integer(mask) >> entry & 1) != 0;
  };
  if (std::popcount(static_cast<uint64_t>(call.integer("ellipsis_mask"))) > 1) {
    fail("ellipsis_mask has more than one bit set");
  }
  int indexed = 0;
  for (int i = 0; i < entries; ++i) {
    if (!masked("ellipsis_mask", i) && !masked("new_axis_mask", i)) ++indexed;
  }
  require_min_rank("input", call[0], indexed);

  int axis = 0;
  for (int i = 0; i < entries; ++i) {
    if (masked("ellipsis_mask", i)) {
      axis += call[0].rank() - indexed;
    } else if (masked("new_axis_mask", i)) {
      x = insert_axis(x, axis++);
    } else if (masked("shrink_axis_mask", i)) {
      const int64_t index = masked("begin_mask", i) ? 0 : starts[i];
      x = drop_axes(slice(x, axis, checked_index(index, x.dim(axis)), 1), {axis});
    } else {
      const bool forwards = steps[i] > 0;
      const int64_t start = masked("begin_mask", i) ? (forwards ? 0 : INT64_MAX) : starts[i];
      const int64_t end = masked("end_mask", i) ? (forwards ? INT64_MAX : INT64_MIN) : ends[i];
      x = slice_between(x, axis++, start, end, steps[i]);
    }
  }
  return x;
}

Value strided_slice(const OpCall& call) { return masked_slice(call, call[0], 1); }

// Slicing the elements' own numbers tells where each of the new values goes.
Value strided_slice_update(const OpCall& call) {
  const Value x = call[0];
  require_same_dtype("input", x, "value", call[1]);
  const Value numbers = reshape(iota(call.trace(), x.size(), index_type(x.size())), x.shape());
  const Value targets = masked_slice(call, numbers, 2);
  require_broadcasts_to("value", call[1], targets);
  const auto flat = [](const Value& part) { return reshape(part, {part.size()}); };
  const Value updates = broadcast_to(call[1], targets.shape());
  return reshape(scatter_elements(flat(x), flat(targets), flat(updates), 0), x.shape());
}

int64_t count_sections(const OpCall& call) {
  constexpr int64_t kMostSections = 1 << 20;
  const int64_t sections = call.has("sizes") && !call.has("sections")
                               ? std::ssize(call.integers("sizes"))
                               : call.integer("sections");
  if (sections < 1 || sections > kMostSections) fail("cannot make ", sections, " sections");
  return sections;
}

Shape section_sizes(const OpCall& call, int axis) {
  const int64_t extent = call[0].dim(axis);
  const int64_t sections = count_sections(call);
  std::optional<Shape> sizes = optional_list(call, 1, "sizes");
  if (!sizes) {
    sizes = Shape(sections, ceil_div(extent, sections));
    if (call.flag("uneven")) sizes->back() = -1;
  }
  require_length("sizes", sizes->size(), sections);

  int64_t left = extent;
  for (const int64_t size : *sizes) left = checked_add(left, -std::max<int64_t>(size, 0));
  if (const auto open = std::find(sizes->begin(), sizes->end(), -1); open != sizes->end()) {
    *open = std::exchange(left, 0);
  }
  if (left != 0 || *std::min_element(sizes->begin(), sizes->end()) < 0) {
    fail("cannot split axis ", axis, " of ", to_string(call[0]), " into ", sections,
         call[1] || call.has("sizes") ? " sections of those sizes" : " equal sections");
  }
  return *sizes;
}

Values split(const OpCall& call) {
  const int axis = normalize_axis(call.integer("axis"), call[0].rank());
  Values parts;
  int64_t start = 0;
  for (const int64_t size : section_sizes(call, axis)) {
    parts.push_back(slice(call[0], axis, start, size));
    start += size;
  }
  return parts;
}

}  // namespace

OpList slice_ops() {
  constexpr std::string_view kMaskedBounds =
      "starts? ends? steps? begin_mask=0 end_mask=0 ellipsis_mask=0 new_axis_mask=0 "
      "shrink_axis_mask=0";
  return {
      {"slice", "x #starts? #ends? #axes? #steps?", "starts? ends? axes? steps?",
       "As ONNX's `Slice`: bounds are clamped, and steps may be negative.", slice_op},
      {"slice_sized", "x #starts? #sizes?", "starts? sizes?",
       "`sizes` elements from `starts`, where -1 is the rest.", slice_sized},
      {"strided_slice", "x #starts? #ends? #steps?", kMaskedBounds,
       "As TensorFlow's `StridedSlice`.", strided_slice},
      {"strided_slice_update", "x value #starts? #ends? #steps?", kMaskedBounds,
       "A copy of `x` in which what `strided_slice` would take is `value`, broadcast.",
       strided_slice_update},
      {"split", "x #sizes?", "sections? sizes? axis=0 uneven=0",
       "Cuts into equal `sections`, of which `uneven` lets the last be shorter, or into `sizes`, "
       "of which one may be -1. With `sizes` as an input, `sections` gives their number.",
       split, count_sections},
  };
}

}  // namespace ingot
