#include "cli/npy.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <span>

#include "cli/files.h"
#include "cli/tensors.h"
#include "ingot/call.h"

namespace ingot::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

// In the order of `DType::Kind`. NumPy has no bfloat16: it saves one from ml_dtypes as two raw
// bytes.
constexpr std::array<std::string_view, DType::kCount> kTypeCodes = {
    "b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "V2", "f4", "f8"};

struct Header {
  DType dtype;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
};

[[noreturn]] void fail_damaged(const std::string& key) {
  throw Error("the .npy header is damaged: it has no valid " + key);
}

// The header is a Python dictionary, here with its spaces removed and its quotes made single.
std::string value_of(const std::string& dictionary, const std::string& key) {
  const std::string label = "'" + key + "':";
  const size_t start = dictionary.find(label);
  if (start == std::string::npos) fail_damaged(key);
  const std::string rest = dictionary.substr(start + label.size());
  if (rest.starts_with('[')) throw Error("arrays of records are not supported");
  const bool enclosed = rest.starts_with('(') || rest.starts_with('\'');
  const size_t end = rest.find_first_of(enclosed ? ")'" : ",}", 1);
  if (end == std::string::npos) fail_damaged(key);
  return enclosed ? rest.substr(1, end - 1) : rest.substr(0, end);
}

Header parse_header(std::string dictionary) {
  std::erase(dictionary, ' ');
  std::ranges::replace(dictionary, '"', '\'');
  Header header;

  const std::string descr = value_of(dictionary, "descr");
  const size_t code_start = std::min(descr.find_first_not_of("<>|="), descr.size());
  const auto code = std::ranges::find(kTypeCodes, descr.substr(code_start));
  if (code == kTypeCodes.end()) {
    throw Error("the type '" + descr + "' is not supported; save booleans, integers or floats");
  }
  header.dtype = static_cast<DType::Kind>(code - kTypeCodes.begin());
  header.big_endian = descr.starts_with('>');

  const std::string order = value_of(dictionary, "fortran_order");
  if (order != "True" && order != "False") fail_damaged("fortran_order");
  header.fortran_order = order == "True";

  // Python 2 wrote an L after each extent.
  const std::string shape = value_of(dictionary, "shape");
  for (const auto extent : absl::StrSplit(shape, absl::ByAnyChar(",L"), absl::SkipEmpty())) {
    int64_t& number = header.shape.emplace_back();
    if (!absl::SimpleAtoi(extent, &number) || number < 0) fail_damaged("shape");
  }
  return header;
}

// Removes `count` bytes from the front of `rest`.
std::span<char> take(std::span<char>& rest, size_t count) {
  if (count > rest.size()) {
    throw Error(
        absl::StrCat("the .npy file is truncated: it lacks ", count - rest.size(), " bytes"));
  }
  const std::span<char> taken = rest.first(count);
  rest = rest.subspan(count);
  return taken;
}

size_t data_bytes(const Header& header) {
  size_t bytes = header.dtype.bytes();
  for (const int64_t extent : header.shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) fail_damaged("shape");
  }
  return bytes;
}

}  // namespace

bool is_npy(std::string_view bytes) { return bytes.starts_with(kMagic); }

Var parse_npy(std::string bytes) {
  std::span<char> rest = bytes;
  const int version = static_cast<uint8_t>(take(rest, kMagic.size() + 2)[kMagic.size()]);
  if (version < 1 || version > 3) {
    throw Error(absl::StrCat("version ", version, " of the .npy format is not supported"));
  }
  uint32_t length = 0;
  std::ranges::copy(take(rest, version == 1 ? 2 : 4), reinterpret_cast<char*>(&length));
  const std::span<char> dictionary = take(rest, length);
  Header header = parse_header({dictionary.begin(), dictionary.end()});

  const std::span<char> data = take(rest, data_bytes(header));
  if (header.big_endian) {
    const int width = header.dtype.bytes();
    for (auto at = data.begin(); at != data.end(); at += width) std::reverse(at, at + width);
  }
  if (header.dtype == DType::Bool) {
    for (char& byte : data) byte = byte != 0 ? 1 : 0;
  }

  // An array in Fortran order is its own transpose in C order.
  if (header.fortran_order) std::ranges::reverse(header.shape);
  const Var stored = input_from({data.data(), data.size()}, header.shape, header.dtype);
  return header.fortran_order ? call("transpose", {stored}) : stored;
}

void write_npy(const std::filesystem::path& path, const Var& x) {
  const DType dtype = x->dtype();
  std::string dictionary =
      absl::StrCat("{'descr': '", dtype.bytes() == 1 ? "|" : "<", std::string(kTypeCodes[dtype]),
                   "', 'fortran_order': False, 'shape': (", absl::StrJoin(x->shape(), ", "),
                   x->shape().size() == 1 ? "," : "", "), }");
  // The data starts on a multiple of 64 bytes, after the magic, the version and the length.
  const size_t used = kMagic.size() + 4 + dictionary.size() + 1;
  dictionary.append((64 - used % 64) % 64, ' ') += '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(dictionary.size() % 256),
                                          static_cast<char>(dictionary.size() / 256)};
  const std::string_view data(static_cast<const char*>(x->readMap<void>()),
                              data_bytes({.dtype = dtype, .shape = x->shape()}));
  write_file(path, {kMagic, version_and_length, dictionary, data});
}

}  // namespace ingot::cli
