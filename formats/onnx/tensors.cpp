#include "formats/onnx/tensors.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "backend/fail.h"
#include "backend/no_fork.h"

namespace ingot::onnx {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little, "ONNX data is copied as it lies");

// Nothing in the file vouches for a sparse tensor's size, so it is held to protobuf's limit for a
// dense one.
constexpr int64_t kMostSparseBytes = int64_t{1} << 31;

Tensor copy_fixed(const TensorType& type, const std::vector<std::string_view>& runs,
                  const MappedFile* file) {
  size_t present = 0;
  for (const std::string_view run : runs) present += run.size();
  if (present != static_cast<size_t>(type.bytes())) {
    fail(to_string(type), " needs ", type.bytes(), " bytes, but the file holds ", present);
  }
  if (runs.size() == 1 && type.dtype != DType::Bool) return read_constant(type, runs[0], file);
  Tensor tensor = Tensor::allocate(type);
  char* next = tensor.data<char>();
  for (const std::string_view run : runs) next = std::copy(run.begin(), run.end(), next);
  if (type.dtype == DType::Bool) {
    // Any byte but 0 and 1 is undefined behaviour as a C++ bool.
    std::replace_if(
        tensor.data<char>(), next, [](char byte) { return byte != 0; }, 1);
  }
  return tensor;
}

// Each narrow type, 16-bit floats included, is stored as an integer whose low bits are its own.
Tensor decode_varints(const TensorType& type, const std::vector<std::string_view>& runs) {
  int64_t present = 0;
  for (const std::string_view run : runs) {
    present += std::count_if(run.begin(), run.end(), [](char byte) { return (byte & 0x80) == 0; });
  }
  if (present != type.size()) {
    fail(to_string(type), " needs ", type.size(), " values, but the file holds ", present);
  }
  if (type.dtype.is_float() && !type.dtype.is_half()) {
    fail(to_string(type), " is stored as integers");
  }
  Tensor tensor = Tensor::allocate(type);
  std::byte* next = tensor.data();
  for (std::string_view run : runs) {
    while (!run.empty()) {
      uint64_t bits = take_varint(run);
      if (type.dtype == DType::Bool) bits = bits != 0 ? 1 : 0;
      std::memcpy(next, &bits, type.dtype.bytes());
      next += type.dtype.bytes();
    }
  }
  return tensor;
}

uint64_t external_number(const TensorProto& proto, std::string_view key, uint64_t fallback) {
  const auto entry = proto.external_data.find(key);
  if (entry == proto.external_data.end()) return fallback;
  uint64_t number = 0;
  if (!absl::SimpleAtoi(std::string(entry->second), &number)) {
    fail("its external ", key, " \"", entry->second, "\" is not a count of bytes");
  }
  return number;
}

fs::path resolve_links(const fs::path& path) {
  std::error_code error;
  fs::path resolved = fs::weakly_canonical(path, error);
  if (error) fail("cannot read the file: ", error.message());
  return resolved;
}

bool is_inside(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

}  // namespace

DType element_type(int64_t data_type) {
  const NoFork no_fork;
  static const std::map<int64_t, std::string_view> kUnsupported = {
      {8, "string"},          {14, "complex64"},  {15, "complex128"},     {17, "float8e4m3fn"},
      {18, "float8e4m3fnuz"}, {19, "float8e5m2"}, {20, "float8e5m2fnuz"}, {21, "uint4"},
      {22, "int4"},           {23, "float4e2m1"}, {24, "float8e8m0"},     {25, "uint2"},
      {26, "int2"},           {27, "float6e2m3"}, {28, "float6e3m2"},
  };
  if (const auto known = kUnsupported.find(data_type); known != kUnsupported.end()) {
    throw Unsupported(text("the type ", known->second));
  }
  if (data_type > kUnsupported.rbegin()->first) throw Unsupported(text("type number ", data_type));
  return DType::from_onnx(data_type);
}

Tensor TensorReader::read(const TensorProto& proto) try {
  const TensorType type{element_type(proto.data_type), proto.dims};
  if (proto.is_external) return read_external(proto, type);
  return proto.varint_data.empty() ? copy_fixed(type, proto.fixed_data, file_)
                                   : decode_varints(type, proto.varint_data);
} catch (const Unsupported&) {
  throw;
} catch (const Error& error) {
  fail_within(error, "tensor \"", proto.name, "\"");
}

Tensor TensorReader::read(const SparseTensorProto& proto) {
  const std::string what = text("sparse tensor \"", proto.values.name, "\"");
  const Tensor values = read(proto.values);
  const TensorType type{values.type.dtype, proto.dims};
  if (type.bytes() > kMostSparseBytes) fail(what, " is too large: ", to_string(type));

  // An index is one position in the flattened tensor, or a row of coordinates.
  const Shape extents = proto.indices.dims.size() == 2 ? type.shape : Shape{type.size()};
  const std::vector<int64_t> indices = read(proto.indices).to_vector<int64_t>();
  if (indices.size() != values.type.size() * extents.size()) {
    fail(what, " has ", values.type.size(), " values, but indices ", to_string(proto.indices.dims));
  }

  Tensor dense = Tensor::allocate(type);
  std::memset(dense.data(), 0, type.bytes());
  const int width = type.dtype.bytes();
  auto index = indices.begin();
  for (int64_t i = 0; i < values.type.size(); ++i) {
    int64_t position = 0;
    for (const int64_t extent : extents) {
      if (*index < 0 || *index >= extent) fail(what, " has the index ", *index, " out of range");
      position = position * extent + *index++;
    }
    std::memcpy(dense.data() + position * width, values.data() + i * width, width);
  }
  return dense;
}

Tensor TensorReader::read_external(const TensorProto& proto, const TensorType& type) {
  const auto location = proto.external_data.find("location");
  if (location == proto.external_data.end()) fail("its data is external, but has no location");
  const uint64_t offset = external_number(proto, "offset", 0);
  const uint64_t length = external_number(proto, "length", type.bytes());
  try {
    const MappedFile& mapped = external_file(location->second);
    const std::string_view file = mapped.bytes();
    if (offset > file.size() || length > file.size() - offset) {
      fail("the file is truncated: it has ", file.size(), " bytes, and the tensor takes ", length,
           " from offset ", offset);
    }
    return copy_fixed(type, {file.substr(offset, length)}, &mapped);
  } catch (const Error& error) {
    fail_within(error, "external data \"", location->second, "\"");
  }
}

const MappedFile& TensorReader::external_file(std::string_view location) {
  if (external_ && external_location_ == location) return *external_;
  if (!model_) fail("a model in memory has no folder to find it in; load the model by its path");

  // A model from a stranger must not read other files. Links are resolved first, so that one in an
  // unpacked archive cannot lead out either. Download caches link the model and its data into one
  // store, so the folder that the model really lies in counts too.
  const fs::path folder = resolve_links(fs::absolute(*model_).parent_path());
  const fs::path path = resolve_links(folder / location);
  if (!is_inside(path, folder) && !is_inside(path, resolve_links(*model_).parent_path())) {
    fail("it leads outside the model's folder; copy the file there");
  }
  external_location_ = location;
  return external_.emplace(path);
}

}  // namespace ingot::onnx
