#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "ingot/var.h"

// NumPy's file format, versions 1 to 3.
namespace ingot::cli {

bool is_npy(std::string_view bytes);
Var parse_npy(std::string bytes);
void write_npy(const std::filesystem::path& path, const Var& x);

}  // namespace ingot::cli
