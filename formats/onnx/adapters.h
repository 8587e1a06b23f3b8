#pragma once

#include "formats/onnx/node.h"

// The ONNX ops that differ from a call of the op table by more than the names of their attributes.
namespace ingot::onnx::adapt {

void affine(NodeCall& call);
void attention_23(NodeCall& call);
void batch_norm(NodeCall& call);
void bit_shift(NodeCall& call);
void compress(NodeCall& call);
void constant(NodeCall& call);
void constant_of_shape(NodeCall& call);
void cross_entropy(NodeCall& call);
void dequantize_packed(NodeCall& call);
void dropout(NodeCall& call);
/// Before opset 10, the mask has the type of the data.
void dropout_7(NodeCall& call);
/// The op of the first input, times the second.
void gate(NodeCall& call);
void gated_swish(NodeCall& call);
/// Before opset 20, the modes are `bilinear` and `bicubic`.
void grid_sample_16(NodeCall& call);
/// Before opset 21, the scale and the bias are for each group, and not for each channel.
void group_norm_18(NodeCall& call);
/// A scale, and then a bias for each channel.
void image_scaler(NodeCall& call);
void layer_norm(NodeCall& call);
void linear_attention(NodeCall& call);
void log(NodeCall& call);
void max_pool(NodeCall& call);
void mod(NodeCall& call);
/// Before opset 11, a negative index is out of range.
void one_hot_9(NodeCall& call);
/// Before opset 11, the scales are the second input.
void resize_9(NodeCall& call);
void split(NodeCall& call);
/// Refuses a `stash_type` of `float64`, since narrower inputs are computed in `float32`.
void stashed(NodeCall& call);
void swish(NodeCall& call);
void swish_by(NodeCall& call, double alpha);
/// Refuses a `dtype` that Ingot lacks when the model is loaded, and not when it is called.
void typed(NodeCall& call);

}  // namespace ingot::onnx::adapt
