#pragma once

#include <string_view>
#include <vector>

#include "ingot/module.h"

namespace ingot::cli {

/// How a model wants its pixels. `mean` and `deviation` are in RGB order, and empty if not given.
struct PixelOptions {
  std::vector<float> mean;
  std::vector<float> deviation;
  bool bgr = false;
};

/// A lazy expression that brings a PNG or JPEG to the size, channels, layout and type of `input`.
Var fit_picture(std::string_view bytes, const TensorInfo& input, const PixelOptions& options);

}  // namespace ingot::cli
