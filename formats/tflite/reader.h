#pragma once

#include <string_view>
#include <vector>

#include "backend/exported.h"
#include "expr/program.h"
#include "formats/mapped_file.h"
#include "formats/refusals.h"

namespace ingot::tflite {

/// Whether the bytes carry TFLite's identifier.
bool is_model(std::string_view bytes);

/// The model's first subgraph, with its signatures. It keeps no pointer into `bytes`, which are
/// those of `file` unless that is null.
Program read_program(std::string_view bytes, const MappedFile* file, IfUnsupported policy);

/// The names of the ops that load, sorted.
INGOT_EXPORTED std::vector<std::string_view> supported_ops();

}  // namespace ingot::tflite
