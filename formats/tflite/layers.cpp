#include <absl/functional/function_ref.h>

#include <algorithm>
#include <array>
#include <bit>

#include "formats/tflite/rules.h"

// Products, pools, normalisations and resizing.
namespace ingot::tflite {
namespace {

using enum Form;

// The weight is [O, H, W, C / groups].
Outputs conv(Node& node) {
  const int64_t channels = node.declared(0).extent(3);
  const int64_t depth = node.declared(1).extent(3);
  const int64_t groups = depth > 0 ? std::max<int64_t>(channels / depth, 1) : 1;
  return node.call({node[0], node.weight(1), node.bias(2, 0, 1)}, {{"groups", groups}});
}

// The weight is [1, H, W, O]. Converters have written wrong multipliers, so the shapes come first.
Outputs depthwise_conv(Node& node) {
  int64_t groups = node.declared(0).extent(3);
  if (groups < 1) groups = node.declared(1).extent(3) / std::max(node.options.get<int32_t>(3), 1);
  return node.call({node[0], node.weight(1, true), node.bias(2, 0, 1)}, {{"groups", groups}});
}

// The weight is [D, H, W, C, O].
Outputs conv3d(Node& node) {
  return node.call({node[0], emit("transpose", {node[1]}, {{"perm", {4, 3, 0, 1, 2}}}), node[2]});
}

// The inputs are the result's shape, the weight, the picture and the bias. In either padding mode,
// what the windows cover beyond that shape is cut evenly, with the odd element from the end.
Term transposed_conv(Node& node, Term weight, int axes) {
  const Term x = node[2];
  const Term bias = node.bias(3, 2, 1);
  if (const std::optional<Shape> shape = node.known_integers(0)) {
    if (std::ssize(*shape) != axes + 2) fail_damaged("its result's shape is ", to_string(*shape));
    return node.call({x, weight, bias},
                     {{"auto_pad", "SAME_UPPER"},
                      {"output_shape", Shape(shape->begin() + 1, shape->end() - 1)}});
  }
  const Term whole = node.call({x, weight});
  const Term added = cast(node[0], DType::Int64) - emit("shape_of", {whole});
  const Term before = emit("clip", {added}, {{"max", 0}}) / 2;
  const Term y = emit("pad", {whole, concat({before, added - before}, 0)});
  return bias ? y + bias : y;
}

// The weight is [O, H, W, C].
Outputs transposed_conv2d(Node& node) { return transposed_conv(node, node.weight(1, true), 2); }

// The weight is [D, H, W, O, C].
Outputs transposed_conv3d(Node& node) {
  return transposed_conv(node, emit("transpose", {node[1]}, {{"perm", {4, 3, 0, 1, 2}}}), 3);
}

Outputs fully_connected(Node& node) {
  enum : uint8_t { kIsShuffled = 1, kKeepsAxes };
  if (node.options.flag(kIsShuffled)) throw Unsupported("shuffled weights");
  const TensorDef& input = node.declared(0);
  const int64_t depth = node.declared(1).extent(1);
  Term x = node.stored(0);
  if (!node.options.flag(kKeepsAxes) &&
      (input.rank() != 2 || depth < 0 || input.extent(1) != depth)) {
    x = depth >= 0 ? reshape(x, {-1, depth})
                   : emit("reshape",
                          {x, concat({node.builder.list({-1}), extent_of(node.stored(1), 1)}, 0)});
  }
  return node.call({node.real(0, x), node.weight(1), node.bias(2, 0, 1)});
}

// Only the rows that are looked up are dequantised.
Outputs embedding_lookup(Node& node) {
  const TensorDef& table = node.declared(1);
  const Term indices = node.stored(0);
  if (!node.output().dtype().is_float()) return gather(node.stored(1), indices, 0);
  if (!table.quantization) return cast(gather(node.weight(1), indices, 0), node.output().dtype());
  // The bytes are signed and symmetric, whatever the file says.
  Term rows = gather(node.stored(1), indices, 0);
  if (table.type.name == "uint8") rows = emit("bitcast", {rows}, {{"dtype", "int8"}});
  const std::vector<float>& scales = table.quantization->scale;
  if (table.quantization->axis != 0) throw Unsupported("scales that do not go by row");
  Term scale = node.builder.constant(Tensor::of({std::ssize(scales)}, scales));
  if (scales.size() > 1) scale = gather(scale, indices, 0);
  return node.call({rows, scale}, {{"dtype", node.output().dtype()}});
}

Outputs l2_pool(Node& node) { return emit("sqrt", {node.call({emit("square", {node[0]})})}); }

Outputs l2_normalize(Node& node) {
  const Term x = node[0];
  return x / emit("clip", {node.call({x})}, {{"min", 1e-6}});
}

// Here alpha scales the sum of the squares, and not their mean.
Outputs local_response(Node& node) {
  const int64_t size = 2 * int64_t{node.options.get<int32_t>(0)} + 1;
  const double alpha = node.options.get<float>(2) * static_cast<double>(size);
  return move_axis(node.call({move_axis(node[0], -1, 1)}, {{"size", size}, {"alpha", alpha}}), 1,
                   -1);
}

Outputs softmax(Node& node) {
  const auto beta = node.options.get<float>(0);
  return node.call({beta == 1 ? node[0] : node[0] * beta});
}

Term resize(Node& node, const char* coordinates) {
  return node.call({node[0], {}, {}, node.stored(1)},
                   {{"axes", {1, 2}}, {"coordinate_mode", coordinates}});
}

// Whether the file fixes both extents before and after a resize, and each pair passes `test`.
bool has_ratios(const Node& node, absl::FunctionRef<bool(int64_t from, int64_t to)> test) {
  const std::optional<Shape> sizes = node.known_integers(1);
  const auto passes = [&](int axis) {
    const int64_t from = node.declared(0).extent(axis);
    const int64_t to = (*sizes)[axis - 1];
    return from > 0 && to > 0 && test(from, to);
  };
  return sizes && sizes->size() == 2 && passes(1) && passes(2);
}

// For signed integers, LiteRT counts positions in these parts of a pixel.
constexpr int kPartBits = 10;
constexpr int kParts = 1 << kPartBits;

struct Tap {
  Term indices;
  Term weights;
};

std::array<Tap, 2> fixed_point_taps(Node& node, int axis, bool aligns_corners,
                                    bool has_half_pixels) {
  const Term from = cast(extent_of(node.stored(0), axis), DType::Int32);
  const Term to = cast(between(node.stored(1), 0, axis - 1, axis), DType::Int32);
  const double ends = aligns_corners ? -1 : 0;
  const Term gaps = emit("clip", {to + ends}, {{"min", 1}});
  const Term step = ((from + ends) * kParts + gaps / 2) / gaps;
  Term position = count_to(to) * step;
  if (has_half_pixels) position = position + step / 2 + -0.5 * kParts;
  position = emit("clip", {position, number_like(from, 0), (from + -1) * kParts});
  const Term lower = position / kParts;
  const Term fraction =
      reshape(position - lower * kParts, axis == 1 ? Shape{-1, 1, 1} : Shape{-1, 1});
  return {{{lower, number_like(fraction, kParts) - fraction},
           {(position + (kParts - 1)) / kParts, fraction}}};
}

Term resize_in_fixed_point(Node& node, bool aligns_corners, bool has_half_pixels) {
  node.form = kStored;
  const DType dtype = node.declared(0).dtype();
  const DType wide = dtype == DType::Int8 ? DType::Int32 : DType::Int64;
  const std::array<Tap, 2> rows = fixed_point_taps(node, 1, aligns_corners, has_half_pixels);
  Terms corners;
  for (const Tap& column : fixed_point_taps(node, 2, aligns_corners, has_half_pixels)) {
    const Term columns = gather(node[0], column.indices, 2);
    for (const Tap& row : rows)
      corners.push_back(cast(gather(columns, row.indices, 1), wide) *
                        cast(row.weights * column.weights, wide));
  }
  const Term sum = emit("add_n", corners) + 0.5 * kParts * kParts;
  return cast(emit("right_shift", {sum, number_like(sum, 2 * kPartBits)}), dtype);
}

Outputs resize_bilinear(Node& node) {
  const bool aligns_corners = node.options.flag(2);
  const bool has_half_pixels = node.options.flag(3);
  const auto is_exact = [ends = aligns_corners ? 1 : 0](int64_t from, int64_t to) {
    return to > ends && (from - ends) * (kParts / 2) % (to - ends) == 0;
  };
  // Where the ratio is rounded, the pixels drift by many steps' worth.
  const DType dtype = node.declared(0).dtype();
  if ((dtype == DType::Int8 || dtype == DType::Int16) && !has_ratios(node, is_exact))
    return resize_in_fixed_point(node, aligns_corners, has_half_pixels);
  if (aligns_corners) return resize(node, "align_corners");
  return resize(node, has_half_pixels ? "half_pixel" : "asymmetric");
}

bool is_power_of_two_larger(int64_t from, int64_t to) {
  return to % from == 0 && std::has_single_bit(static_cast<uint64_t>(to / from));
}

// At other ratios, which way a tie goes depends on LiteRT's own sequence of float32 operations.
Outputs resize_nearest(Node& node) {
  const bool aligns_corners = node.options.flag(0);
  const bool has_half_pixels = node.options.flag(1);
  if (!aligns_corners && has_ratios(node, is_power_of_two_larger))
    return resize(node, has_half_pixels ? "tf_half_pixel_for_nn" : "asymmetric");
  Term x = node[0];
  for (const int axis : {2, 1}) {
    const Term from = cast(extent_of(x, axis), DType::Float32);
    const Term to = cast(between(node[1], 0, axis - 1, axis), DType::Float32);
    const Term scale =
        aligns_corners ? (from + -1) / emit("clip", {to + -1}, {{"min", 1}}) : from / to;
    const Term position =
        (cast(count_to(to), DType::Float32) + (has_half_pixels ? 0.5 : 0)) * scale;
    const Term nearest = emit(aligns_corners ? "round_away" : "floor", {position});
    x = gather(x, cast(emit("minimum", {nearest, from + -1}), DType::Int32), axis);
  }
  return x;
}

constexpr std::string_view kPool =
    "layout=NHWC auto_pad:p0 strides:i2,1 kernel_shape:i4,3 activation:b5";

constexpr Rule kRules[] = {
    {"AVERAGE_POOL_2D", kSameScale, "average_pool", 5, kPool},
    {"BATCH_MATMUL", kReal, "matmul", 101, "transpose_a:b0 transpose_b:b1"},
    {"CONV_2D", kReal, "conv", 1,
     "layout=NHWC weight_layout=OHWI auto_pad:p0 strides:i2,1 activation:b3 dilations:d5,4", conv},
    {"CONV_3D", kReal, "conv", 106,
     "layout=NHWC auto_pad:p0 strides:i1,3,2 activation:b4 dilations:d5,7,6", conv3d},
    {"CONV_3D_TRANSPOSE", kReal, "conv_transpose", 106,
     "layout=NHWC strides:i1,3,2 activation:b4 dilations:d5,7,6", transposed_conv3d},
    {"DEPTHWISE_CONV_2D", kReal, "conv", 2,
     "layout=NHWC auto_pad:p0 strides:i2,1 activation:b4 dilations:d6,5", depthwise_conv},
    {"EMBEDDING_LOOKUP", kStored, "dequantize", 0, "axis=0", embedding_lookup},
    {"FULLY_CONNECTED", kReal, "gemm", 8, "transpose_b=1 activation:b0", fully_connected},
    {"L2_NORMALIZATION", kReal, "reduce_l2", 0, "axes=-1 keepdims=1", l2_normalize},
    {"L2_POOL_2D", kReal, "average_pool", 5, kPool, l2_pool},
    {"LOCAL_RESPONSE_NORMALIZATION", kReal, "lrn", 13, "bias:f1 beta:f3", local_response},
    {"LOG_SOFTMAX", kReal, "log_softmax"},
    {"MAX_POOL_2D", kSameScale, "max_pool", 5, kPool},
    {"RESIZE_BILINEAR", kSameScale, "resize", 15, "mode=linear", resize_bilinear},
    {"RESIZE_NEAREST_NEIGHBOR", kStored, "resize", 74, "nearest_mode=floor", resize_nearest},
    {"SOFTMAX", kReal, "softmax", 9, "", softmax},
    {"TRANSPOSE_CONV", kReal, "conv_transpose", 49, "layout=NHWC strides:i2,1 activation:b3",
     transposed_conv2d},
};

}  // namespace

Rules layer_rules() { return kRules; }

}  // namespace ingot::tflite
