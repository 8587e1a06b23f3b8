#pragma once

#include <map>
#include <tuple>

#include "backend/tensor.h"
#include "formats/mapped_file.h"
#include "formats/tflite/model.h"

namespace ingot::tflite {

/// Copies constants out of the file, each once, however many subgraphs and signatures use it. It
/// checks that the data is all there before it allocates.
class Weights {
 public:
  /// `file` is null for a model in memory.
  explicit Weights(const MappedFile* file) : file_(file) {}

  /// The result is dense, with a byte or more for each element. `last_axis_first` rearranges it.
  Tensor read(const TensorDef& tensor, bool last_axis_first = false);

 private:
  const MappedFile* file_;
  std::map<std::tuple<const char*, std::string_view, Shape, bool>, Tensor> copies_;
};

}  // namespace ingot::tflite
