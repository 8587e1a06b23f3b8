#include "cli/fit.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <functional>
#include <string>

#include "cli/picture.h"
#include "ingot/call.h"
#include "ingot/error.h"

namespace ingot::cli {
namespace {

/// Where an input keeps a picture. A free extent is -1.
struct Frame {
  int64_t height = -1;
  int64_t width = -1;
  int64_t channels = 1;
  bool channels_first = true;
};

[[noreturn]] void fail_input(const TensorInfo& input, const std::string& cause) {
  throw Error(absl::StrCat("input \"", input.name, "\" is ", to_string(input), ", ", cause));
}

// How well an extent suits the channel axis. Zero is not at all.
int channel_likelihood(int64_t extent) {
  return extent == 3 ? 4 : extent == 1 ? 3 : extent == 4 ? 2 : extent < 0 ? 1 : 0;
}

// ONNX files do not say which axis is which, so the extents have to tell.
Frame find_frame(const TensorInfo& input) {
  const auto refuse = [&] {
    fail_input(input, "which does not take a picture; give it a .npy file");
  };
  const Shape& shape = input.shape;
  const size_t rank = shape.size();
  if (rank < 2 || rank > 4 || input.dtype == DType::Bool) refuse();
  if (rank == 2) {
    // A shape such as [1,784] or [?,784] is a batch of vectors.
    if (shape[0] <= 1 && shape[1] > 1) refuse();
    return {shape[0], shape[1]};
  }
  if (rank == 4 && shape[0] > 1)
    fail_input(input, "which takes a whole batch; give it a .npy file");

  const int64_t* const last = &shape[rank - 3];
  const int first_score = channel_likelihood(last[0]);
  const int last_score = channel_likelihood(last[2]);
  if (first_score == 0 && last_score == 0) refuse();
  Frame frame = first_score >= last_score ? Frame{last[1], last[2], last[0], true}
                                          : Frame{last[0], last[1], last[2], false};
  // In [?,28,28] the free axis is the batch.
  const bool is_grey_batch = rank == 3 && frame.channels_first && frame.height > 0;
  if (frame.channels < 0) frame.channels = is_grey_batch ? 1 : 3;
  return frame;
}

Var vector_of(const std::vector<float>& values) {
  return make_constant(values.data(), {std::ssize(values)}, DType::Float32);
}

// By the weights of ITU-R BT.601, as Pillow and OpenCV have it.
Var to_grey(const Var& rgb) {
  return call("reduce_sum", {rgb * vector_of({0.299f, 0.587f, 0.114f})},
              {{"axes", 2}, {"keepdims", 1}});
}

// The filter widens when it shrinks, so that every pixel of a large photo counts.
Var resize(const Var& picture, const Frame& frame) {
  const Shape present(picture->shape().begin(), picture->shape().begin() + 2);
  const Shape wanted = {frame.height < 0 ? present[0] : frame.height,
                        frame.width < 0 ? present[1] : frame.width};
  if (wanted == present) return picture;
  return call("resize", {picture},
              {{"sizes", wanted},
               {"axes", {0, 1}},
               {"mode", "linear"},
               {"antialias", 1},
               {"exclude_outside", 1}});
}

Var per_channel(const std::vector<float>& values, const std::string& option,
                const TensorInfo& input, int64_t channels) {
  if (std::ranges::adjacent_find(values, std::not_equal_to()) == values.end()) {
    return vector_of({values[0]});
  }
  if (std::ssize(values) != channels) {
    fail_input(input, absl::StrCat("which has ", channels, channels == 1 ? " channel" : " channels",
                                   ", but ", option, " gives ", values.size(), " values"));
  }
  return vector_of(values);
}

Var scale_pixels(const Var& picture, const TensorInfo& input, const PixelOptions& options) {
  if (!input.dtype.is_float()) {
    const Var pixels = call("round", {picture});
    return input.dtype == DType::Int8 ? pixels - 128 : pixels;
  }
  if (options.mean.empty() || options.deviation.empty()) {
    fail_input(input,
               "so a picture needs both --mean and --std, on the 0-255 scale. ImageNet models "
               "mostly take --mean 123.675,116.28,103.53 --std 58.395,57.12,57.375, and --mean "
               "0,0,0 --std 255,255,255 gives values from 0 to 1");
  }
  const int64_t channels = picture->shape()[2];
  return (picture - per_channel(options.mean, "--mean", input, channels)) /
         per_channel(options.deviation, "--std", input, channels);
}

Var swap_red_and_blue(const Var& picture) {
  if (picture->shape()[2] == 3) return call("flip", {picture}, {{"axes", 2}});
  constexpr int32_t kBgra[] = {2, 1, 0, 3};
  return call("gather", {picture, make_constant(kBgra, {4}, DType::Int32)}, {{"axis", 2}});
}

}  // namespace

Var fit_picture(std::string_view bytes, const TensorInfo& input, const PixelOptions& options) {
  const Frame frame = find_frame(input);
  Var picture = decode_picture(bytes, frame.channels == 4);  // [H, W, C]
  if (frame.channels == 1 && picture->shape()[2] == 3) picture = to_grey(picture);
  picture = resize(picture, frame);
  picture = call("expand", {picture}, {{"shape", frame.channels}});
  picture = scale_pixels(picture, input, options);
  if (options.bgr && frame.channels > 1) picture = swap_red_and_blue(picture);
  if (frame.channels_first) picture = call("transpose", {picture}, {{"perm", {2, 0, 1}}});
  if (input.shape.size() != 3) {
    picture = call(input.shape.size() == 4 ? "unsqueeze" : "squeeze", {picture}, {{"axes", 0}});
  }
  return call("cast", {picture}, {{"dtype", input.dtype}});
}

}  // namespace ingot::cli
