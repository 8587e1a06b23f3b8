#pragma once

#include <string>

#include "cli/bench.h"

namespace ingot::cli {

std::string to_table(const Measurement& measurement);
std::string to_json(const Measurement& measurement);

}  // namespace ingot::cli
