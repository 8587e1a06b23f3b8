#pragma once

#include <map>
#include <string>

#include "ingot/error.h"

namespace ingot {

/// Something that a format allows and Ingot lacks. Its reader gathers these into one error.
class Unsupported : public Error {
 public:
  using Error::Error;
};

/// Everything in a model that Ingot lacks, so that the user learns of it all at once.
class Refusals {
 public:
  void add(const std::string& what, const Unsupported& reason, const std::string& where);
  void throw_if_any() const;

 private:
  struct Places {
    std::string first;
    int count = 0;
  };
  std::map<std::string, Places> entries_;
};

}  // namespace ingot
