#include <limits>

#include "formats/tflite/rules.h"

// The ops that make, move and pick elements.
namespace ingot::tflite {
namespace {

using enum Form;

// The shape is an input or else an option, where old files write [0] for a scalar. The
// microcontroller runtime needs neither, since it trusts the declared result.
Outputs reshape_op(Node& node) {
  if (node.has(1) && (node.declared(1).rank() == 1 || !find_constant(node[1])))
    return node.call({node[0], node[1]});
  if (!node.options) return reshape(node[0], node.output().shape);
  const Shape shape = node.options.integers(0);
  return reshape(node[0], shape == Shape{0} ? Shape() : shape);
}

Outputs pad(Node& node) {
  const TensorDef& result = node.output();
  if (node.has(2) || !result.quantization) return node.call(node.operands());
  return node.call(
      {node[0], node[1], node.builder.scalar(result.quantization->zero_point[0], result.dtype())});
}

Outputs mirror_pad(Node& node) {
  return node.call(node.operands(), {{"mode", node.options.flag(0) ? "symmetric" : "reflect"}});
}

Outputs strided_slice(Node& node) {
  const bool ends_are_lengths = node.options.flag(5);
  return node.call({node[0], node[1], ends_are_lengths ? node[1] + node[2] : node[2], node[3]});
}

Terms split_into_outputs(const Node& node, const Terms& operands, int64_t axis) {
  const size_t count = node.op.outputs.size();
  return emit_several(count, "split", operands, {{"axis", axis}, {"sections", count}});
}

Outputs split(Node& node) { return split_into_outputs(node, {node[1]}, node.axis(0)); }
Outputs split_by_sizes(Node& node) {
  return split_into_outputs(node, {node[0], node[1]}, node.axis(2));
}

Outputs unpack(Node& node) {
  const int64_t axis = node.options.get<int32_t>(1);
  Terms parts = split_into_outputs(node, {node[0]}, axis);
  for (Term& part : parts) part = squeeze(part, axis);
  return parts;
}

Outputs fill(Node& node) { return node.call({node[1], node[0]}); }
Outputs rank(Node& node) { return node.call({emit("shape_of", {node[0]})}); }

Outputs broadcast_shapes(Node& node) {
  const Term both = emit("expand", {emit("zeros", {node[0]}), node[1]});
  return node.call({both}, {{"dtype", node.output().dtype()}});
}

// A vector of conditions picks whole rows.
Outputs select(Node& node) {
  Term condition = node[0];
  if (node.declared(0).rank() == 1) {
    for (int axis = 1; axis < node.declared(1).rank(); ++axis)
      condition = unsqueeze(condition, axis);
  }
  return node.call({condition, node[1], node[2]});
}

Outputs coordinates(Node& node) { return emit("transpose", {node.call({node[0]})}); }

Outputs gather_op(Node& node) {
  int64_t axis = node.options.get<int32_t>(0);
  int64_t batch_axes = node.options.get<int32_t>(1);
  const int index_rank = node.declared(1).rank();
  if (batch_axes < 0) batch_axes += index_rank;
  if (batch_axes == 0) return gather(node[0], node[1], axis);
  if (axis < 0) axis += node.declared(0).rank();
  if (batch_axes < 0 || axis < batch_axes || axis >= node.declared(0).rank())
    fail_damaged("its axis is ", axis, ", with ", batch_axes, " batch axes");
  // This gives [batch…, indices…, axes before `axis`…, axes after…], and the middle two then swap.
  Term y = emit("gather_nd", {move_axis(node[0], axis, batch_axes), unsqueeze(node[1], -1)},
                {{"batch_dims", batch_axes}});
  for (int64_t i = 0; i < axis - batch_axes; ++i) y = move_axis(y, index_rank + i, batch_axes + i);
  return y;
}

// The inputs are what to look up, the keys and their rows. The second result marks the hits.
Outputs hashtable_lookup(Node& node) {
  const Term matches = cast(emit("equal", {unsqueeze(node[0], 1), node[1]}), DType::UInt8);
  const Term hits = emit("reduce_max", {matches}, {{"axes", 1}});
  const Term rows = move_axis(gather(node[2], emit("argmax", {matches}, {{"axis", 1}}), 0), 0, -1);
  return Terms{move_axis(emit("where", {hits, rows, number_like(rows, 0)}), -1, 0), hits};
}

// A negative index marks nothing.
Outputs one_hot(Node& node) {
  const Term indices = node[0];
  const Term is_negative = emit("less", {indices, number_like(indices, 0)});
  const Term beyond = emit("cast_like", {reshape(node[1], {}), indices});
  return node.call(
      {emit("where", {is_negative, beyond, indices}), node[1], emit("stack", {node[3], node[2]})});
}

Outputs top_k(Node& node) {
  const Terms best = emit_several(2, "top_k", node.operands());
  return Terms{best[0], cast(best[1], node.output(1).dtype())};
}

Outputs unique(Node& node) {
  const Terms found = emit_several(3, "unique", {node[0]}, node.attributes);
  return Terms{found[0], cast(found[2], node.output(1).dtype())};
}

Term with_diagonal(Term diagonal, Term rows, Term columns, Term elsewhere) {
  const Term is_diagonal = emit("equal", {unsqueeze(count_to(rows), 1), count_to(columns)});
  return emit("where", {is_diagonal, unsqueeze(fit_axis(diagonal, -1, rows), -1), elsewhere});
}

Outputs diagonal_matrix(Node& node) {
  const Term size = extent_of(node[0], -1);
  return with_diagonal(node[0], size, size, number_like(node[0], 0));
}

Outputs set_diagonal(Node& node) {
  return with_diagonal(node[1], extent_of(node[0], -2), extent_of(node[0], -1), node[0]);
}

// The start is data, such as a place in a cache, so this gathers where a slice would need a new
// plan.
Outputs update_slice(Node& node) {
  const int axes = node.declared(0).rank();
  if (!node.declared(0).has_rank) throw Unsupported("an input of unknown rank");
  Term update = node[1];
  Term is_inside = node.builder.scalar(true, DType::Bool);
  for (int axis = 0; axis < axes; ++axis) {
    const int64_t declared = node.declared(0).extent(axis);
    if (declared >= 0 && declared == node.declared(1).extent(axis)) continue;
    const Term whole = extent_of(node[0], axis);
    const Term part = cast(extent_of(node[1], axis), DType::Int32);
    const Term zero = number_like(part, 0);
    const Term wanted = cast(clip(between(node[2], 0, axis, axis + 1), 0, INT32_MAX), DType::Int32);
    const Term offsets =
        count_to(whole) - emit("minimum", {wanted, cast(whole, DType::Int32) - part});
    const Term clamped = emit("clip", {offsets, zero, part + -1});
    update = gather(update, clamped, axis);
    Shape along(axes - axis, 1);
    along[0] = -1;
    is_inside = emit("logical_and", {is_inside, reshape(emit("equal", {offsets, clamped}), along)});
  }
  return emit("where", {is_inside, update, node[0]});
}

// The inputs are indices, updates and the result's shape.
Outputs scatter(Node& node) {
  return node.call({emit("full", {number_like(node[1], 0), node[2]}), node[0], node[1]});
}

// The inputs are indices, the result's shape, values and what lies elsewhere.
Outputs sparse_to_dense(Node& node) {
  const Term indices = node.declared(0).rank() == 2 ? node[0] : reshape(node[0], {-1, 1});
  return node.call({emit("full", {node[3], node[1]}), indices,
                    emit("expand", {node[2], extent_of(indices, 0)})});
}

// Folds the rows of input 0 into `count` segments. Those with a negative number go to a spare one.
Term fold_segments(Node& node, Term count, double start) {
  const Term numbers = node[1];
  const Term spare = cast(reshape(count, {1}), DType::Int64);
  const Term row_shape = emit("shape_of", {node[0]}, {{"start", node.declared(1).rank()}});
  const Term first = emit("full", {number_like(node[0], start), concat({spare + 1, row_shape}, 0)});
  const Term indices = unsqueeze(emit("clip", {numbers}, {{"min", -1}}), -1);
  return between(node.call({first, indices, node[0]}), 0, 0, -1);
}

// A cast to an integer type saturates.
double largest(const Node& node) {
  return node.declared(0).dtype() == DType::Float64 ? std::numeric_limits<double>::max()
                                                    : std::numeric_limits<float>::max();
}

Outputs sorted_segment_sum(Node& node) {
  return fold_segments(node, emit("clip", {emit("reduce_max", {node[1]})}, {{"min", -1}}) + 1, 0);
}
Outputs segment_sum(Node& node) { return fold_segments(node, node[2], 0); }
Outputs segment_product(Node& node) { return fold_segments(node, node[2], 1); }
Outputs segment_maximum(Node& node) { return fold_segments(node, node[2], -largest(node)); }
Outputs segment_minimum(Node& node) { return fold_segments(node, node[2], largest(node)); }

// Parts that share the result's scale and zero point are only copied.
Outputs concatenate(Node& node) {
  const TensorDef& result = node.output();
  const auto differs = [&](size_t input) {
    const std::optional<Quantization>& own = node.declared(input).quantization;
    return own && (own->scale != result.quantization->scale ||
                   own->zero_point != result.quantization->zero_point);
  };
  for (size_t input = 0; input < node.op.inputs.size(); ++input) {
    if (result.is_quantized() && result.quantization && differs(input)) node.form = kReal;
  }
  return node.call(node.operands());
}

constexpr Rule kRules[] = {
    {"BATCH_TO_SPACE_ND", kStored, "batch_to_space", 0, "layout=NHWC"},
    {"BROADCAST_ARGS", kStored, "shape_of", 0, "", broadcast_shapes},
    {"BROADCAST_TO", kStored, "expand"},
    {"CONCATENATION", kStored, "concat", 10, "axis:i0", concatenate},
    {"DEPTH_TO_SPACE", kStored, "depth_to_space", 94, "layout=NHWC block_size:i0"},
    {"DYNAMIC_UPDATE_SLICE", kStored, "", 0, "", update_slice},
    {"EXPAND_DIMS", kStored, "unsqueeze"},
    {"FILL", kStored, "full", 0, "", fill},
    {"GATHER", kStored, "", 23, "", gather_op},
    {"GATHER_ND", kStored, "gather_nd"},
    {"HASHTABLE_LOOKUP", kStored, "", 0, "", hashtable_lookup},
    {"MATRIX_DIAG", kStored, "", 0, "", diagonal_matrix},
    {"MATRIX_SET_DIAG", kStored, "", 0, "", set_diagonal},
    {"MIRROR_PAD", kStored, "pad", 77, "", mirror_pad},
    {"ONE_HOT", kStored, "one_hot", 61, "axis:i0", one_hot},
    {"PACK", kStored, "stack", 59, "axis:i1"},
    {"PAD", kStored, "pad", 0, "", pad},
    {"PADV2", kStored, "pad", 0, "", pad},
    {"RANGE", kStored, "range"},
    {"RANK", kStored, "size_of", 0, "dtype=int32", rank},
    {"RESHAPE", kStored, "reshape", 17, "allowzero=1", reshape_op},
    {"REVERSE_SEQUENCE", kStored, "reverse_sequence", 87, "time_axis:i0 batch_axis:i1"},
    {"REVERSE_V2", kStored, "flip"},
    {"SCATTER_ND", kStored, "scatter_nd", 0, "reduction=add", scatter},
    {"SEGMENT_SUM", kStored, "scatter_nd", 0, "reduction=add", sorted_segment_sum},
    {"SELECT", kStored, "where", 0, "", select},
    {"SELECT_V2", kStored, "where"},
    {"SLICE", kStored, "slice_sized"},
    {"SPACE_TO_BATCH_ND", kSameScale, "space_to_batch", 0, "layout=NHWC"},
    {"SPACE_TO_DEPTH", kStored, "space_to_depth", 19, "layout=NHWC block_size:i0"},
    {"SPARSE_TO_DENSE", kStored, "scatter_nd", 0, "", sparse_to_dense},
    {"SPLIT", kStored, "", 0, "", split},
    {"SPLIT_V", kStored, "", 0, "", split_by_sizes},
    {"SQUEEZE", kStored, "squeeze", 30, "axes:v0"},
    {"STRIDED_SLICE", kStored, "strided_slice", 32,
     "begin_mask:i0 end_mask:i1 ellipsis_mask:i2 new_axis_mask:i3 shrink_axis_mask:i4",
     strided_slice},
    {"TILE", kStored, "tile"},
    {"TOPK_V2", kStored, "", 0, "", top_k},
    {"TRANSPOSE", kStored, "transpose"},
    {"UNIQUE", kStored, "", 0, "sorted=0", unique},
    {"UNPACK", kStored, "", 64, "", unpack},
    {"UNSORTED_SEGMENT_MAX", kStored, "scatter_nd", 0, "reduction=max", segment_maximum},
    {"UNSORTED_SEGMENT_MIN", kStored, "scatter_nd", 0, "reduction=min", segment_minimum},
    {"UNSORTED_SEGMENT_PROD", kStored, "scatter_nd", 0, "reduction=mul", segment_product},
    {"UNSORTED_SEGMENT_SUM", kStored, "scatter_nd", 0, "reduction=add", segment_sum},
    {"WHERE", kStored, "nonzero", 0, "", coordinates},
    {"ZEROS_LIKE", kStored, "zeros_like"},
};

}  // namespace

Rules indexing_rules() { return kRules; }

}  // namespace ingot::tflite
