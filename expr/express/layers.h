#pragma once

#include <string_view>
#include <vector>

#include "expr/express/arguments.h"

// What the float and the `int8` layers share.
namespace ingot {
inline namespace express {

inline int channel_axis(const Var& x) { return x->order() == NHWC ? -1 : 1; }

/// The shape `[outer, inner / groups, height, width]` of the weights between two channel counts.
Shape weight_shape(std::string_view op, int64_t outer, int64_t inner, int groups,
                   const Ints& kernel);

/// A constant of `shape`, which must take just `bytes`.
Var weight_constant(std::string_view op, const void* data, size_t bytes, DType dtype,
                    const Shape& shape);

/// Calls the convolution `op` with MNN's window. `zero` is what padding of the first input holds.
Var convolve(std::string_view op, std::vector<Var> inputs, Attributes attributes, int zero,
             PaddingMode padding, const Ints& stride, const Ints& dilation, int groups,
             const Ints& pads);

Var activated(const Var& y, bool relu, bool relu6);

}  // namespace express
}  // namespace ingot
