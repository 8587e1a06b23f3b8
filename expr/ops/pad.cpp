#include <algorithm>

#include "expr/ops/formulas.h"
#include "expr/ops/number_attribute.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

enum class Mode { kConstant, kEdge, kReflect, kSymmetric, kWrap };

struct Amounts {
  Shape before;
  Shape after;
};

Amounts read_amounts(const OpCall& call) {
  const int rank = call[0].rank();
  const std::optional<Shape> given = optional_list(call, 3, "axes");
  const std::vector<int> axes = given ? normalize_axes(*given, rank) : axis_range(0, rank);
  const Shape pads = required_list(call, 1, "pads");
  require_length("pads", pads.size(), 2 * axes.size());
  const bool in_pairs = call[1] && call[1].rank() == 2 && call[1].dim(1) == 2;

  Amounts amounts{Shape(rank), Shape(rank)};
  for (size_t i = 0; i < axes.size(); ++i) {
    amounts.before[axes[i]] = pads[in_pairs ? 2 * i : i];
    amounts.after[axes[i]] = pads[in_pairs ? 2 * i + 1 : axes.size() + i];
  }
  return amounts;
}

// Applies the negative amounts, and leaves the others in `amounts`.
Value crop(Value x, Amounts& amounts) {
  for (int axis = 0; axis < x.rank(); ++axis) {
    int64_t& before = amounts.before[axis];
    int64_t& after = amounts.after[axis];
    const int64_t extent = x.dim(axis);
    const int64_t total = checked_add(checked_add(before, after), extent);
    if (total < 0) fail("pads of ", before, " and ", after, " exceed axis ", axis, "'s ", extent);
    const int64_t start = -std::clamp<int64_t>(before, -extent, 0);
    const int64_t kept = std::max<int64_t>(extent - start + std::min<int64_t>(after, 0), 0);
    if (kept != extent) x = slice(x, axis, start, kept);
    before = std::clamp<int64_t>(before, 0, total);
    after = total - kept - before;
  }
  return x;
}

// Pads by gathering, which serves where the padding holds the input more than once.
Value pad_periodically(const Value& x, int axis, int64_t before, int64_t after, Mode mode) {
  const int64_t extent = x.dim(axis);
  const int64_t period =
      mode == Mode::kWrap ? extent : 2 * extent - (mode == Mode::kReflect ? 2 : 0);
  const Value index = iota(x.trace(), before + extent + after, DType::Int64);
  const Value phase =
      map(Fn::Rem, {index + (period - before % period), scalar_like(index, period)});
  const Value mirrored = (mode == Mode::kReflect ? period : period - 1) - phase;
  return take(x, select(below(phase, extent), phase, mirrored), axis);
}

Value pad_from_input(const Value& x, int axis, int64_t before, int64_t after, Mode mode) {
  const int64_t extent = x.dim(axis);
  if (extent == 0) fail("axis ", axis, " of ", to_string(x), " has no elements to pad with");
  const bool repeats_edge = mode == Mode::kEdge || extent == 1;
  const int64_t skipped = mode == Mode::kReflect ? 1 : 0;
  if (!repeats_edge && std::max(before, after) > extent - skipped) {
    return pad_periodically(x, axis, before, after, mode);
  }

  const auto border = [&](bool at_start, int64_t count) {
    if (repeats_edge) return repeat(slice(x, axis, at_start ? 0 : extent - 1, 1), axis, count);
    if (mode == Mode::kWrap) return slice(x, axis, at_start ? extent - count : 0, count);
    return flip(slice(x, axis, at_start ? skipped : extent - skipped - count, count), axis);
  };
  Values parts = {x};
  if (before > 0) parts.insert(parts.begin(), border(true, before));
  if (after > 0) parts.push_back(border(false, after));
  return concat(parts, axis);
}

Value fill_value(const OpCall& call) {
  if (!call[2] || call[2].size() == 0) return number_attribute(call, "value", call[0]);
  require_same_dtype("input", call[0], "value", call[2]);
  return as_scalar("value", call[2]);
}

Value pad_op(const OpCall& call) {
  const auto mode =
      static_cast<Mode>(choice(call, "mode", {"constant", "edge", "reflect", "symmetric", "wrap"}));
  Amounts amounts = read_amounts(call);
  Value x = crop(call[0], amounts);
  if (mode == Mode::kConstant) return pad(x, amounts.before, amounts.after, fill_value(call));
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (amounts.before[axis] == 0 && amounts.after[axis] == 0) continue;
    x = pad_from_input(x, axis, amounts.before[axis], amounts.after[axis], mode);
  }
  return x;
}

}  // namespace

OpList pad_ops() {
  return {
      {"pad", "x #pads? value? #axes?", "pads? value=0 axes? mode=constant",
       "`pads` lists every axis's start, then every axis's end, or is a matrix with a row for each "
       "axis; negative amounts crop. The modes are `constant`, `edge`, `reflect`, `symmetric` and "
       "`wrap`.",
       pad_op},
  };
}

}  // namespace ingot
