#pragma once

#include <map>
#include <optional>
#include <vector>

#include "expr/call_log.h"
#include "formats/check/slack.h"
#include "formats/check/watched_run.h"
#include "ingot/report.h"

namespace ingot {

struct Difference {
  int64_t first_element;
  std::string description;
};

/// Compares one graph's plan with the reference evaluator. Wherever the plan stores a value, the
/// reference goes on from that one, so that each kernel answers only for its own error.
class Comparison {
 public:
  /// `first_kernel` is the number that messages give the plan's first.
  Comparison(const Graph& graph, const CallLog& log, const Settings& settings,
             size_t first_kernel = 0, bool chain = true);

  /// The first fault on these arguments. If there is none, it sets `results`.
  std::optional<Verdict> run(const std::vector<Tensor>& arguments);

  const CompiledPlan& plan() const { return plan_; }
  std::vector<Tensor> results;

 private:
  std::optional<Verdict> run_loop(const CallLog::Body& body, const std::vector<Estimate>& operands,
                                  std::vector<Tensor>& loop_results) const;
  Verdict blame(NodeId id, const Difference& difference, const WatchedRun& watched,
                const std::vector<Tensor>& arguments) const;
  std::string op_of(NodeId id) const;

  const Graph& graph_;
  const CallLog& log_;
  Settings settings_;
  size_t first_kernel_;
  CompiledPlan plan_;
  /// For each node that is the result of an op, that call.
  std::vector<int> call_of_result_;
  std::vector<int> call_of_origin_;
  std::map<NodeId, const CallLog::Body*> loops_;
};

}  // namespace ingot
