#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "ingot/var.h"

// The `_Name` functions, which have the names, arguments and results of MNN's Express API. Their
// namespace is inline, so that the MNN headers can offer them without the rest of Ingot.
namespace ingot {
inline namespace express {

/// A shape or a list of axes: a braced list, or a vector of any integer type.
struct Ints {
  Ints() = default;
  Ints(std::initializer_list<int64_t> list) : values(list) {}
  template <std::integral Int>
  Ints(const std::vector<Int>& list) : values(list.begin(), list.end()) {}

  std::vector<int64_t> values;
};

/// `CAFFE` uses the given pads, and rounds a pool's extents up. `SAME` puts odd padding at the end.
enum PaddingMode { CAFFE, VALID, SAME };
enum PoolingMode { MAXPOOL, AVEPOOL };
enum PadValueMode { CONSTANT, REFLECT, SYMMETRIC, EDGE };

// Inputs and constants.

Var _Input(const Ints& shape = {}, Dimensionformat order = NC4HW4, DType dtype = DType::Float32);
Var _Const(float value, const Ints& shape = {}, Dimensionformat order = NHWC);
Var _Const(const void* data, const Ints& shape = {}, Dimensionformat order = NHWC,
           DType dtype = DType::Float32);
Var _Scalar(const void* data, DType dtype);
template <typename T>
Var _Scalar(T value) {
  return _Scalar(&value, dtype_of<T>());
}
/// The same formula under a name of its own, or with `deep_copy` an input that holds its value.
Var _Clone(const Var& source, bool deep_copy = false);
Var _Fill(const Var& shape, const Var& value);
Var _ZerosLike(const Var& x);
Var _Range(const Var& start, const Var& limit, const Var& step);
Var _LinSpace(const Var& start, const Var& stop, const Var& count);
/// An index that is negative or too large gives only `off`.
Var _OneHot(const Var& indices, const Var& depth, const Var& on, const Var& off, int axis = -1);

// Casts. A type may be given by its name or its ONNX number too.

Var _Cast(const Var& x, DType dtype);
Var _Cast(const Var& x, std::string_view name);
Var _Cast(const Var& x, int64_t onnx_number);
/// Without this, `DType::Int8` would pass for an ONNX number.
inline Var _Cast(const Var& x, DType::Kind kind) { return _Cast(x, DType(kind)); }
template <typename T>
Var _Cast(const Var& x) {
  return _Cast(x, dtype_of<T>());
}

// Arithmetic.

Var _Add(const Var& a, const Var& b);
Var _Subtract(const Var& a, const Var& b);
Var _Multiply(const Var& a, const Var& b);
Var _Divide(const Var& a, const Var& b);
Var _FloorDiv(const Var& a, const Var& b);
/// Both give the remainder the divisor's sign.
Var _FloorMod(const Var& a, const Var& b);
Var _Mod(const Var& a, const Var& b);
Var _Pow(const Var& x, const Var& exponent);
Var _Minimum(const Var& a, const Var& b);
Var _Maximum(const Var& a, const Var& b);
Var _SquaredDifference(const Var& a, const Var& b);
Var _Atan2(const Var& y, const Var& x);
Var _BiasAdd(const Var& x, const Var& bias);
Var _BitwiseAnd(const Var& a, const Var& b);
Var _BitwiseOr(const Var& a, const Var& b);
Var _BitwiseXor(const Var& a, const Var& b);

/// `coefficients` is empty, or `{1, 0}` to give `a` alone.
Var _Prod(const Var& a, const Var& b, const std::vector<float>& coefficients);
Var _Sum(const Var& a, const Var& b, const std::vector<float>& coefficients);
Var _Max(const Var& a, const Var& b, const std::vector<float>& coefficients);
Var _Sub(const Var& a, const Var& b, const std::vector<float>& coefficients);

Var _Sign(const Var& x);
Var _Abs(const Var& x);
Var _Negative(const Var& x);
Var _Floor(const Var& x);
Var _Ceil(const Var& x);
/// Ties go away from zero.
Var _Round(const Var& x);
Var _Square(const Var& x);
Var _Sqrt(const Var& x);
Var _Rsqrt(const Var& x);
Var _Reciprocal(const Var& x);
Var _Exp(const Var& x);
Var _Expm1(const Var& x);
Var _Log(const Var& x);
Var _Log1p(const Var& x);
Var _Erf(const Var& x);
Var _Sin(const Var& x);
Var _Cos(const Var& x);
Var _Tan(const Var& x);
Var _Asin(const Var& x);
Var _Acos(const Var& x);
Var _Atan(const Var& x);
Var _Sinh(const Var& x);
Var _Cosh(const Var& x);
Var _Tanh(const Var& x);
Var _Asinh(const Var& x);
Var _Acosh(const Var& x);
Var _Atanh(const Var& x);

// Comparisons and logic. Each gives `int32` zeros and ones.

Var _Equal(const Var& a, const Var& b);
Var _NotEqual(const Var& a, const Var& b);
Var _Less(const Var& a, const Var& b);
Var _LessEqual(const Var& a, const Var& b);
Var _Greater(const Var& a, const Var& b);
Var _GreaterEqual(const Var& a, const Var& b);
Var _LogicalOr(const Var& a, const Var& b);

/// `a` where the condition, a `bool` or an integer, is not zero, and `b` elsewhere.
Var _Select(const Var& condition, const Var& a, const Var& b);

// Activations.

Var _Relu(const Var& x, float slope = 0.0f);
Var _Relu6(const Var& x, float lowest = 0.0f, float highest = 6.0f);
/// One slope, or one for each channel.
Var _PRelu(const Var& x, const std::vector<float>& slopes);
Var _Elu(const Var& x, float alpha = 1.0f);
Var _Selu(const Var& x, float scale, float alpha);
/// The tanh form.
Var _Gelu(const Var& x);
Var _Sigmoid(const Var& x);
Var _Silu(const Var& x);
Var _Hardswish(const Var& x);
Var _Softplus(const Var& x);
Var _Softsign(const Var& x);
/// 1 above the threshold and 0 elsewhere, in the type of `x`.
Var _Threshold(const Var& x, float threshold = 1.0f);

// Reductions. With no axes they fold every axis. Indices and truth values are `int32`.

Var _ReduceSum(const Var& x, const Ints& axes = {}, bool keep_dims = false);
Var _ReduceMean(const Var& x, const Ints& axes = {}, bool keep_dims = false);
Var _ReduceMax(const Var& x, const Ints& axes = {}, bool keep_dims = false);
Var _ReduceMin(const Var& x, const Ints& axes = {}, bool keep_dims = false);
Var _ReduceProd(const Var& x, const Ints& axes = {}, bool keep_dims = false);
Var _ReduceAny(const Var& x, const Ints& axes = {}, bool keep_dims = false);
Var _ReduceAll(const Var& x, const Ints& axes = {}, bool keep_dims = false);
Var _ReduceSumMutable(const Var& x, const Var& axes, bool keep_dims = false);
Var _ReduceMeanMutable(const Var& x, const Var& axes, bool keep_dims = false);
Var _ReduceMaxMutable(const Var& x, const Var& axes, bool keep_dims = false);
Var _ReduceMinMutable(const Var& x, const Var& axes, bool keep_dims = false);
Var _ReduceProdMutable(const Var& x, const Var& axes, bool keep_dims = false);
Var _ReduceAnyMutable(const Var& x, const Var& axes, bool keep_dims = false);
Var _ReduceAllMutable(const Var& x, const Var& axes, bool keep_dims = false);
Var _ArgMax(const Var& x, int axis = 0);
Var _ArgMin(const Var& x, int axis = 0);
/// The mean and the variance. `shift` has no effect.
std::vector<Var> _Moments(const Var& x, const Ints& axes, const Var& shift, bool keep_dims);

// Shapes and views.

/// With `nchw`, the extents of an `NHWC` picture are listed channels first.
Var _Shape(const Var& x, bool nchw = false);
Var _Size(const Var& x);
Var _Rank(const Var& x);
/// A 0 copies the input's extent, and one -1 is inferred. The result keeps the order of `x`.
Var _Reshape(const Var& x, const Ints& shape, Dimensionformat original_order = NCHW);
Var _Reshape(const Var& x, const Var& shape);
Var _Transpose(const Var& x, const Ints& perm);
Var _Transpose(const Var& x, const Var& perm);
// Without these two, `{}` and `{0}` could as well be a null `Var`.
inline Var _Reshape(const Var& x, std::initializer_list<int64_t> shape) {
  return _Reshape(x, Ints(shape));
}
inline Var _Transpose(const Var& x, std::initializer_list<int64_t> perm) {
  return _Transpose(x, Ints(perm));
}
Var _Permute(const Var& x, const Ints& perm);
/// Moves the channels to where `order` has them.
Var _Convert(const Var& x, Dimensionformat order);
Var _Squeeze(const Var& x, const Ints& axes = {});
Var _Unsqueeze(const Var& x, const Ints& axes = {});
Var _ExpandDims(const Var& x, int axis);
Var _ExpandDims(const Var& x, const Var& axis);
Var _BroadcastTo(const Var& x, const Var& shape);
Var _Tile(const Var& x, const Var& repeats);
Var _Reverse(const Var& x, const Var& axes);
Var _Concat(const std::vector<Var>& parts, int axis);
Var _Stack(const std::vector<Var>& parts, int axis = 0);
std::vector<Var> _Unstack(const Var& x, int axis = 0);
/// A single number is a count of equal parts.
std::vector<Var> _Split(const Var& x, const Ints& sizes, int axis = 0);
Var _Slice(const Var& x, const Var& starts, const Var& sizes);
Var _StridedSlice(const Var& x, const Var& starts, const Var& ends, const Var& steps,
                  int32_t begin_mask, int32_t end_mask, int32_t ellipsis_mask,
                  int32_t new_axis_mask, int32_t shrink_axis_mask);
/// `paddings` holds a start and an end for each axis in turn.
Var _Pad(const Var& x, const Var& paddings, PadValueMode mode = CONSTANT);
Var _Gather(const Var& x, const Var& indices);
Var _GatherV2(const Var& x, const Var& indices, const Var& axis = nullptr);
Var _GatherElements(const Var& x, const Var& indices, const Var& axis = nullptr);
Var _GatherND(const Var& x, const Var& indices);
Var _DepthToSpace(const Var& x, int block_size);
Var _SpaceToDepth(const Var& x, int block_size);
/// The result has its channels first.
Var _ChannelShuffle(const Var& x, int groups);

// Layers. Those on pictures follow `x->order()`. Kernels, strides, dilations and pairs of pads are
// `{x, y}`; four pads are `{top, left, bottom, right}`; and `channels` is `{input, output}`.

Var _MatMul(const Var& a, const Var& b, bool transpose_a = false, bool transpose_b = false);
Var _BatchMatMul(const Var& a, const Var& b, bool transpose_a = false, bool transpose_b = false);
Var _Softmax(const Var& x, int axis = -1);
/// `gamma` and `beta` are empty, or flat lists over `axes`.
Var _LayerNorm(const Var& x, const Ints& axes, float epsilon = 1e-5f,
               const std::vector<float>& gamma = {}, const std::vector<float>& beta = {});
/// Over all axes from `axis` on. `gamma` and `beta` may be null.
Var _LayerNorm(const Var& x, const Var& gamma, const Var& beta, int axis = -1,
               float epsilon = 1e-5f);
/// Multiplies each channel by its scale, and adds its bias if there are any.
Var _Scale(const Var& x, int channels, const std::vector<float>& scales,
           const std::vector<float>& biases);

/// `weight` is `[O, C / groups, height, width]`, or has its channels last if its order is `NHWC`.
/// `bias` may be null.
Var _Conv(const Var& weight, const Var& bias, const Var& x, PaddingMode padding = VALID,
          const Ints& stride = {1, 1}, const Ints& dilation = {1, 1}, int groups = 1,
          const Ints& pads = {0, 0});
Var _Conv(const std::vector<float>& weight, const std::vector<float>& bias, const Var& x,
          const Ints& channels, const Ints& kernel, PaddingMode padding = VALID,
          const Ints& stride = {1, 1}, const Ints& dilation = {1, 1}, int groups = 1,
          const Ints& pads = {0, 0}, bool relu = false, bool relu6 = false);
/// Every weight has one value, and every bias another.
Var _Conv(float weight, float bias, const Var& x, const Ints& channels, const Ints& kernel,
          PaddingMode padding = VALID, const Ints& stride = {1, 1}, const Ints& dilation = {1, 1},
          int groups = 1);
/// `weight` is `[C, O / groups, height, width]`.
Var _Deconv(const Var& weight, const Var& bias, const Var& x, PaddingMode padding = VALID,
            const Ints& stride = {1, 1}, const Ints& dilation = {1, 1}, int groups = 1,
            const Ints& pads = {0, 0});
Var _Deconv(const std::vector<float>& weight, const std::vector<float>& bias, const Var& x,
            const Ints& channels, const Ints& kernel, PaddingMode padding,
            const Ints& stride = {1, 1}, const Ints& dilation = {1, 1}, int groups = 1,
            const Ints& pads = {0, 0}, bool relu = false, bool relu6 = false);

/// A kernel of `{-1, -1}` covers the whole picture. Only `CAFFE` takes pads, and averages them in.
Var _MaxPool(const Var& x, const Ints& kernel, const Ints& stride = {1, 1},
             PaddingMode padding = VALID, const Ints& pads = {0, 0});
Var _AvePool(const Var& x, const Ints& kernel, const Ints& stride = {1, 1},
             PaddingMode padding = VALID, const Ints& pads = {0, 0});

/// Bilinear, with the top left corners aligned.
Var _Resize(const Var& x, float x_scale, float y_scale);
/// Resizes `inputs[0]` as `inputs[1]` says, if it is there: by four float scales, or to an integer
/// height and width. Otherwise it uses the output's size, or where that is 0 the scales.
/// `resize_type` is 1 (nearest, rounding down), 2 (bilinear), 3 (cubic) or 4 (nearest, rounding).
Var _Interp(const std::vector<Var>& inputs, float width_scale, float height_scale, int output_width,
            int output_height, int resize_type, bool align_corners);

}  // namespace express
}  // namespace ingot
