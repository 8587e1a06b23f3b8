#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ingot/var.h"

namespace ingot::cli {

/// An input that holds a copy of `data`, which is dense and of just the right length.
Var input_from(std::string_view data, const Shape& shape, DType dtype);

/// The elements of `x`, of any type, without building another expression on it.
std::vector<double> to_doubles(const Var& x);

/// As in `float32[1,1000]`.
std::string type_of(const Var& x);

}  // namespace ingot::cli
