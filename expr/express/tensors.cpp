#include <array>

#include "backend/tensor.h"
#include "expr/express/layout.h"
#include "ingot/express.h"

namespace ingot {
inline namespace express {

Var _Input(const Ints& shape, Dimensionformat order, DType dtype) {
  return make_input(shape.values, dtype, order);
}

Var _Const(float value, const Ints& shape, Dimensionformat order) {
  const std::vector<float> values(element_count(shape.values), value);
  return _Const(values.data(), shape, order);
}

Var _Const(const void* data, const Ints& shape, Dimensionformat order, DType dtype) {
  return make_constant(data, shape.values, dtype, order);
}

Var _Scalar(const void* data, DType dtype) { return _Const(data, {}, NHWC, dtype); }

Var _Clone(const Var& source, bool deep_copy) {
  if (!source) return nullptr;
  if (!deep_copy) return call("identity", {source});
  Var copy = make_input(source->shape(), source->dtype(), source->order());
  copy->input(source);
  return copy;
}

Var _Fill(const Var& shape, const Var& value) { return call("full", {value, shape}); }
Var _ZerosLike(const Var& x) { return call("zeros_like", {x}); }

Var _Range(const Var& start, const Var& limit, const Var& step) {
  return call("range", {start, limit, step});
}

Var _LinSpace(const Var& start, const Var& stop, const Var& count) {
  const auto as_start = [&](const Var& x) { return call("cast_like", {x, start}); };
  const Var index = as_start(call("range", {_ZerosLike(count), count}));
  const Var gaps = as_start(_Maximum(count - 1, scalar_like(count, 1)));
  return start + index * ((stop - start) / gaps);
}

Var _OneHot(const Var& indices, const Var& depth, const Var& on, const Var& off, int axis) {
  // The op counts a negative index from the end, so send those out of range.
  const Var wide = _Cast<int64_t>(indices);
  const Var hot = _Select(_Less(wide, _Scalar<int64_t>(0)), _Scalar(INT64_MAX), wide);
  return call("one_hot", {hot, depth, _Stack({_Reshape(off, {}), _Reshape(on, {})})},
              {{"axis", axis}}, indices->order());
}

Var _Shape(const Var& x, bool nchw) {
  return call("shape_of", {nchw ? _Convert(x, NCHW) : x}, {{"dtype", "int32"}});
}
Var _Size(const Var& x) { return call("size_of", {x}, {{"dtype", "int32"}}); }
Var _Rank(const Var& x) { return _Size(_Shape(x)); }

// The original order only matters to MNN's packed layout, which Ingot never shows.
Var _Reshape(const Var& x, const Ints& shape, Dimensionformat /*original_order*/) {
  return call("reshape", {x}, {{"shape", shape.values}});
}
Var _Reshape(const Var& x, const Var& shape) { return call("reshape", {x, shape}, {}, x->order()); }

Var _Transpose(const Var& x, const Ints& perm) {
  return call("transpose", {x}, {{"perm", perm.values}});
}
Var _Transpose(const Var& x, const Var& perm) { return call("transpose", {x, perm}); }
Var _Permute(const Var& x, const Ints& perm) { return _Transpose(x, perm); }

Var _Convert(const Var& x, Dimensionformat order) {
  if (x->order() == order) return x;
  return call("to_layout", {x}, {{"layout", layout_name(order)}}, order);
}

Var _Squeeze(const Var& x, const Ints& axes) {
  return call("squeeze", {x}, {{"axes", axes.values}});
}
Var _Unsqueeze(const Var& x, const Ints& axes) {
  return call("unsqueeze", {x}, {{"axes", axes.values}});
}
Var _ExpandDims(const Var& x, int axis) { return _Unsqueeze(x, {axis}); }
Var _ExpandDims(const Var& x, const Var& axis) {
  return call("unsqueeze", {x, axis}, {}, x->order());
}
Var _BroadcastTo(const Var& x, const Var& shape) {
  return call("expand", {x, shape}, {}, x->order());
}
Var _Tile(const Var& x, const Var& repeats) { return call("tile", {x, repeats}); }
Var _Reverse(const Var& x, const Var& axes) { return call("flip", {x, axes}); }

Var _Concat(const std::vector<Var>& parts, int axis) {
  return call("concat", parts, {{"axis", axis}});
}
Var _Stack(const std::vector<Var>& parts, int axis) {
  return call("stack", parts, {{"axis", axis}});
}

std::vector<Var> _Unstack(const Var& x, int axis) {
  const int64_t count = call("move_axis", {x}, {{"source", axis}, {"destination", 0}})->shape()[0];
  if (count == 0) return {};
  std::vector<Var> parts = _Split(x, {count}, axis);
  for (Var& part : parts) part = _Squeeze(part, {axis});
  return parts;
}

std::vector<Var> _Split(const Var& x, const Ints& sizes, int axis) {
  const Attribute parts = sizes.values.size() == 1 ? Attribute("sections", sizes.values[0])
                                                   : Attribute("sizes", sizes.values);
  return call_multi("split", {x}, {parts, {"axis", axis}});
}

Var _Slice(const Var& x, const Var& starts, const Var& sizes) {
  return call("slice_sized", {x, starts, sizes});
}

Var _StridedSlice(const Var& x, const Var& starts, const Var& ends, const Var& steps,
                  int32_t begin_mask, int32_t end_mask, int32_t ellipsis_mask,
                  int32_t new_axis_mask, int32_t shrink_axis_mask) {
  return call("strided_slice", {x, starts, ends, steps},
              {{"begin_mask", begin_mask},
               {"end_mask", end_mask},
               {"ellipsis_mask", ellipsis_mask},
               {"new_axis_mask", new_axis_mask},
               {"shrink_axis_mask", shrink_axis_mask}});
}

Var _Pad(const Var& x, const Var& paddings, PadValueMode mode) {
  constexpr std::array kModes = {"constant", "reflect", "symmetric", "edge"};
  return call("pad", {x, _Reshape(paddings, {-1, 2})}, {{"mode", kModes.at(mode)}}, x->order());
}

Var _Gather(const Var& x, const Var& indices) { return _GatherV2(x, indices); }
Var _GatherV2(const Var& x, const Var& indices, const Var& axis) {
  return call("gather", {x, indices, axis}, {}, x->order());
}
Var _GatherElements(const Var& x, const Var& indices, const Var& axis) {
  return call("gather_elements", {x, indices, axis});
}
Var _GatherND(const Var& x, const Var& indices) {
  return call("gather_nd", {x, indices}, {}, x->order());
}

Var _DepthToSpace(const Var& x, int block_size) {
  return call("depth_to_space", {x}, {{"block_size", block_size}, layout_of(x)});
}
Var _SpaceToDepth(const Var& x, int block_size) {
  return call("space_to_depth", {x}, {{"block_size", block_size}, layout_of(x)});
}
Var _ChannelShuffle(const Var& x, int groups) {
  return call("channel_shuffle", {_Convert(x, NCHW)}, {{"groups", groups}});
}

}  // namespace express
}  // namespace ingot
