#pragma once

#include <stdexcept>

namespace ingot {

/// Every failure that Ingot reports. The message names the op, its operands and the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace ingot
