#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "backend/device.h"

namespace ingot::cpu {

/// The instruction sets that this build can use on this processor, slowest first.
std::vector<std::string> instruction_sets();

/// The device for the best of those up to `cap`, or for the default one if `cap` is empty.
const Device* device(std::string_view cap);

}  // namespace ingot::cpu
