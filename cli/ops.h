#pragma once

#include <string>

namespace ingot::cli {

/// The op table as Markdown, with a section for each group. It is the second half of docs/ops.md.
std::string op_tables();

}  // namespace ingot::cli
