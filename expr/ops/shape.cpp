#include <absl/strings/str_join.h>

#include <algorithm>

#include "expr/ops/formulas.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

// Unlike `to_string`, this shows -1 as it was written.
std::string as_written(const Shape& list) { return text("[", absl::StrJoin(list, ","), "]"); }

Value reshape_op(const OpCall& call) {
  const Value x = call[0];
  const Shape wanted = required_list(call, 1, "shape");
  const auto refuse = [&](const char* reason) {
    fail("cannot reshape ", to_string(x), " to ", as_written(wanted), ": ", reason);
  };

  // Copied axes are left out on both sides, so that -1 has a value even where one of them is empty.
  Shape shape = wanted;
  Shape rest_of_input = x.shape();
  int64_t rest_of_result = 1;
  std::optional<size_t> inferred;
  for (size_t axis = 0; axis < wanted.size(); ++axis) {
    if (wanted[axis] == 0 && !call.flag("allowzero")) {
      if (axis >= x.shape().size()) refuse("a 0 copies an axis that the input lacks");
      shape[axis] = std::exchange(rest_of_input[axis], 1);
    } else if (wanted[axis] >= 0) {
      rest_of_result = checked_multiply(rest_of_result, wanted[axis]);
    } else if (wanted[axis] == -1 && !inferred) {
      inferred = axis;
    } else {
      refuse("only one extent may be negative, and it must be -1");
    }
  }
  if (inferred) {
    if (rest_of_result == 0) refuse("-1 could be any extent");
    shape[*inferred] = element_count(rest_of_input) / rest_of_result;
  }
  if (element_count(shape) != x.size()) refuse("the numbers of elements differ");
  return reshape(x, shape);
}

Value flatten(const OpCall& call) {
  const Value x = call[0];
  const int64_t given = call.integer("axis");
  const int axis = given == x.rank() ? x.rank() : normalize_axis(given, x.rank());
  return reshape(x, {extent_of(x, axis_range(0, axis)), extent_of(x, axis_range(axis, x.rank()))});
}

Value squeeze(const OpCall& call) {
  const Value x = call[0];
  std::vector<int> axes =
      normalize_axes(optional_list(call, 1, "axes").value_or(Shape{}), x.rank());
  for (const int axis : axes) {
    if (x.dim(axis) != 1) fail("axis ", axis, " of ", to_string(x), " does not have extent 1");
  }
  if (axes.empty()) {
    axes = axis_range(0, x.rank());
    std::erase_if(axes, [&](int axis) { return x.dim(axis) != 1; });
  }
  return drop_axes(x, axes);
}

Value unsqueeze(const OpCall& call) {
  const Shape given = required_list(call, 1, "axes");
  std::vector<int> axes = normalize_axes(given, call[0].rank() + static_cast<int>(given.size()));
  std::sort(axes.begin(), axes.end());
  Shape shape = call[0].shape();
  for (const int axis : axes) shape.insert(shape.begin() + axis, 1);
  return reshape(call[0], shape);
}

Value transpose(const OpCall& call) {
  const Value x = call[0];
  const std::optional<Shape> perm = optional_list(call, 1, "perm");
  if (!perm) {
    const std::vector<int> axes = axis_range(0, x.rank());
    return permute(x, {axes.rbegin(), axes.rend()});
  }
  if (perm->size() != x.shape().size()) {
    fail("perm is ", as_written(*perm), " but must list each axis of ", to_string(x));
  }
  return permute(x, normalize_axes(*perm, x.rank()));
}

Value move_axis_op(const OpCall& call) {
  const int rank = call[0].rank();
  return move_axis(call[0], normalize_axis(call.integer("source"), rank),
                   normalize_axis(call.integer("destination"), rank));
}

Value to_layout(const OpCall& call) {
  const Value x = call[0];
  const bool to_nhwc = Layout(call).is_nhwc();
  if (x.rank() < 3) return x;
  return to_nhwc ? move_axis(x, 1, x.rank() - 1) : move_axis(x, x.rank() - 1, 1);
}

Value expand_op(const OpCall& call) {
  const Shape wanted = required_list(call, 1, "shape");
  const std::optional<Shape> shape = broadcast_shapes(call[0].shape(), wanted);
  if (!shape || std::any_of(wanted.begin(), wanted.end(), [](int64_t n) { return n < 0; })) {
    fail("cannot expand ", to_string(call[0]), " to ", as_written(wanted));
  }
  return broadcast_to(call[0], *shape);
}

Value tile(const OpCall& call) {
  const Value x = call[0];
  const Shape repeats = required_list(call, 1, "repeats");
  require_length("repeats", repeats.size(), x.rank());
  Shape spaced;    // [1, d0, 1, d1, …]
  Shape repeated;  // [r0, d0, r1, d1, …]
  Shape merged;    // [r0 d0, r1 d1, …]
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (repeats[axis] < 0) fail("repeats is ", as_written(repeats), " but must not be negative");
    spaced.insert(spaced.end(), {1, x.dim(axis)});
    repeated.insert(repeated.end(), {repeats[axis], x.dim(axis)});
    merged.push_back(checked_multiply(repeats[axis], x.dim(axis)));
  }
  return reshape(broadcast_to(reshape(x, spaced), repeated), merged);
}

Value flip_op(const OpCall& call) {
  Value x = call[0];
  const std::optional<Shape> axes = optional_list(call, 1, "axes");
  for (const int axis : axes ? normalize_axes(*axes, x.rank()) : axis_range(0, x.rank())) {
    x = flip(x, axis);
  }
  return x;
}

Value concat_op(const OpCall& call) {
  return concat(call.inputs(), normalize_axis(call.integer("axis"), call[0].rank()));
}

Value stack(const OpCall& call) {
  const int axis = normalize_axis(call.integer("axis"), call[0].rank() + 1);
  Values parts;
  for (const Value& part : call.inputs()) {
    if (part.type() != call[0].type()) {
      fail("input 0 is ", to_string(call[0]), " but input ", parts.size(), " is ", to_string(part),
           "; all must have one type and shape");
    }
    parts.push_back(insert_axis(part, axis));
  }
  return concat(parts, axis);
}

int64_t divide_axis(const Value& x, int axis, int64_t divisor, const char* what) {
  if (x.dim(axis) % divisor != 0) {
    fail("the input's ", what, ", ", x.dim(axis), ", is not a multiple of ", divisor);
  }
  return x.dim(axis) / divisor;
}

// With `b` the block size, the channels are [b, b, C] in DCR mode and [C, b, b] in CRD mode.
bool is_crd(const OpCall& call) { return choice(call, "mode", {"DCR", "CRD"}) == 1; }

Value depth_to_space(const OpCall& call) {
  require_rank("input", call[0], 4);
  const Layout layout(call);
  const Value x = layout.channels_first(call[0]);
  const int64_t b = count_attribute(call, "block_size");
  const int64_t channels = divide_axis(x, 1, checked_multiply(b, b), "number of channels");
  const int64_t n = x.dim(0), height = x.dim(2), width = x.dim(3);
  const Value blocks =  // [N, C, H, b, W, b]
      is_crd(call) ? permute(reshape(x, {n, channels, b, b, height, width}), {0, 1, 4, 2, 5, 3})
                   : permute(reshape(x, {n, b, b, channels, height, width}), {0, 3, 4, 1, 5, 2});
  return layout.restore(reshape(blocks, {n, channels, height * b, width * b}));
}

Value space_to_depth(const OpCall& call) {
  require_rank("input", call[0], 4);
  const Layout layout(call);
  const Value x = layout.channels_first(call[0]);
  const int64_t b = count_attribute(call, "block_size");
  const int64_t height = divide_axis(x, 2, b, "height"), width = divide_axis(x, 3, b, "width");
  const Value blocks = reshape(x, {x.dim(0), x.dim(1), height, b, width, b});
  const Value deep =
      is_crd(call) ? permute(blocks, {0, 1, 3, 5, 2, 4}) : permute(blocks, {0, 3, 5, 1, 2, 4});
  return layout.restore(reshape(deep, {x.dim(0), extent_of(deep, {1, 2, 3}), height, width}));
}

Value channel_shuffle(const OpCall& call) {
  const Value x = call[0];
  const int axis = normalize_axis(call.integer("axis"), x.rank());
  const int64_t groups = count_attribute(call, "groups");
  Shape grouped = x.shape();
  grouped[axis] = divide_axis(x, axis, groups, "number of channels");
  grouped.insert(grouped.begin() + axis, groups);
  return reshape(move_axis(reshape(x, grouped), axis, axis + 1), x.shape());
}

}  // namespace

OpList shape_ops() {
  return {
      {"reshape", "x #shape?", "shape? allowzero=0",
       "The same elements in a new shape, where one extent may be -1. A 0 copies the input's "
       "extent, unless `allowzero`.",
       reshape_op},
      {"flatten", "x", "axis=1", "A matrix whose rows are the axes before `axis`.", flatten},
      {"squeeze", "x #axes?", "axes?", "Removes `axes`, or with none every axis of extent 1.",
       squeeze},
      {"unsqueeze", "x #axes?", "axes?", "Inserts axes of extent 1, numbered as in the result.",
       unsqueeze},
      {"transpose", "x #perm?", "perm?",
       "Axis `i` of the result is axis `perm[i]`. Without `perm`, reverses the axes.", transpose},
      {"move_axis", "x", "source destination", "Moves one axis, and keeps the others in order.",
       move_axis_op},
      {"to_layout", "x", "layout=NCHW",
       "Moves the channels from where the other layout has them. Below rank 3 it does nothing.",
       to_layout},
      {"expand", "x #shape?", "shape?", "Broadcasts `x` and `shape` against each other.",
       expand_op},
      {"tile", "x #repeats?", "repeats?", "Repeats the whole of `x`, with one count for each axis.",
       tile},
      {"flip", "x #axes?", "axes?", "Reverses `axes`, or with none all of them.", flip_op},
      {"concat", "parts...", "axis=0", "Joins along an axis.", concat_op},
      {"stack", "parts...", "axis=0", "Joins along a new axis.", stack},
      {"depth_to_space", "x", "block_size mode=DCR layout=NCHW",
       "Spreads channels over blocks of pixels. The mode `CRD` is PyTorch's pixel shuffle.",
       depth_to_space},
      {"space_to_depth", "x", "block_size mode=DCR layout=NCHW", "The inverse of `depth_to_space`.",
       space_to_depth},
      {"channel_shuffle", "x", "groups axis=1", "Interleaves `groups` equal runs of an axis.",
       channel_shuffle},
  };
}

}  // namespace ingot
