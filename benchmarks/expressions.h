#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ingot/var.h"

namespace ingot::benchmarks {

/// `kSmall` fits a core's own cache, and `kOdd` is about as large as `kFull`, with extents that
/// divide by no vector width.
enum class Size { kFull, kSmall, kOdd };

struct Expression {
  /// Filled with seeded random values.
  std::vector<Var> inputs;
  /// Operands that stay the same from run to run, such as a bias.
  std::vector<Var> constants;
  Var output;
};

std::vector<std::string> expression_names();

/// Builds one of the named expressions under the present `Scope`, and runs nothing.
Expression make_expression(std::string_view name, Size size);

}  // namespace ingot::benchmarks
