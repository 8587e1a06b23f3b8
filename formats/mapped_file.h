#pragma once

#include <filesystem>
#include <string_view>

namespace ingot {

/// A file's contents, mapped read-only, so that weights go from the page cache to their tensors in
/// one copy.
class MappedFile {
 public:
  /// The error says why the file cannot be read, and leaves naming it to the caller.
  explicit MappedFile(const std::filesystem::path& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::string_view bytes() const { return {static_cast<const char*>(data_), size_}; }

 private:
  void* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace ingot
