#include <absl/strings/ascii.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "backend/fail.h"
#include "formats/mapped_file.h"
#include "formats/onnx/reader.h"
#include "formats/quantized_ops.h"
#include "formats/tflite/reader.h"
#include "ingot/module.h"

namespace ingot {
namespace {

// Files that are often mistaken for a model. Protobuf has no signature of its own, so without this
// each of them would only be called damaged.
void reject_other_files(std::string_view bytes) {
  if (bytes.empty()) fail("the file is empty");
  if (bytes.starts_with("version https://git-lfs")) {
    fail("this is a Git LFS pointer, not the model itself; fetch that with `git lfs pull`");
  }
  if (bytes.starts_with("PK\x03\x04")) {
    fail("this is a zip archive or a PyTorch checkpoint; unpack it, or export the model to ONNX");
  }
  if (bytes.starts_with("\x1f\x8b")) fail("this is a gzip archive; unpack it first");
  const std::string start = absl::AsciiStrToLower(std::string(bytes.substr(0, 256)));
  const size_t first = start.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  if (first != std::string::npos && start[first] == '<' &&
      start.find("html") != std::string::npos) {
    fail("this is an HTML page, not a model; download the raw file");
  }
}

// Runs `read`, and names the model in its result and in its errors.
template <typename Read>
Program read_named(const std::string& name, const std::string& source, Read read) {
  try {
    Program program = read();
    fuse_quantized_ops(program);
    program.name = name;
    return program;
  } catch (const Error& error) {
    fail("cannot load ", source, ": ", error.what());
  }
}

Program read_program(std::string_view bytes, const std::optional<std::filesystem::path>& path) {
  if (tflite::is_model(bytes)) return tflite::read_program(bytes);
  reject_other_files(bytes);
  return onnx::read_program(bytes, path);
}

}  // namespace

Module Module::load(const std::filesystem::path& path, const Options& options) {
  const auto read = [&] {
    const MappedFile file(path);
    return read_program(file.bytes(), path);
  };
  return {read_named(path.filename().string(), text("\"", path.string(), "\""), read), options};
}

Module Module::load(std::span<const std::byte> bytes, const Options& options) {
  const auto read = [&] {
    return read_program({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, std::nullopt);
  };
  return {read_named("<memory>", "the model from memory", read), options};
}

}  // namespace ingot
