#pragma once

#include <filesystem>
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
  /// Both are absent for a model in memory.
  TensorReader(std::optional<std::filesystem::path> model, const MappedFile* file)
      : model_(std::move(model)), file_(file) {}

  Tensor read(const TensorProto& proto);
  Tensor read(const SparseTensorProto& proto);

 private:
  Tensor read_external(const TensorProto& proto, const TensorType& type);
  const MappedFile& external_file(std::string_view location);

  std::optional<std::filesystem::path> model_;
  const MappedFile* file_;
  // Only the latest is kept open, since a model may have a file for each of its tensors.
  std::optional<MappedFile> external_;
  std::string_view external_location_;
};

}  // namespace ingot::onnx
