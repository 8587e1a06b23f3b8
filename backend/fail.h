#pragma once

#include <absl/strings/str_cat.h>

#include <string>
#include <string_view>
#include <type_traits>

#include "ingot/error.h"

namespace ingot {

// Some builds of Abseil have a string_view of their own, which the standard one does not become.
template <typename T>
decltype(auto) as_text_piece(const T& piece) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    return absl::string_view(piece.data(), piece.size());
  } else {
    return (piece);
  }
}

/// Joins strings and numbers.
template <typename... Pieces>
std::string text(const Pieces&... pieces) {
  return absl::StrCat(as_text_piece(pieces)...);
}

/// Throws an `Error` whose message joins `pieces`.
template <typename... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Pieces&... pieces) {
  throw Error(text(pieces...));
}

}  // namespace ingot
