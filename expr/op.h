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
class OpCall : public AttributeValues {
 public:
  OpCall(const OpInfo& op, Trace& trace, const Values& inputs, const Attributes& attributes)
      : AttributeValues(op, attributes), trace_(trace), inputs_(inputs) {}

  Trace& trace() const { return trace_; }
  const Values& inputs() const { return inputs_; }
  /// False in a condition where the input is absent.
  Value operator[](size_t index) const { return index < inputs_.size() ? inputs_[index] : Value(); }

 private:
  Trace& trace_;
  const Values& inputs_;
};

/// What a definition returns: one value, or several.
struct Results {
  Results(Value value) : values{value} {}
  Results(Values several) : values(std::move(several)) {}

  Values values;
};

/// A row of the op table.
struct Op : OpInfo {
  /// The op as a composition of primitives, which is its shape rule too. It reports bad arguments
  /// with `fail`; the caller adds the op's name to the message.
  using Definition = std::function<Results(const OpCall&)>;
  /// The number of results, from the attributes alone.
  using Counter = std::function<int64_t(const OpCall&)>;

  /// The lists have spaces between their entries. Among the inputs, `bias?` may be absent, a last
  /// `parts...` repeats, and `#shape` is one that the definition must `read`. Among the attributes,
  /// `axes?` may be left out, and `axis=0` or `mode=edge` has a default.
  Op(std::string_view op_name, std::string_view input_list, std::string_view attribute_list,
     std::string_view meaning, Definition definition, Counter counter = nullptr);

  /// Null past the last, unless that repeats.
  const Input* input(size_t position) const;

  Definition define;
  /// Null means one.
  Counter count_outputs;
  bool is_eager = false;
};

/// Marks an op whose results' shapes only running it can tell, such as `nonzero`. Its definition
/// `read`s its operands and returns `constant`s. A plan ends before it, and another starts after.
Op eager(Op op);

using OpList = std::vector<Op>;

/// Every built-in op. Each file of `expr/ops/` adds its own.
OpList builtin_ops();

/// Null if the table has no such op.
const Op* find_op(std::string_view name);
/// Throws if the name is taken. Any thread may call it at any time.
void add_op(Op op);
inline constexpr std::string_view kCustomGroup = "Custom";

/// Checks a call against its row of the table, and adds its primitives to `trace`. `label` is the
/// call's own name, if it has one, for errors and for plans.
Values expand(const Op& op, Trace& trace, const Values& inputs, const Attributes& attributes,
              std::string_view label);

/// As users write them: `axis=1, mode="edge"`.
std::string to_string(const Attributes& attributes);

}  // namespace ingot
