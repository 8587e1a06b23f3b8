#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ingot/var.h"

namespace ingot::cli {

/// One class for each line.
std::vector<std::string> read_labels(const std::filesystem::path& path);

/// The `top` best classes of the first output that has a score for each label: a line for each,
/// best first, and a paragraph for each sample of a batch.
std::string best_classes(const std::vector<Var>& outputs, const std::vector<std::string>& labels,
                         int top);

}  // namespace ingot::cli
