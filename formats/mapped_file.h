#pragma once

#include <filesystem>
#include <string_view>

#include "backend/tensor.h"

namespace ingot {

/// A file's contents, mapped read-only.
class MappedFile {
 public:
  /// The error says why the file cannot be read, and leaves naming it to the caller.
  explicit MappedFile(const std::filesystem::path& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::string_view bytes() const { return {static_cast<const char*>(data_), size_}; }
  /// Copies some of `bytes`. As the copies grow, the mapping gives up its pages, so that the
  /// process never holds both.
  void copy(std::string_view part, std::byte* to) const;

 private:
  int descriptor_ = -1;
  void* data_ = nullptr;
  size_t size_ = 0;
  mutable size_t copied_since_release_ = 0;
};

/// A constant that starts with `bytes`, which lie in `file` unless that is null. Packing it may
/// take its memory. A model keeps no mapping, since its file may be written over while it lives.
Tensor read_constant(TensorType type, std::string_view bytes, const MappedFile* file);

}  // namespace ingot
