#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "expr/program.h"

// Writes op calls as formulas.
namespace ingot::tflite {

class Builder;

/// A value of a program under construction. A default-constructed one is absent.
struct Term {
  Builder* builder = nullptr;
  Program::ValueId id = Program::kAbsent;

  explicit operator bool() const { return builder != nullptr; }
};
using Terms = std::vector<Term>;

class Builder {
 public:
  /// A body may use the values of the builders that enclose it.
  explicit Builder(Builder* parent = nullptr);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  Term new_value() { return {this, program.new_value()}; }
  Term input();
  Term constant(Tensor tensor);
  /// Of rank 0.
  Term scalar(Scalar number, DType dtype) { return constant(scalar_tensor(number, dtype)); }
  /// An `int64` vector.
  Term list(const Shape& integers) {
    return constant(Tensor::of({std::ssize(integers)}, integers));
  }
  /// The same value in this program. An enclosing one's becomes a constant or a further input.
  Term import(Term term);

  /// Adds a statement, and gives its first `count` results.
  Terms add(Program::Statement statement, const Terms& operands, size_t count);
  /// Ends a body, and appends what it has imported to the `operands` of its statement.
  std::shared_ptr<const Program> finish(const Terms& results, Terms& operands);

  int depth() const { return depth_; }

  Program program;
  /// What the next statements are called.
  std::string label;

 private:
  Builder* parent_;
  int depth_;
  /// By their numbers in the parent.
  std::map<Program::ValueId, Term> imported_;
  Terms captured_;
};

/// Calls an op of the table, in the innermost program that any operand belongs to.
Term emit(std::string_view op, const Terms& operands, Attributes attributes = {});
Terms emit_several(size_t count, std::string_view op, Terms operands, Attributes attributes = {});

/// Null unless it is a constant.
const Tensor* find_constant(Term term);
/// A rank-0 constant of the type of `like`.
Term number_like(Term like, double number);

Term operator+(Term a, Term b);
Term operator-(Term a, Term b);
Term operator*(Term a, Term b);
Term operator/(Term a, Term b);
inline Term operator+(Term a, double b) { return a + number_like(a, b); }
inline Term operator*(Term a, double b) { return a * number_like(a, b); }
inline Term operator/(Term a, double b) { return a / number_like(a, b); }

Term cast(Term x, DType dtype);
Term clip(Term x, double low, double high);
Term reshape(Term x, const Shape& shape);
Term squeeze(Term x, int64_t axis);
Term unsqueeze(Term x, int64_t axis);
Term move_axis(Term x, int64_t source, int64_t destination);
Term concat(const Terms& parts, int64_t axis);
Term gather(Term x, Term indices, int64_t axis);
/// Python's `x[start:end]` along `axis`.
Term between(Term x, int64_t axis, int64_t start, int64_t end = INT64_MAX);
/// The extent of an axis, as an `int64` vector of one element.
Term extent_of(Term x, int64_t axis);
/// `0, 1, …` short of `count`, as `int32`.
Term count_to(Term count);
/// Cuts `axis`, or pads it with zeros, at its end.
Term fit_axis(Term x, int64_t axis, Term extent);

/// Gives the next states, and then what to collect, from the states and one slice.
using Step = std::function<Terms(const Terms& states, Term slice)>;
/// Loops along the first axis of `sequence`. The results are the last states, and what was
/// collected.
Terms scan(const Terms& states, Term sequence, const Step& step);

}  // namespace ingot::tflite
