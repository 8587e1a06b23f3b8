#pragma once

#include <vector>

#include "formats/onnx/rules.h"

namespace ingot::onnx {

/// The ops of the domain `com.microsoft` that ONNX Runtime's quantisers write.
std::vector<Rule> microsoft_quantized_rules();

}  // namespace ingot::onnx
