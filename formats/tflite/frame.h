#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "formats/tflite/builder.h"
#include "formats/tflite/weights.h"

namespace ingot::tflite {

/// What all the subgraphs of one model share.
struct Reading {
  Reading(const Model& parsed, const MappedFile* file);

  const Model& model;
  Weights weights;
  Refusals refusals;
  /// A subgraph may be read many times, but each of its ops counts once.
  std::set<const Operator*> refused;
  int64_t operators_read = 0;

  /// The numbers of the variables: those that are tensors, and those that a handle names.
  std::map<const TensorDef*, int> tensor_variables;
  std::map<const Operator*, int> handle_variables;
  /// For each variable, a tensor that has its type and shape, once one is known.
  std::vector<const TensorDef*> variable_types;
  /// The subgraphs that give variables their first values.
  std::set<int64_t> initializers;
};

/// What a tensor holds.
struct Content {
  Term value = {};
  /// The other half of a complex tensor.
  Term imaginary = {};
  /// Where it is a handle, the number of its variable.
  int variable = -1;
};
using Contents = std::vector<Content>;

/// One use of a subgraph, whose ops it adds to a program.
class Frame {
 public:
  /// `state` holds each variable's present value, and is kept up to date.
  Frame(Reading& shared, int64_t subgraph, Builder& target, Terms& state, int depth = 0);

  void read_operators();
  /// Reads another subgraph into `target`, and gives its outputs.
  Contents call(int64_t subgraph, Builder& target, const Contents& inputs, Terms& state) const;

  /// A constant is read at its first use.
  Content get(int64_t tensor);
  void set(int64_t tensor, const Content& content);

  Reading& reading;
  const Subgraph& graph;
  Builder& builder;
  Terms& variables;

 private:
  void read_operator(const Operator& op);

  Contents contents_;
  int depth_;
};

}  // namespace ingot::tflite
