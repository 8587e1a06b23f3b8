#include "expr/ops/arguments.h"

#include <algorithm>

namespace ingot {

void require_float(std::string_view role, const Value& x) {
  if (!x.dtype().is_float())
    fail(role, " is ", to_string(x), " but must be a float; cast it first");
}

void require_integer(std::string_view role, const Value& x) {
  if (!x.dtype().is_integer()) fail(role, " is ", to_string(x), " but must be of an integer type");
}

void require_rank(std::string_view role, const Value& x, int rank) {
  if (x.rank() != rank) fail(role, " is ", to_string(x), " but must have rank ", rank);
}

void require_min_rank(std::string_view role, const Value& x, int rank) {
  if (x.rank() < rank) fail(role, " is ", to_string(x), " but must have rank ", rank, " or more");
}

Value as_scalar(std::string_view role, const Value& x) {
  if (x.size() != 1) fail(role, " is ", to_string(x), " but must have one element");
  return reshape(x, {});
}

std::optional<Shape> optional_list(const OpCall& call, size_t input, std::string_view name) {
  const Value tensor = call[input];
  if (!tensor) return call.has(name) ? std::optional(call.integers(name)) : std::nullopt;
  if (call.has(name)) fail(name, " is given both as an input and as an attribute");
  require_integer(name, tensor);
  return read(tensor).to_vector<int64_t>();
}

Shape required_list(const OpCall& call, size_t input, std::string_view name) {
  std::optional<Shape> list = optional_list(call, input, name);
  if (!list) fail(name, " is missing; give it as an input or as an attribute");
  return *std::move(list);
}

int64_t integer_argument(const OpCall& call, size_t input, std::string_view name) {
  const Shape list = optional_list(call, input, name).value_or(Shape{call.integer(name)});
  require_length(name, list.size(), 1);
  return list[0];
}

int64_t count_attribute(const OpCall& call, std::string_view name) {
  const int64_t count = call.integer(name);
  if (count < 1) fail(name, " is ", count, " but must be at least 1");
  return count;
}

int choice(const OpCall& call, std::string_view name,
           std::initializer_list<std::string_view> choices) {
  const std::string chosen = call.string(name, *choices.begin());
  const auto found = std::find(choices.begin(), choices.end(), chosen);
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  std::string listed;
  for (const std::string_view option : choices) listed += text(listed.empty() ? "" : ", ", option);
  fail(name, " is \"", chosen, "\" but must be one of ", listed);
}

void require_length(std::string_view name, size_t actual, size_t length) {
  if (actual != length) fail(name, " has length ", actual, " but must have length ", length);
}

std::vector<int> normalize_axes(const Shape& axes, int rank) {
  std::vector<int> normalized;
  for (const int64_t given : axes) {
    const int axis = normalize_axis(given, rank);
    if (std::count(normalized.begin(), normalized.end(), axis) > 0) {
      fail("axis ", axis, " is listed twice");
    }
    normalized.push_back(axis);
  }
  return normalized;
}

std::vector<int> axis_range(int first, int end) {
  std::vector<int> axes;
  for (int axis = first; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail("the extent ", a, " + ", b, " is too large");
  return sum;
}

int64_t checked_multiply(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) fail("the extent ", a, " * ", b, " is too large");
  return product;
}

}  // namespace ingot
