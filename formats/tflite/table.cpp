#include "formats/tflite/table.h"

// The host program may hold another version of these inline functions, and the linker would keep
// only one. Without locales, they need nothing from FlatBuffers' library.
#define flatbuffers ingot_flatbuffers  // NOLINT(readability-identifier-naming)
#define flexbuffers ingot_flexbuffers  // NOLINT(readability-identifier-naming)
#define FLATBUFFERS_LOCALE_INDEPENDENT 0
#include <flatbuffers/flatbuffers.h>
#include <flatbuffers/flexbuffers.h>

namespace ingot::tflite {
namespace {

constexpr size_t kOffsetWidth = sizeof(flatbuffers::uoffset_t);

const uint8_t* start_of(std::string_view bytes) {
  return reinterpret_cast<const uint8_t*>(bytes.data());
}

flatbuffers::Verifier verifier(std::string_view file) { return {start_of(file), file.size()}; }

void require(bool is_verified) {
  if (!is_verified) fail_damaged("a part of its FlatBuffer is out of place");
}

template <typename List>
std::optional<Attribute::Value> read_numbers(const List& list) {
  Shape integers;
  std::vector<double> reals;
  for (size_t i = 0; i < list.size(); ++i) {
    if (!list[i].IsNumeric() && !list[i].IsBool()) return std::nullopt;
    reals.push_back(list[i].AsDouble());
    if (!list[i].IsFloat()) integers.push_back(list[i].AsInt64());
  }
  return integers.size() == reals.size() ? Attribute::Value(integers) : reals;
}

std::optional<Attribute::Value> read_value(const flexbuffers::Reference& value) {
  if (value.IsFloat()) return value.AsDouble();
  if (value.IsIntOrUint() || value.IsBool()) return value.AsInt64();
  if (value.IsString()) return value.AsString().str();
  if (value.IsTypedVector()) return read_numbers(value.AsTypedVector());
  if (value.IsFixedTypedVector()) return read_numbers(value.AsFixedTypedVector());
  if (value.IsUntypedVector()) return read_numbers(value.AsVector());
  return std::nullopt;
}

}  // namespace

Table Table::root(std::string_view file) {
  Table whole;
  // In a larger file, the rest holds only buffers.
  whole.file_ = file.substr(0, FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  return {whole.file_, whole.follow(start_of(file))};
}

Table::Table(std::string_view file, const uint8_t* start) : file_(file), start_(start) {
  require(verifier(file).VerifyTableStart(start));
}

const uint8_t* Table::find(int field, size_t width) const {
  if (start_ == nullptr) return nullptr;
  const auto offset = reinterpret_cast<const flatbuffers::Table*>(start_)->GetOptionalFieldOffset(
      flatbuffers::FieldIndexToOffset(field));
  if (offset == 0) return nullptr;
  require(verifier(file_).VerifyFieldStruct(start_, offset, width, 1));
  return start_ + offset;
}

const uint8_t* Table::follow(const uint8_t* offset) const {
  const size_t distance = verifier(file_).VerifyOffset(offset, 0);
  require(distance != 0);
  return offset + distance;
}

std::string_view Table::bytes(int field, size_t width) const {
  const uint8_t* const offset = find(field, kOffsetWidth);
  if (offset == nullptr) return {};
  const uint8_t* const vector = follow(offset);
  require(verifier(file_).VerifyVectorOrString(vector, width));
  return {reinterpret_cast<const char*>(vector + kOffsetWidth),
          flatbuffers::ReadScalar<flatbuffers::uoffset_t>(vector) * width};
}

Table Table::table(int field) const {
  const uint8_t* const offset = find(field, kOffsetWidth);
  return offset != nullptr ? Table(file_, follow(offset)) : Table();
}

std::vector<Table> Table::tables(int field) const {
  const std::string_view offsets = bytes(field, kOffsetWidth);
  std::vector<Table> all;
  for (size_t at = 0; at < offsets.size(); at += kOffsetWidth)
    all.push_back({file_, follow(start_of(offsets) + at)});
  return all;
}

std::optional<Attributes> read_flexbuffer(std::string_view bytes) {
  Attributes attributes;
  if (bytes.empty()) return attributes;
  if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) return std::nullopt;
  // The copy is aligned, and the verifier notes what it has seen so that it takes linear time.
  const std::vector<uint8_t> copy(bytes.begin(), bytes.end());
  std::vector<uint8_t> seen;
  if (!flexbuffers::VerifyBuffer(copy.data(), copy.size(), &seen)) return std::nullopt;
  const flexbuffers::Reference root = flexbuffers::GetRoot(copy);
  if (!root.IsMap()) return std::nullopt;
  const flexbuffers::Map map = root.AsMap();
  for (size_t i = 0; i < map.size(); ++i) {
    const std::optional<Attribute::Value> value = read_value(map.Values()[i]);
    if (!value) return std::nullopt;
    attributes.emplace_back(map.Keys()[i].AsKey(), 0).value = *value;
  }
  return attributes;
}

}  // namespace ingot::tflite
