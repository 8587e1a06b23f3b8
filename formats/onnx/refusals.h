#pragma once

#include <map>
#include <string>

#include "formats/onnx/proto.h"
#include "formats/onnx/tensors.h"

namespace ingot::onnx {

/// As in `com.microsoft.Attention(num_heads=12)`.
std::string describe(const NodeProto& node);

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

}  // namespace ingot::onnx
