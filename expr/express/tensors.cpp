#include <algorithm>
#include <array>

#include "backend/tensor.h"
#include "expr/express/arguments.h"

namespace ingot {
inline namespace express {
namespace {

Attributes masks(int32_t begin, int32_t end, int32_t ellipsis, int32_t new_axis,
                 int32_t shrink_axis) {
  return {{"begin_mask", begin},
          {"end_mask", end},
          {"ellipsis_mask", ellipsis},
          {"new_axis_mask", new_axis},
          {"shrink_axis_mask", shrink_axis}};
}

}  // namespace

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

Var _ChangeInputFormat(const Var& input, Dimensionformat order) {
  if (!input || input->order() == order) return input;
  Shape shape = input->shape();
  if (shape.size() >= 3) {
    std::rotate(shape.begin() + 1, order == NHWC ? shape.begin() + 2 : shape.end() - 1,
                shape.end());
  }
  Var replacement = make_input(shape, input->dtype(), order);
  Variable::replace(input, _Convert(replacement, input->order()));
  return replacement;
}

Var _Fill(const Var& shape, const Var& value) { return call("full", {value, shape}); }
Var _ZerosLike(const Var& x) { return call("zeros_like", {x}); }

Var _Range(const Var& start, const Var& limit, const Var& step) {
  return call("range", {start, limit, step});
}

Var _LinSpace(const Var& start, const Var& stop, const Var& count) {
  return call("linspace", {start, stop, count});
}

Var _RandomUnifom(const Var& shape, DType dtype, float low, float high, int seed0, int seed1) {
  // The large odd factor keeps nearby pairs of seeds apart.
  const uint32_t seed = static_cast<uint32_t>(seed0) + static_cast<uint32_t>(seed1) * 0x9E3779B9U;
  return call("random_uniform", {shape},
              {{"dtype", dtype}, {"low", low}, {"high", high}, {"seed", seed}});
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
Var _ReverseSequence(const Var& x, const Var& lengths, int batch_axis, int sequence_axis) {
  return call("reverse_sequence", {x, lengths},
              {{"batch_axis", batch_axis}, {"time_axis", sequence_axis}});
}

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
              masks(begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask));
}

Var _StridedSliceWrite(const Var& x, const Var& starts, const Var& ends, const Var& steps,
                       const Var& value, int32_t begin_mask, int32_t end_mask,
                       int32_t ellipsis_mask, int32_t new_axis_mask, int32_t shrink_axis_mask) {
  return call("strided_slice_update", {x, value, starts, ends, steps},
              masks(begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask),
              x->order());
}

Var _Crop(const Var& x, const Var& like, int axis, const Ints& offsets) {
  return call("crop", {x, like}, {{"axis", axis}, {"offsets", offsets.values}});
}

Var _MatrixBandPart(const Var& x, const Var& lower, const Var& upper) {
  return call("band_part", {x, lower, upper});
}

Var _Pad(const Var& x, const Var& paddings, PadValueMode mode) {
  constexpr std::array kModes = {"constant", "reflect", "symmetric", "edge"};
  return call("pad", {x, _Reshape(paddings, {-1, 2})}, {{"mode", kModes.at(mode)}}, x->order());
}

Var _DepthToSpace(const Var& x, int block_size) {
  return call("depth_to_space", {x}, {{"block_size", block_size}, layout_of(x)});
}
Var _SpaceToDepth(const Var& x, int block_size) {
  return call("space_to_depth", {x}, {{"block_size", block_size}, layout_of(x)});
}
Var _BatchToSpaceND(const Var& x, const Var& block_shape, const Var& crops) {
  return call("batch_to_space", {x, block_shape, crops}, {layout_of(x)});
}
Var _SpaceToBatchND(const Var& x, const Var& block_shape, const Var& paddings) {
  return call("space_to_batch", {x, block_shape, paddings}, {layout_of(x)});
}
Var _ChannelShuffle(const Var& x, int groups) {
  return call("channel_shuffle", {_Convert(x, NCHW)}, {{"groups", groups}});
}

}  // namespace express
}  // namespace ingot
