#include "expr/op.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>

namespace ingot {
namespace {

using Table = std::map<std::string, Op, std::less<>>;

// It is never destroyed, so that a Var in a static object can outlive `main`.
const Table& table() {
  static const Table* const ops = [] {
    auto* built = new Table;
    for (const Op& op : builtin_ops()) built->emplace(op.name, op);
    return built;
  }();
  return *ops;
}

std::vector<absl::string_view> words(const std::string& list) {
  return absl::StrSplit(list, ' ', absl::SkipEmpty());
}

void check_arguments(const Op& op, const Values& inputs, const Attributes& attributes) {
  const std::vector<absl::string_view> names = words(op.inputs);
  const bool repeats = !names.empty() && absl::EndsWith(names.back(), "...");
  if (!repeats && inputs.size() > names.size()) {
    fail("it takes ", names.size(), " input(s), (", op.inputs, "), but was given ", inputs.size());
  }
  const size_t required = std::max(inputs.size(), names.size());
  for (size_t index = 0; index < required; ++index) {
    const absl::string_view name = names[std::min(index, names.size() - 1)];
    if ((index < inputs.size() && inputs[index]) || absl::EndsWith(name, "?")) continue;
    fail("input ", index, " (", name, ") is missing or null");
  }
  for (const Attribute& attribute : attributes) {
    if (std::ranges::count(words(op.attributes), attribute.name) > 0) continue;
    fail("it has no attribute ", to_string(Attributes{attribute}), "; it takes ",
         op.attributes.empty() ? "none" : op.attributes);
  }
}

template <typename T, typename Held>
std::optional<T> convert(const Held& held) {
  if constexpr (std::is_same_v<T, Held>) {
    return held;
  } else if constexpr (std::is_same_v<T, double> && std::is_same_v<Held, int64_t>) {
    return static_cast<double>(held);
  } else if constexpr (std::is_same_v<T, std::vector<Held>>) {
    return T{held};
  } else if constexpr (std::is_same_v<T, std::vector<double>> && std::is_same_v<Held, int64_t>) {
    return T{static_cast<double>(held)};
  } else if constexpr (std::is_same_v<T, std::vector<double>> &&
                       std::is_same_v<Held, std::vector<int64_t>>) {
    return T(held.begin(), held.end());
  } else {
    return std::nullopt;
  }
}

template <typename T>
std::optional<T> converted(const Attribute::Value& value) {
  return std::visit([](const auto& held) { return convert<T>(held); }, value);
}

template <typename T>
T attribute_as(const Attribute::Value* value, std::string_view name, std::optional<T> fallback,
               const char* kind) {
  std::optional<T> result = value != nullptr ? converted<T>(*value) : std::move(fallback);
  if (result) return std::move(*result);
  fail("the attribute ", name, value != nullptr ? " must be " : " is required: ", kind);
}

}  // namespace

const Attribute::Value* OpCall::find(std::string_view name) const {
  const auto found = std::ranges::find(attributes_, name, &Attribute::name);
  return found == attributes_.end() ? nullptr : &found->value;
}

int64_t OpCall::integer(std::string_view name, std::optional<int64_t> fallback) const {
  return attribute_as(find(name), name, fallback, "an integer");
}

bool OpCall::flag(std::string_view name, bool fallback) const {
  return integer(name, fallback ? 1 : 0) != 0;
}

double OpCall::real(std::string_view name, std::optional<double> fallback) const {
  return attribute_as(find(name), name, fallback, "a number");
}

std::string OpCall::string(std::string_view name, std::optional<std::string_view> fallback) const {
  return attribute_as(find(name), name, std::optional<std::string>(fallback), "a string");
}

std::vector<int64_t> OpCall::integers(std::string_view name,
                                      std::optional<std::vector<int64_t>> fallback) const {
  return attribute_as(find(name), name, std::move(fallback), "a list of integers");
}

std::vector<double> OpCall::reals(std::string_view name,
                                  std::optional<std::vector<double>> fallback) const {
  return attribute_as(find(name), name, std::move(fallback), "a list of numbers");
}

DType OpCall::dtype(std::string_view name, std::optional<DType> fallback) const {
  const Attribute::Value* value = find(name);
  if (value == nullptr && fallback) return *fallback;
  if (const auto* number = std::get_if<int64_t>(value)) return DType::from_onnx(*number);
  return DType::from_name(attribute_as<std::string>(value, name, {}, "a type's name or number"));
}

const Op* find_op(std::string_view name) {
  const auto found = table().find(name);
  return found == table().end() ? nullptr : &found->second;
}

std::vector<std::string> op_names() {
  std::vector<std::string> names;
  for (const auto& [name, op] : table()) names.push_back(name);
  return names;
}

Values expand(const Op& op, Trace& trace, const Values& inputs, const Attributes& attributes,
              std::string_view label) {
  Graph& graph = trace.graph;
  const int origin = static_cast<int>(graph.origins.size());
  graph.origins.push_back(label.empty() ? op.name : text(op.name, " \"", label, "\""));
  const int enclosing = std::exchange(graph.current_origin, origin);
  try {
    check_arguments(op, inputs, attributes);
    Values results = op.define(OpCall(trace, inputs, attributes)).values;
    graph.current_origin = enclosing;
    return results;
  } catch (const Error& error) {
    fail(graph.origins[origin], ": ", error.what());
  }
}

std::string to_string(const Attributes& attributes) {
  const auto spell = []<typename T>(const T& value) {
    if constexpr (std::is_same_v<T, std::string>) {
      return text("\"", absl::Utf8SafeCEscape(value), "\"");
    } else if constexpr (std::is_arithmetic_v<T>) {
      return text(value);
    } else {
      return text("[", absl::StrJoin(value, ", "), "]");
    }
  };
  std::string list;
  for (const Attribute& attribute : attributes) {
    list += text(list.empty() ? "" : ", ", attribute.name, "=", std::visit(spell, attribute.value));
  }
  return list;
}

}  // namespace ingot
