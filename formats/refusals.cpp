#include "formats/refusals.h"

#include "backend/fail.h"

namespace ingot {

void Refusals::add(const std::string& what, const Unsupported& reason, const std::string& where) {
  const std::string_view cause = reason.what();
  Places& places = entries_[cause.empty() ? what : text(what, ", for ", cause)];
  if (places.count++ == 0) places.first = where;
}

void Refusals::throw_if_any() const {
  if (entries_.empty()) return;
  std::string list;
  for (const auto& [what, places] : entries_) {
    list += text("\n  ", what);
    if (!places.first.empty()) list += text(", at \"", places.first, "\"");
    if (places.count > 1) list += text(" and ", places.count - 1, " more");
  }
  fail("these are not supported:", list);
}

}  // namespace ingot
