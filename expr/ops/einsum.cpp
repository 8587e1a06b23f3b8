#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>

#include "expr/ops/formulas.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

// One label for each axis: a letter, or for the axes under an ellipsis -1, -2, … from its end.
using Labels = std::vector<int>;
using Extents = std::map<int, int64_t>;

struct Term {
  Value value;
  Labels labels;
};

bool contains(const Labels& labels, int label) {
  return std::count(labels.begin(), labels.end(), label) > 0;
}

Labels joined(Labels a, const Labels& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

int count_letters(const std::string& term) {
  return static_cast<int>(std::count_if(term.begin(), term.end(), absl::ascii_isalpha));
}

Labels parse_term(const std::string& term, int ellipsis_rank) {
  const size_t ellipsis = term.find("...");
  Labels labels;
  for (size_t i = 0; i < term.size(); ++i) {
    if (i == ellipsis) {
      labels = joined(labels, axis_range(-ellipsis_rank, 0));
      i += 2;
    } else if (absl::ascii_isalpha(term[i])) {
      labels.push_back(term[i]);
    } else {
      fail("the term \"", term, "\" may hold only letters and one \"...\"");
    }
  }
  return labels;
}

// An extent of 1 gives way to any other, as in broadcasting.
Extents find_extents(const std::vector<Term>& terms) {
  Extents extents;
  for (const auto& [value, labels] : terms) {
    for (int axis = 0; axis < value.rank(); ++axis) {
      int64_t& extent = extents.try_emplace(labels[axis], 1).first->second;
      if (extent == 1) extent = value.dim(axis);
      if (value.dim(axis) != 1 && value.dim(axis) != extent) {
        fail("axis ", axis, " of ", to_string(value), " does not match the extent ", extent,
             " that its label has elsewhere");
      }
    }
  }
  return extents;
}

// Without "->", the result has the ellipsis and then the letters that appear once, in order.
Labels implicit_result(const std::vector<Term>& terms) {
  std::map<int, int> uses;
  for (const Term& term : terms) {
    for (const int label : term.labels) ++uses[label];
  }
  Labels result;
  for (const auto& [label, count] : uses) {
    if (label < 0 || count == 1) result.push_back(label);
  }
  return result;
}

Shape shape_for(const Labels& labels, const Extents& extents) {
  Shape shape;
  for (const int label : labels) shape.push_back(extents.at(label));
  return shape;
}

// Gives `term` the axes `kept`, and sums over its other labels. Adding up the strides of a repeated
// label walks the diagonal.
Value arrange(const Term& term, const Labels& kept, const Extents& extents) {
  Labels order = kept;
  for (const int label : term.labels) {
    if (!contains(order, label)) order.push_back(label);
  }
  const Strided dense = Strided::dense(term.value.shape());
  Strided positions{shape_for(order, extents), Shape(order.size())};
  for (int axis = 0; axis < dense.rank(); ++axis) {
    const auto target = std::find(order.begin(), order.end(), term.labels[axis]) - order.begin();
    if (dense.shape[axis] != 1) positions.strides[target] += dense.strides[axis];
  }
  const Value arranged = view(term.value, positions);
  const std::vector<int> summed = axis_range(static_cast<int>(kept.size()), arranged.rank());
  if (summed.empty()) return arranged;
  return drop_axes(cast(sum(widen(arranged), summed), arranged.dtype()), summed);
}

// Multiplies two terms by one batched matrix product, keeping only the `needed` labels.
Term contract(const Term& a, const Term& b, const Labels& needed, const Extents& extents) {
  Labels batch, rows, inner, columns;
  for (const auto& [label, extent] : extents) {
    const bool in_a = contains(a.labels, label), in_b = contains(b.labels, label);
    if (in_a && in_b) {
      (contains(needed, label) ? batch : inner).push_back(label);
    } else if ((in_a || in_b) && contains(needed, label)) {
      (in_a ? rows : columns).push_back(label);
    }
  }
  const auto count = [&](const Labels& labels) {
    return element_count(shape_for(labels, extents));
  };
  const auto matrices = [&](const Term& term, const Labels& down, const Labels& across) {
    return reshape(arrange(term, joined(joined(batch, down), across), extents),
                   {count(batch), count(down), count(across)});
  };
  const Value left = matrices(a, rows, inner);
  const Value right = matrices(b, inner, columns);
  const Labels labels = joined(joined(batch, rows), columns);
  return {reshape(inner.empty() ? left * right : matmul(left, right), shape_for(labels, extents)),
          labels};
}

Value einsum(const OpCall& call) {
  std::string equation = call.string("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::vector<std::string> written = absl::StrSplit(equation.substr(0, arrow), ',');
  if (written.size() != call.inputs().size()) {
    fail("\"", equation, "\" has ", written.size(), " terms for ", call.inputs().size(), " inputs");
  }

  std::vector<Term> terms;
  int ellipsis_rank = 0;
  for (size_t i = 0; i < written.size(); ++i) {
    require_same_dtype("input 0", call[0], text("input ", i), call[i]);
    const int unlettered = call[i].rank() - count_letters(written[i]);
    terms.push_back({call[i], parse_term(written[i], unlettered)});
    if (std::ssize(terms[i].labels) != call[i].rank()) {
      fail("the term \"", written[i], "\" does not fit ", to_string(call[i]));
    }
    ellipsis_rank = std::max(ellipsis_rank, unlettered);
  }
  const Extents extents = find_extents(terms);
  const Labels result = arrow == std::string::npos
                            ? implicit_result(terms)
                            : parse_term(equation.substr(arrow + 2), ellipsis_rank);
  for (const int label : result) {
    if (!extents.contains(label) || std::count(result.begin(), result.end(), label) > 1) {
      fail("the result of \"", equation, "\" repeats a letter, or has one that no input has");
    }
  }

  Term product = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) {
    Labels needed = result;
    for (size_t later = i + 1; later < terms.size(); ++later) {
      needed = joined(needed, terms[later].labels);
    }
    product = contract(product, terms[i], needed, extents);
  }
  return arrange(product, result, extents);
}

}  // namespace

OpList einsum_ops() {
  return {
      {"einsum", "parts...", "equation",
       "Sums of products, as NumPy's `einsum`, with `...` and repeated letters.", einsum},
  };
}

}  // namespace ingot
