#pragma once

#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

#include "backend/fail.h"
#include "ingot/call.h"

namespace ingot::tflite {

template <typename... Pieces>
[[noreturn]] void fail_damaged(const Pieces&... pieces) {
  fail("the file is truncated or damaged: ", pieces...);
}

/// A table of a FlatBuffer. A field is named by its place in the schema, and is verified when it is
/// read. An absent table has no fields.
class Table {
 public:
  Table() = default;
  /// `file` starts at a multiple of 8, and outlives every table.
  static Table root(std::string_view file);

  explicit operator bool() const { return start_ != nullptr; }

  template <typename T>
  T get(int field, T fallback = {}) const {
    if (const uint8_t* bytes = find(field, sizeof(T))) std::memcpy(&fallback, bytes, sizeof(T));
    return fallback;
  }
  bool flag(int field) const { return get<uint8_t>(field) != 0; }

  /// A string, or the bytes of a vector whose elements have that `width`.
  std::string_view bytes(int field, size_t width = 1) const;
  /// A vector of `Stored`, as one of `T`.
  template <typename Stored, typename T = Stored>
  std::vector<T> list(int field) const {
    const std::string_view stored = bytes(field, sizeof(Stored));
    std::vector<Stored> elements(stored.size() / sizeof(Stored));
    stored.copy(reinterpret_cast<char*>(elements.data()), stored.size());
    return {elements.begin(), elements.end()};
  }
  Shape integers(int field) const { return list<int32_t, int64_t>(field); }

  Table table(int field) const;
  std::vector<Table> tables(int field) const;

 private:
  Table(std::string_view file, const uint8_t* start);
  const uint8_t* find(int field, size_t width) const;
  const uint8_t* follow(const uint8_t* offset) const;

  std::string_view file_;
  const uint8_t* start_ = nullptr;
};

/// The entries of a FlexBuffer map. There is no result if the bytes are something else, or if an
/// entry is not a number, a string or a list of numbers.
std::optional<Attributes> read_flexbuffer(std::string_view bytes);

}  // namespace ingot::tflite
