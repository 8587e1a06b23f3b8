#pragma once

#include <vector>

#include "formats/onnx/rules.h"

namespace ingot::onnx {

/// The fused ops that ONNX Runtime's optimisers write into a model.
std::vector<Rule> microsoft_rules();

}  // namespace ingot::onnx
