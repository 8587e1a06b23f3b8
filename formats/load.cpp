#include <absl/strings/ascii.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "backend/fail.h"
#include "formats/mapped_file.h"
#include "formats/onnx/reader.h"
#include "formats/quantized_ops.h"
#include "formats/text/reader.h"
#include "formats/tflite/reader.h"
#include "ingot/module.h"
#include "ingot/report.h"
#include "ingot/text.h"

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

// Runs `read`, and names the model in its errors.
template <typename Read>
auto about(const std::string& source, Read read) {
  try {
    return read();
  } catch (const Error& error) {
    fail_within(error, "cannot load ", source);
  }
}

std::string describe(const std::optional<std::filesystem::path>& path) {
  return path ? text("\"", path->string(), "\"") : "the model from memory";
}

Program read_binary(std::string_view bytes, const std::optional<std::filesystem::path>& path,
                    const MappedFile* file, IfUnsupported policy) {
  const bool is_tflite = tflite::is_model(bytes);
  if (!is_tflite) reject_other_files(bytes);
  Program program = is_tflite ? tflite::read_program(bytes, file, policy)
                              : onnx::read_program(bytes, path, file, policy);
  fuse_quantized_ops(program);
  return program;
}

// Text says exactly what runs, so no pass rewrites it. Its errors name the file themselves.
Program read_program(std::string_view bytes, const std::optional<std::filesystem::path>& path,
                     const MappedFile* file = nullptr,
                     IfUnsupported policy = IfUnsupported::kFail) {
  const bool is_named_text = path && absl::AsciiStrToLower(path->extension().string()) == ".ingot";
  if (is_named_text) about(describe(path), [&] { reject_other_files(bytes); });
  const bool is_text = is_named_text || (text_format::is_model(bytes) && !tflite::is_model(bytes));
  Program program =
      is_text ? text_format::read_program(bytes, path ? path->string() : "<memory>")
              : about(describe(path), [&] { return read_binary(bytes, path, file, policy); });
  program.name = path ? path->filename().string() : "<memory>";
  return program;
}

Program read_file(const std::filesystem::path& path, IfUnsupported policy) {
  const MappedFile file = about(describe(path), [&] { return MappedFile(path); });
  return read_program(file.bytes(), path, &file, policy);
}

}  // namespace

Module Module::load(const std::filesystem::path& path, const Options& options) {
  return {read_file(path, IfUnsupported::kFail), options};
}

Module load_to_inspect(const std::filesystem::path& path, const Options& options) {
  return {read_file(path, IfUnsupported::kStandIn), options};
}

Module Module::load(std::span<const std::byte> bytes, const Options& options) {
  return {read_program({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, std::nullopt),
          options};
}

Module parse(std::string_view text, const Options& options) {
  constexpr std::string_view kName = "<text>";
  Program program = text_format::read_program(text, kName);
  program.name = kName;
  return {std::move(program), options};
}

}  // namespace ingot
