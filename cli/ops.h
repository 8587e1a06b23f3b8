#pragma once

#include <string>

namespace ingot::cli {

/// The op table and the ONNX ops that load, as Markdown. It is the second half of docs/ops.md.
std::string op_tables();

}  // namespace ingot::cli
