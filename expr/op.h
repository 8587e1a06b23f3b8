#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "expr/value.h"
#include "ingot/call.h"

namespace ingot {

/// What a definition is given: one call's inputs and attributes.
class OpCall {
 public:
  OpCall(Trace& trace, const Values& inputs, const Attributes& attributes)
      : trace_(trace), inputs_(inputs), attributes_(attributes) {}

  Trace& trace() const { return trace_; }
  const Values& inputs() const { return inputs_; }
  /// False in a condition where the input is absent.
  Value operator[](size_t index) const { return index < inputs_.size() ? inputs_[index] : Value(); }

  bool has(std::string_view name) const { return find(name) != nullptr; }

  // Without a fallback, the attribute is required. An attribute of the wrong kind is an error,
  // though an integer serves as a real, and a single number as a list.
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const;
  bool flag(std::string_view name, bool fallback = false) const;
  double real(std::string_view name, std::optional<double> fallback = {}) const;
  std::string string(std::string_view name, std::optional<std::string_view> fallback = {}) const;
  std::vector<int64_t> integers(std::string_view name,
                                std::optional<std::vector<int64_t>> fallback = {}) const;
  std::vector<double> reals(std::string_view name,
                            std::optional<std::vector<double>> fallback = {}) const;
  /// A type's name or its ONNX number.
  DType dtype(std::string_view name, std::optional<DType> fallback = {}) const;

 private:
  const Attribute::Value* find(std::string_view name) const;

  Trace& trace_;
  const Values& inputs_;
  const Attributes& attributes_;
};

/// What a definition returns: one value, or several.
struct Results {
  Results(Value value) : values{value} {}
  Results(Values several) : values(std::move(several)) {}

  Values values;
};

/// A row of the op table.
struct Op {
  std::string name;
  /// The inputs' names, between spaces. `bias?` may be absent, and a last `parts...` repeats.
  std::string inputs;
  /// The names of the attributes that it takes, between spaces.
  std::string attributes;
  /// The op as a composition of primitives, which is its shape rule too. It reports bad arguments
  /// with `fail`; the caller adds the op's name to the message.
  std::function<Results(const OpCall&)> define;
  /// The number of outputs, from the attributes alone. Null means one.
  std::function<int64_t(const OpCall&)> count_outputs = nullptr;
};

using OpList = std::vector<Op>;

/// Every built-in op. Each file of `expr/ops/` adds its own.
OpList builtin_ops();

/// Null if the table has no such op.
const Op* find_op(std::string_view name);

/// Checks a call against its row of the table, and adds its primitives to `trace`. `label` is the
/// call's own name, if it has one, for errors and for plans.
Values expand(const Op& op, Trace& trace, const Values& inputs, const Attributes& attributes,
              std::string_view label);

/// As users write them: `axis=1, mode="edge"`.
std::string to_string(const Attributes& attributes);

}  // namespace ingot
