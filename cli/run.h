#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/fit.h"
#include "ingot/module.h"

namespace ingot::cli {

struct RunJob {
  /// Each is `[NAME=]FILE`.
  std::vector<std::string> files;
  std::optional<std::string> output_folder;
  std::optional<std::string> labels;
  int top = 5;
  PixelOptions pixels;
};

/// `ingot run`. Gives the text to print.
std::string run(const Module& model, const RunJob& job);

}  // namespace ingot::cli
