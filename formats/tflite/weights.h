#pragma once

#include <map>
#include <tuple>

#include "backend/tensor.h"
#include "formats/tflite/model.h"

namespace ingot::tflite {

/// Copies constants out of the file, each once, however many subgraphs and signatures use it. It
/// checks that the data is all there before it allocates.
class Weights {
 public:
  /// The result is dense, with a byte or more for each element. `last_axis_first` rearranges it.
  Tensor read(const TensorDef& tensor, bool last_axis_first = false);

 private:
  std::map<std::tuple<const char*, std::string_view, Shape, bool>, Tensor> copies_;
};

}  // namespace ingot::tflite
