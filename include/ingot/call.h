#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "ingot/var.h"

namespace ingot {

/// A named setting of an op call: `{"axis", 1}`, `{"strides", {2, 2}}`, `{"dtype", "int8"}`.
struct Attribute {
  using Value =
      std::variant<int64_t, double, std::string, std::vector<int64_t>, std::vector<double>>;

  template <typename T>
  requires std::is_arithmetic_v<T> Attribute(std::string key, T number)
      : name(std::move(key)), value(static_cast<Widest<T>>(number)) {}
  template <typename T>
  Attribute(std::string key, const std::vector<T>& list)
      : name(std::move(key)), value(std::vector<Widest<T>>(list.begin(), list.end())) {}
  template <typename T>
  Attribute(std::string key, std::initializer_list<T> list)
      : Attribute(std::move(key), std::vector<T>(list)) {}
  Attribute(std::string key, std::string_view text)
      : name(std::move(key)), value(std::string(text)) {}
  Attribute(std::string key, DType dtype) : Attribute(std::move(key), dtype.name()) {}

  std::string name;
  Value value;

 private:
  template <typename T>
  using Widest = std::conditional_t<std::is_floating_point_v<T>, double, int64_t>;
};

using Attributes = std::vector<Attribute>;

/// Calls an op of the table by name. A null input is an absent one. The result's `order()` is
/// `order`, or else that of the first input of the highest rank.
Var call(std::string_view op, const std::vector<Var>& inputs, Attributes attributes = {},
         std::optional<Dimensionformat> order = {});

/// The same, for an op with several outputs.
std::vector<Var> call_multi(std::string_view op, const std::vector<Var>& inputs,
                            Attributes attributes = {});

/// The names of all ops in the table, sorted.
std::vector<std::string> op_names();

/// The names of the ops that `outputs` are computed by, sorted, each once.
std::vector<std::string> ops_used(const std::vector<Var>& outputs);

}  // namespace ingot
