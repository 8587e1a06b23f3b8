#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ingot/module.h"

namespace ingot::cli {

/// Deals arguments of the form `[NAME=]VALUE` to a model's inputs. Those without a name go, in
/// order, to the inputs that none names. The result has an entry for each input.
std::vector<std::optional<std::string>> assign_to_inputs(const std::vector<TensorInfo>& inputs,
                                                         const std::vector<std::string>& arguments);

}  // namespace ingot::cli
