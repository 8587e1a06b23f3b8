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

  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail("cannot read the file: ", std::generic_category().message(errno));
  data_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int cause = errno;
  close(descriptor);
  if (data_ == MAP_FAILED) fail("cannot map the file: ", std::generic_category().message(cause));
}

MappedFile::~MappedFile() {
  if (data_ != nullptr) munmap(data_, size_);
}

}  // namespace ingot
