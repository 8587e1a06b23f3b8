#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "expr/op.h"

// Reading and checking the arguments of a call. `role` is an operand's name in messages.
namespace ingot {

void require_float(std::string_view role, const Value& x);
void require_integer(std::string_view role, const Value& x);
void require_rank(std::string_view role, const Value& x, int rank);
void require_min_rank(std::string_view role, const Value& x, int rank);

/// `x`, which has one element, with rank 0.
Value as_scalar(std::string_view role, const Value& x);

/// The integers that are given as input number `input` or as the attribute `name`.
std::optional<Shape> optional_list(const OpCall& call, size_t input, std::string_view name);
Shape required_list(const OpCall& call, size_t input, std::string_view name);
/// Like `optional_list`, for one integer.
int64_t integer_argument(const OpCall& call, size_t input, std::string_view name);

/// An attribute that counts something, and so is at least 1.
int64_t count_attribute(const OpCall& call, std::string_view name);

/// The position in `choices` of the attribute's value. The first is the default.
int choice(const OpCall& call, std::string_view name,
           std::initializer_list<std::string_view> choices);

/// Throws unless the list called `name`, of `actual` entries, has `length`.
void require_length(std::string_view name, size_t actual, size_t length);

/// Normalises each axis, and throws if one repeats.
std::vector<int> normalize_axes(const Shape& axes, int rank);

/// `first, first + 1, …` short of `end`.
std::vector<int> axis_range(int first, int end);

/// The sum or the product, which must fit in 64 bits.
int64_t checked_add(int64_t a, int64_t b);
int64_t checked_multiply(int64_t a, int64_t b);

}  // namespace ingot
