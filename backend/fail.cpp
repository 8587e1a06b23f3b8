#include "backend/fail.h"

namespace ingot {

std::string join_pieces(std::initializer_list<absl::string_view> pieces) {
  // absl::StrJoin would pass memcpy the null pointer that an empty piece may have.
  std::string joined;
  for (const absl::string_view piece : pieces) joined.append(piece.begin(), piece.end());
  return joined;
}

void throw_pieces(std::initializer_list<absl::string_view> pieces) {
  throw Error(join_pieces(pieces));
}

void throw_within(const Error& cause, const std::string& context) {
  const std::string message = text(context, ": ", cause.what());
  if (dynamic_cast<const OutOfMemory*>(&cause) != nullptr) throw OutOfMemory(message);
  throw Error(message);
}

}  // namespace ingot
