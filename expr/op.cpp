#include "expr/op.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <deque>
#include <shared_mutex>

#include "backend/no_fork.h"
#include "expr/call_log.h"
#include "expr/op_checks.h"

namespace ingot {
namespace {

struct Table {
  Table() {
    for (Op& op : builtin_ops()) add(std::move(op));
  }
  void add(Op op) {
    if (by_name.contains(op.name)) fail("there is an op ", op.name, " already");
    const Op& added = ops.emplace_back(std::move(op));
    by_name.emplace(added.name, &added);
  }

  std::shared_mutex mutex;
  std::deque<Op> ops;
  absl::flat_hash_map<std::string_view, const Op*> by_name;
};

// It is never destroyed, so that a Var in a static object can outlive `main`.
Table& table() {
  static Table* const instance = new Table;
  return *instance;
}

std::vector<absl::string_view> words(std::string_view list) {
  return absl::StrSplit(as_text_piece(list), ' ', absl::SkipEmpty());
}

Attribute::Value parse_default(absl::string_view word) {
  if (int64_t integer = 0; absl::SimpleAtoi(word, &integer)) return integer;
  if (double real = 0; absl::SimpleAtod(word, &real)) return real;
  return std::string(word);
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

bool AttributeValues::has(std::string_view name) const {
  return std::ranges::count(given_, name, &Attribute::name) > 0;
}

const Attribute::Value* AttributeValues::find(std::string_view name) const {
  const auto found = std::ranges::find(given_, name, &Attribute::name);
  if (found != given_.end()) return &found->value;
  const auto setting = std::ranges::find(op_.attributes, name, &OpInfo::Setting::name);
  return setting != op_.attributes.end() && setting->fallback ? &*setting->fallback : nullptr;
}

int64_t AttributeValues::integer(std::string_view name, std::optional<int64_t> fallback) const {
  return attribute_as(find(name), name, fallback, "an integer");
}

bool AttributeValues::flag(std::string_view name, bool fallback) const {
  return integer(name, fallback ? 1 : 0) != 0;
}

double AttributeValues::real(std::string_view name, std::optional<double> fallback) const {
  return attribute_as(find(name), name, fallback, "a number");
}

std::string AttributeValues::string(std::string_view name,
                                    std::optional<std::string_view> fallback) const {
  return attribute_as(find(name), name, std::optional<std::string>(fallback), "a string");
}

std::vector<int64_t> AttributeValues::integers(std::string_view name,
                                               std::optional<std::vector<int64_t>> fallback) const {
  return attribute_as(find(name), name, std::move(fallback), "a list of integers");
}

std::vector<double> AttributeValues::reals(std::string_view name,
                                           std::optional<std::vector<double>> fallback) const {
  return attribute_as(find(name), name, std::move(fallback), "a list of numbers");
}

DType AttributeValues::dtype(std::string_view name, std::optional<DType> fallback) const {
  const Attribute::Value* value = find(name);
  if (value == nullptr && fallback) return *fallback;
  if (const auto* number = std::get_if<int64_t>(value)) return DType::from_onnx(*number);
  return DType::from_name(attribute_as<std::string>(value, name, {}, "a type's name or number"));
}

Op::Op(std::string_view op_name, std::string_view input_list, std::string_view attribute_list,
       std::string_view meaning, Definition definition, Counter counter)
    : define(std::move(definition)), count_outputs(std::move(counter)) {
  name = op_name;
  summary = meaning;
  has_several_results = count_outputs != nullptr;
  for (absl::string_view word : words(input_list)) {
    Input& entry = inputs.emplace_back();
    entry.sets_shape = absl::ConsumePrefix(&word, "#");
    entry.repeats = absl::ConsumeSuffix(&word, "...");
    entry.is_optional = absl::ConsumeSuffix(&word, "?");
    entry.name = std::string(word);
  }
  for (absl::string_view word : words(attribute_list)) {
    Setting& entry = attributes.emplace_back();
    if (const size_t equals = word.find('='); equals != absl::string_view::npos) {
      entry.fallback = parse_default(word.substr(equals + 1));
      word = word.substr(0, equals);
    }
    entry.is_optional = absl::ConsumeSuffix(&word, "?") || entry.fallback;
    entry.name = std::string(word);
  }
}

const OpInfo::Input* Op::input(size_t position) const {
  if (position < inputs.size()) return &inputs[position];
  return !inputs.empty() && inputs.back().repeats ? &inputs.back() : nullptr;
}

Op eager(Op op) {
  op.is_eager = true;
  return op;
}

const Op* find_op(std::string_view name) {
  const NoFork no_fork;
  const std::shared_lock lock(table().mutex);
  const auto found = table().by_name.find(name);
  return found == table().by_name.end() ? nullptr : found->second;
}

void add_op(Op op) {
  const NoFork no_fork;
  const std::lock_guard lock(table().mutex);
  table().add(std::move(op));
}

std::vector<OpInfo> op_table() {
  const NoFork no_fork;
  const std::shared_lock lock(table().mutex);
  return {table().ops.begin(), table().ops.end()};
}

std::vector<std::string> op_names() {
  const NoFork no_fork;
  const std::shared_lock lock(table().mutex);
  std::vector<std::string> names;
  for (const auto& [name, op] : table().by_name) names.emplace_back(name);
  std::ranges::sort(names);
  return names;
}

Values expand(const Op& op, Trace& trace, const Values& inputs, const Attributes& attributes,
              std::string_view label) {
  Graph& graph = trace.graph;
  const int origin = static_cast<int>(graph.origins.size());
  graph.origins.push_back(label.empty() ? op.name : text(op.name, " \"", label, "\""));
  const int enclosing = std::exchange(graph.current_origin, origin);
  try {
    check_inputs(op, inputs.size(), [&](size_t index) { return bool(inputs[index]); });
    for (const Attribute& attribute : attributes) check_attribute(op, attribute);
    CallLog* const log = trace.log != nullptr && op.group != kModelGroup ? trace.log : nullptr;
    const int logged =
        log != nullptr ? log->open({op.name, std::string(label), &op, attributes}, origin, inputs)
                       : 0;
    Values results = op.define(OpCall(op, trace, inputs, attributes)).values;
    if (log != nullptr) log->close(logged, results);
    graph.current_origin = enclosing;
    return results;
  } catch (const Error& error) {
    fail_within(error, graph.origins[origin]);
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
