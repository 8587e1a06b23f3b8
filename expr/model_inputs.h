#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/module.h"

// Matches what a caller passes to what a model or a stream takes. `who` begins each error.
namespace ingot {

/// The position of the input or output called `name`. `role` says which of the two `list` holds.
size_t position_of(std::string_view who, std::string_view role, const std::vector<TensorInfo>& list,
                   std::string_view name);

/// Throws unless there is one `Var`, not null, for each of `declared`.
void check_inputs(std::string_view who, const std::vector<TensorInfo>& declared,
                  const std::vector<Var>& given);

/// Puts inputs that were given by name in the order of `declared`.
std::vector<Var> order_inputs(std::string_view who, const std::vector<TensorInfo>& declared,
                              const std::map<std::string, Var>& given);

}  // namespace ingot
