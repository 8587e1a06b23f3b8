#pragma once

#include <string_view>

namespace ingot {

/// Whether `dequantize_packed` decodes this format, such as `gguf:q4_0`.
bool is_packed_format(std::string_view name);

}  // namespace ingot
