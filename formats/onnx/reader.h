#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "expr/program.h"
#include "formats/mapped_file.h"
#include "formats/refusals.h"

namespace ingot::onnx {

/// Reads an ONNX model. `path` and `file` are where it came from, unless it was in memory. The
/// result does not refer to `bytes`.
Program read_program(std::string_view bytes, const std::optional<std::filesystem::path>& path,
                     const MappedFile* file, IfUnsupported policy);

}  // namespace ingot::onnx
