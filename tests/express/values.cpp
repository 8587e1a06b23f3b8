// Prints what the Express functions make of seeded operands, for test_against_mnn.py to compare.
// It uses MNN's spellings alone.
#include <algorithm>
#include <random>

#include "record.h"

using namespace MNN::Express;

namespace {

using FLOATS = std::vector<float>;

// Fills a new input with numbers from `low` to short of `high`.
template <typename T>
VARP drawn(const INTS& shape, double low, double high, Dimensionformat order) {
  static std::mt19937 engine(1);  // NOLINT: Every run is to have the same operands.
  VARP x = _Input(shape, order, halide_type_of<T>());
  std::generate_n(x->writeMap<T>(), x->getInfo()->size, [&] {
    const double number = low + (high - low) * ldexp(static_cast<double>(engine()), -32);
    return static_cast<T>(std::is_integral_v<T> ? floor(number) : number);
  });
  return x;
}

VARP floats(const INTS& shape, double low = -3, double high = 3) {
  return drawn<float>(shape, low, high, NCHW);
}
VARP ints(const INTS& shape, int low = -9, int high = 10) {
  return drawn<int>(shape, low, high, NCHW);
}
VARP channels_last(const INTS& shape) { return drawn<float>(shape, -3, 3, NHWC); }

VARP list(const INTS& values) {
  return _Const(values.data(), {static_cast<int>(values.size())}, NCHW, halide_type_of<int>());
}
VARP pairs(const INTS& values) { return _Reshape(list(values), {-1, 2}); }

void one_operand() {
  const VARP x = floats({3, 37});
  const VARP positive = floats({3, 37}, 0.1, 9);
  const VARP unit = floats({3, 37}, -0.99, 0.99);
  RECORD(_Sign, x);
  RECORD(_Abs, x);
  RECORD(_Abs, ints({40}));
  RECORD(_Negative, x);
  RECORD(_Floor, x);
  RECORD(_Ceil, x);
  RECORD(_Round, _Floor(x * _Scalar(4.0F)) / _Scalar(4.0F));
  RECORD(_Square, x);
  RECORD(_Sqrt, positive);
  RECORD(_Rsqrt, positive);
  RECORD(_Reciprocal, positive);
  RECORD(_Exp, x);
  RECORD(_Expm1, x);
  RECORD(_Log, positive);
  RECORD(_Log1p, positive);
  RECORD(_Sin, x);
  RECORD(_Cos, x);
  RECORD(_Tan, unit);
  RECORD(_Asin, unit);
  RECORD(_Acos, unit);
  RECORD(_Atan, x);
  RECORD(_Sinh, x);
  RECORD(_Cosh, x);
  RECORD(_Tanh, x);
  RECORD(_Asinh, x);
  RECORD(_Acosh, positive + _Scalar(1.0F));
  RECORD(_Atanh, unit);
  RECORD(_Erf, x);
  RECORD(_Erfc, x);
  RECORD(_Erfinv, unit);
  RECORD(_Sigmoid, x);
  RECORD(_Gelu, x);
  RECORD(_Relu, x);
  RECORD(_Relu, x, 0.2F);
  RECORD(_Relu6, positive);
  RECORD(_Relu6, x, -1.0F, 2.0F);
  RECORD(_Elu, x, 0.7F);
  RECORD(_Selu, x, 1.5F, 0.7F);
  RECORD(_Softplus, x);
  RECORD(_Softsign, x);
  RECORD(_Cast, x, halide_type_of<int>());
  RECORD(_Cast, ints({40}), halide_type_of<float>());
}

void two_operands() {
  for (const bool is_float : {true, false}) {
    const VARP a = is_float ? floats({2, 3, 37}) : ints({2, 3, 37});
    const VARP b = is_float ? floats({3, 1}, 0.5, 2) : _Reshape(list({4, -3, 1}), {3, 1});
    RECORD(_Add, a, b);
    RECORD(_Subtract, a, b);
    RECORD(_Multiply, a, b);
    RECORD(_Divide, a, b);
    RECORD(_FloorDiv, a, b);
    // Where the signs differ, MNN's _FloorMod floors only for floats, and its _Mod for integers.
    RECORD(_FloorMod, is_float ? a : _Abs(a) * _Sign(b), b);
    RECORD(_Mod, is_float ? _Abs(a) : a, b);
    RECORD(_Minimum, a, b);
    RECORD(_Maximum, a, b);
    RECORD(_SquaredDifference, a, b);
    RECORD(_Equal, a, _Maximum(a, b));
    RECORD(_NotEqual, a, _Maximum(a, b));
    RECORD(_Less, a, b);
    RECORD(_LessEqual, a, b);
    RECORD(_Greater, a, b);
    RECORD(_GreaterEqual, a, b);
    RECORD(_Select, ints({2, 3, 37}, 0, 2), a, a * b);
  }
  RECORD(_Pow, floats({40}, 0.1, 3), floats({40}));
  RECORD(_Atan2, floats({40}), floats({40}));
  RECORD(_BiasAdd, floats({2, 3, 5}), floats({5}));
  RECORD(_LogicalOr, ints({40}, 0, 2), ints({40}, 0, 2));
  RECORD(_BitwiseAnd, ints({40}), ints({40}));
  RECORD(_BitwiseOr, ints({40}), ints({40}));
  RECORD(_BitwiseXor, ints({40}), ints({40}));
}

void reductions() {
  const VARP x = floats({2, 3, 5}, -1.5, 1.5);
  const VARP flags = _Greater(floats({2, 3, 5}), _Scalar(0.0F));
  for (const INTS& axes : {INTS{}, INTS{1}, INTS{0, -1}}) {
    for (const bool keep : {false, true}) {
      RECORD(_ReduceSum, x, axes, keep);
      RECORD(_ReduceMean, x, axes, keep);
      RECORD(_ReduceMax, x, axes, keep);
      RECORD(_ReduceMin, x, axes, keep);
      RECORD(_ReduceProd, x, axes, keep);
      RECORD(_ReduceAny, flags, axes, keep);
      RECORD(_ReduceAll, flags, axes, keep);
    }
  }
  RECORD(_ReduceMean, ints({4, 7}), INTS{1});
  for (const int axis : {0, 1, -1}) {
    RECORD(_ArgMax, x, axis);
    RECORD(_ArgMin, x, axis);
    RECORD(_CumSum, x, axis);
    RECORD(_CumProd, x, axis);
    RECORD(_Softmax, x, axis);
    RECORD(_Sort, x, axis);
    RECORD(_Sort, x, axis, true, true);
  }
  RECORD(_Histogram, floats({200}), 5, -2, 2);
  RECORD(_Histogram, ints({20, 3}), 4, -8, 8);
}

void shapes() {
  const VARP x = floats({2, 3, 4, 6});
  RECORD(_Shape, x);
  RECORD(_Size, x);
  RECORD(_Rank, x);
  RECORD(_ZerosLike, x);
  RECORD(_Clone, x, true);
  RECORD(_Fill, list({2, 3}), _Scalar(1.5F));
  RECORD(_Range, _Scalar(9), _Scalar(-4), _Scalar(-3));
  RECORD(_Range, _Scalar(0.5F), _Scalar(3.0F), _Scalar(0.75F));
  RECORD(_OneHot, ints({2, 3}, -1, 5), _Scalar(4), _Scalar(5.0F), _Scalar(-1.0F), 1);
  RECORD(_RandomUnifom, list({4, 9}), halide_type_of<float>(), -2.0F, 3.0F, 1, 0);
  RECORD(_Reshape, x, INTS{0, -1, 2});
  RECORD(_Transpose, x, INTS{2, 0, 3, 1});
  RECORD(_Convert, x, NHWC);
  RECORD(_Convert, channels_last({2, 3, 4, 6}), NCHW);
  RECORD(_Squeeze, floats({1, 3, 1, 2}));
  RECORD(_Squeeze, floats({1, 3, 1, 2}), INTS{-2});
  RECORD(_Unsqueeze, x, INTS{0, 3});
  RECORD(_ExpandDims, x, -1);
  RECORD(_BroadcastTo, floats({3, 1}), list({2, 3, 4}));
  RECORD(_Tile, x, list({1, 2, 1, 3}));
  RECORD(_Concat, VARPS{x, floats({2, 3, 1, 6})}, -2);
  RECORD(_Stack, VARPS{x, _Negative(x)}, 1);
  RECORD(_Unstack, x, 1);
  RECORD(_Split, x, INTS{3}, 3);
  RECORD(_Split, x, INTS{1, -1, 2}, 3);
  RECORD(_Slice, x, list({0, 1, 2, 1}), list({-1, 2, 1, 4}));
  RECORD(_StridedSlice, x, list({1, 0, 3, 5}), list({2, 3, 0, 0}), list({1, 2, -1, -2}), 0, 0, 0, 0,
         0);
  RECORD(_StridedSlice, x, list({1, 1, 1}), list({2, 2, 3}), list({1, 1, 1}), 2, 4, 0, 0, 1);
  RECORD(_MatrixBandPart, x, _Scalar(1), _Scalar(2));
  RECORD(_MatrixBandPart, x, _Scalar(-1), _Scalar(0));
  RECORD(_ReverseSequence, x, list({3, 1, 4}), 1, 2);
  for (const PadValueMode mode : {CONSTANT, REFLECT, SYMMETRIC}) {
    RECORD(_Pad, x, pairs({0, 0, 1, 0, 2, 1, 0, 3}), mode);
  }
}

void indexing() {
  const VARP x = floats({5, 4, 3});
  RECORD(_Gather, x, ints({2, 3}, 0, 5));
  RECORD(_GatherND, x, ints({6, 2}, 0, 4));
  RECORD(_ScatterNd, pairs({4, 1, 0, 0, 2, 3}), floats({3}), list({5, 4}));
  RECORD(_ScatterNd, _Reshape(list({4, 1}), {2, 1}), floats({2, 4, 3}), list({5, 4, 3}));
  RECORD(_UnravelIndex, ints({9}, 0, 60), list({5, 4, 3}));
  RECORD(_UnravelIndex, _Scalar(22), list({7, 6}));
  RECORD(_Where, x);
  RECORD(_Where, ints({4, 5}));
  RECORD(_SetDiff1D, ints({30}), ints({9}));
}

void layers() {
  RECORD(_MatMul, floats({5, 7}), floats({7, 3}));
  RECORD(_MatMul, floats({7, 5}), floats({3, 7}), true, true);
  RECORD(_MatMul, floats({2, 5, 7}), floats({7, 3}));

  const VARP x = floats({2, 4, 7, 9});
  const FLOATS factors = {0.5F, -1, 2, 0.25F};
  RECORD(_Scale, x, 4, factors, FLOATS{1, 2, 3, 4});
  RECORD(_PRelu, x, factors);
  RECORD(_Normalize, x, 0, 0, 0.5F, factors);
  RECORD(_Normalize, x, 1, 0, 1e-6F, factors);
  for (const PaddingMode mode : {VALID, SAME, CAFFE}) {
    const INTS pads = mode == CAFFE ? INTS{1, 0} : INTS{0, 0};
    RECORD(_Conv, floats({5, 4, 3, 2}), floats({5}), x, mode, INTS{2, 1}, INTS{1, 2}, 1, pads);
    RECORD(_Conv, floats({4, 1, 2, 3}), floats({4}), x, mode, INTS{1, 2}, INTS{1, 1}, 4, pads);
    RECORD(_Deconv, floats({4, 3, 3, 3}), floats({3}), x, mode, INTS{2, 1}, INTS{1, 1}, 1, pads);
    RECORD(_MaxPool, x, INTS{3, 2}, INTS{2, 2}, mode, pads);
    RECORD(_AvePool, x, INTS{3, 2}, INTS{2, 2}, mode, pads);
  }
  RECORD(_MaxPool, x, INTS{-1, -1}, INTS{1, 1});
  RECORD(_AvePool, x, INTS{-1, -1}, INTS{1, 1});
}

void pictures() {
  const VARP x = floats({2, 4, 6, 8});
  for (const VARP& picture : {x, channels_last({2, 6, 8, 4})}) {
    RECORD(_DepthToSpace, picture, 2);
    RECORD(_SpaceToDepth, picture, 2);
    RECORD(_ChannelShuffle, picture, 2);
  }
  RECORD(_SpaceToBatchND, x, list({3, 2}), pairs({0, 0, 0, 0}));
  RECORD(_BatchToSpaceND, floats({12, 3, 2, 4}), list({3, 2}), pairs({0, 1, 0, 2}));
  RECORD(_Crop, x, floats({1, 1, 3, 4}), 2, INTS{1, 3});
  RECORD(_Crop, x, floats({1, 1, 3, 4}), 3, INTS{2});
  RECORD(_Resize, x, 1.5F, 2.0F);
  RECORD(_Resize, x, 0.7F, 0.5F);
  for (const InterpolationMethod method : {BILINEAR, NEAREST}) {
    for (const INTS& size : {INTS{3, 5}, INTS{1, 1}}) {
      RECORD(_CropAndResize, channels_last({2, 6, 8, 3}), floats({9, 4}, -0.2, 1.2),
             ints({9}, 0, 2), list(size), method, -7.0F);
    }
  }
}

void detection() {
  const VARP corners = floats({30, 2}, 0, 6);
  const VARP boxes = _Concat({corners, corners + floats({30, 2}, 1, 4)}, 1);
  RECORD(_Nms, boxes, floats({30}), 8, 0.3F);
  RECORD(_Nms, boxes, floats({30}), 40, 0.2F, 1.0F);
  RECORD(_Nms, boxes, floats({30}), 20);

  const VARP x = floats({2, 3, 9, 8});
  const VARP regions = _Concat({_Cast<float>(ints({30, 1}, 0, 2)), boxes}, 1);
  RECORD(_ROIPooling, x, regions, 2, 4, 1.2F);
  for (const PoolingMode mode : {MAXPOOL, AVEPOOL}) {
    RECORD(_ROIAlign, x, regions, 2, 3, 1.2F, 2, false, mode);
    RECORD(_ROIAlign, x, regions, 2, 3, 1.2F, 0, true, mode);
  }
}

}  // namespace

int main() try {
  one_operand();
  two_operands();
  reductions();
  shapes();
  indexing();
  layers();
  pictures();
  detection();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
