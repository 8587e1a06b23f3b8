#include "formats/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "backend/fail.h"

namespace ingot {

MappedFile::MappedFile(const std::filesystem::path& path) {
  std::error_code error;
  size_ = std::filesystem::file_size(path, error);
  if (error == std::errc::not_supported) fail("cannot read the file: it is not a regular file");
  if (error) fail("cannot read the file: ", error.message());
  if (size_ == 0) return;

  descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) fail("cannot read the file: ", std::generic_category().message(errno));
  data_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor_, 0);
  if (data_ != MAP_FAILED) return;
  const int cause = errno;
  close(descriptor_);
  fail("cannot map the file: ", std::generic_category().message(cause));
}

MappedFile::~MappedFile() {
  if (data_ == nullptr) return;
  munmap(data_, size_);
  close(descriptor_);
}

void MappedFile::copy(std::string_view part, std::byte* to) const {
  // Touching one byte may map megabytes around it. Pages that are needed again come back.
  constexpr size_t kMostHeldTwice = 1 << 20;
  if ((copied_since_release_ += part.size()) >= kMostHeldTwice) {
    madvise(data_, size_, MADV_DONTNEED);
    copied_since_release_ = 0;
  }
  constexpr size_t kWorthACall = 16 << 10;
  while (part.size() >= kWorthACall) {
    const ssize_t count = pread(descriptor_, to, part.size(), part.data() - bytes().data());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail("cannot read the file: ", std::generic_category().message(errno));
    if (count == 0) fail("the file was cut short while it was read");
    part.remove_prefix(count);
    to += count;
  }
  part.copy(reinterpret_cast<char*>(to), part.size());
}

Tensor read_constant(TensorType type, std::string_view bytes, const MappedFile* file) {
  bytes = bytes.substr(0, type.bytes());
  Tensor constant{std::move(type), Storage::to_fill(std::ssize(bytes))};
  if (file != nullptr) {
    file->copy(bytes, constant.data());
  } else {
    bytes.copy(constant.data<char>(), bytes.size());
  }
  constant.storage->give_up_address();
  return constant;
}

}  // namespace ingot
