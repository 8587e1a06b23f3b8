#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "backend/tensor.h"
#include "formats/mapped_file.h"
#include "formats/onnx/proto.h"
#include "formats/refusals.h"

namespace ingot::onnx {

/// The type that a value of `TensorProto.DataType` stands for. Any other is `Unsupported`.
DType element_type(int64_t data_type);

/// Copies a model's tensors out of its file, and out of its external data files. It checks that
/// the data is all there before it allocates.
class TensorReader {
 public:
  explicit TensorReader(std::optional<std::filesystem::path> model) : model_(std::move(model)) {}

  Tensor read(const TensorProto& proto);
  Tensor read(const SparseTensorProto& proto);

 private:
  std::string_view external_bytes(const TensorProto& proto, int64_t expected_length);
  std::string_view external_file(std::string_view location);

  std::optional<std::filesystem::path> model_;
  std::map<std::string_view, MappedFile> files_;
};

}  // namespace ingot::onnx
