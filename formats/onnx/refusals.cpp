#include "formats/onnx/refusals.h"

#include "expr/op.h"

namespace ingot::onnx {
namespace {

std::string describe(const AttributeProto& attribute) {
  if (const auto* value = std::get_if<Attribute::Value>(&attribute.value)) {
    Attributes one;
    one.emplace_back(std::string(attribute.name), 0).value = *value;
    return to_string(one);
  }
  const auto* opaque = std::get_if<OpaqueAttribute>(&attribute.value);
  return text(attribute.name, "=<",
              opaque != nullptr              ? opaque->kind
              : attribute.graph() != nullptr ? "graph"
                                             : "tensor",
              ">");
}

}  // namespace

std::string describe(const NodeProto& node) {
  std::string attributes;
  for (const AttributeProto& attribute : node.attributes) {
    attributes += text(attributes.empty() ? "" : ", ", describe(attribute));
  }
  return text(node.domain, node.domain.empty() ? "" : ".", node.op_type, "(", attributes, ")");
}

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

}  // namespace ingot::onnx
