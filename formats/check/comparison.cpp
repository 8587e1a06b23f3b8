#include "formats/check/comparison.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "formats/check/non_finite.h"
#include "formats/reports/escapes.h"

namespace ingot {
namespace {

constexpr int kNone = CallLog::kNone;

// Such as `3 of 8 elements of float32[2,4]; the first, at [0,2], is 1.5`.
std::string describe_elements(const std::vector<int64_t>& elements, const Tensor& value) {
  const Shape& shape = value.type.shape;
  Shape index(shape.size());
  for (int64_t axis = std::ssize(shape) - 1, rest = elements[0]; axis >= 0; rest /= shape[axis--])
    index[axis] = rest % shape[axis];
  const double first = value.to_vector<double>()[elements[0]];
  return absl::StrFormat("%d of %d elements of %s; the first, at %s, is %.9g", elements.size(),
                         value.type.size(), to_string(value.type), to_string(index),
                         std::isnan(first) ? NAN : first);
}

std::string describe(const NonFiniteWatch::Accident& accident, const Tensor& value) {
  return text("  not finite: ", describe_elements(accident.elements, value), "\n",
              accident.is_inherited ? "  an input or a constant held such a value already\n" : "");
}

std::optional<Difference> find_difference(const Tensor& actual, const Estimate& expected) {
  if (actual.bytes() == expected.value.bytes()) return std::nullopt;
  const std::vector<double> got = actual.to_vector<double>();
  const std::vector<double> wanted = expected.value.to_vector<double>();
  const DType dtype = actual.type.dtype;
  // The bounds on floats are of the first order only.
  const auto allowed = [&](int64_t i) {
    return expected.slack.empty() ? 0 : expected.slack[i] * (dtype.is_float() ? 2 : 1);
  };
  std::vector<int64_t> wrong;
  for (int64_t i = 0, bytes = dtype.bytes(); i < std::ssize(got); ++i) {
    // A `double` does not tell all 64-bit integers apart.
    const bool differs =
        !dtype.is_float() && allowed(i) == 0
            ? std::memcmp(actual.data() + i * bytes, expected.value.data() + i * bytes, bytes) != 0
            : distance(got[i], wanted[i]) > allowed(i);
    if (differs) wrong.push_back(i);
  }
  if (wrong.empty()) return std::nullopt;
  return Difference{wrong[0], absl::StrFormat("%s but should be within %.2g of %.9g",
                                              describe_elements(wrong, actual), allowed(wrong[0]),
                                              wanted[wrong[0]])};
}

// The nodes behind `root`, back to leaves and to values that the run stored, in order.
std::set<NodeId> unstored_history(const Graph& graph, NodeId root, const WatchedRun& watched) {
  std::set<NodeId> history{root};
  for (std::vector<NodeId> pending{root}; !pending.empty();) {
    const Node& node = graph[pending.back()];
    pending.pop_back();
    for (const NodeId operand : node.operands) {
      if (history.insert(operand).second && !watched.value_of(operand, {}))
        pending.push_back(operand);
    }
  }
  return history;
}

// Compares a plan for `root` alone, which starts from the values that the run stored.
bool differs_alone(const Graph& graph, NodeId root, const Settings& settings,
                   const WatchedRun& watched, std::vector<Tensor> arguments) {
  Graph part;
  std::map<NodeId, NodeId> renamed;
  for (const NodeId id : unstored_history(graph, root, watched)) {
    Node node = graph[id];
    if (const std::optional<Tensor> stored = watched.value_of(id, node.type)) {
      renamed[id] = part.add_input(node.type, static_cast<int>(arguments.size()), Known::AtRun);
      arguments.push_back(*stored);
      continue;
    }
    for (NodeId& operand : node.operands) operand = renamed[operand];
    renamed[id] = part.add(std::move(node));
  }
  part.outputs = {renamed[root]};
  const CallLog no_calls;
  return Comparison(part, no_calls, settings).run(arguments).has_value();
}

}  // namespace

Comparison::Comparison(const Graph& graph, const CallLog& log, const Settings& settings,
                       size_t first_kernel, bool chain)
    : graph_(graph),
      log_(log),
      settings_(settings),
      first_kernel_(first_kernel),
      plan_(graph, settings, {.describe = true, .chain = chain}),
      call_of_result_(graph.size(), kNone),
      call_of_origin_(graph.origins.size(), kNone) {
  for (int call = 0; call < std::ssize(log.calls); ++call)
    call_of_origin_[log.calls[call].origin] = call;
  // The first call to give a node made it. The others only pass it on.
  for (const CallLog::LoggedValue& value : log.values) {
    if (call_of_result_[value.node] == kNone) call_of_result_[value.node] = value.producer;
  }
  for (const CallLog::Body& body : log.bodies) loops_[body.routine] = &body;
}

std::string Comparison::op_of(NodeId id) const {
  const int origin = graph_[id].origin;
  const int call = origin < 0 ? kNone : call_of_origin_[origin];
  return call == kNone ? "" : call_name(log_.calls[call]);
}

std::optional<Verdict> Comparison::run(const std::vector<Tensor>& arguments) {
  const WatchedRun watched(plan_, arguments);
  NonFiniteWatch non_finite(graph_);
  const std::vector<NodeId> order = graph_.ancestors(graph_.outputs);
  std::vector<int> readers(graph_.size());
  for (const NodeId output : graph_.outputs) ++readers[output];
  for (const NodeId id : order) {
    for (const NodeId operand : graph_[id].operands) ++readers[operand];
  }
  std::vector<Estimate> values(graph_.size());
  std::map<NodeId, std::vector<Tensor>> loop_results;
  // Those that a later op may yet replace.
  std::map<NodeId, Verdict> accidents;
  for (const NodeId id : order) {
    const Node& node = graph_[id];
    std::vector<Estimate> operands;
    for (const NodeId x : node.operands)
      operands.push_back(--readers[x] > 0 ? values[x] : std::move(values[x]));
    Estimate& expected = values[id];
    if (node.is_leaf()) {
      expected = {node.prim == Prim::Input ? arguments[node.index()] : node.tensor()};
    } else if (loops_.contains(id)) {
      if (std::optional<Verdict> fault = run_loop(*loops_[id], operands, loop_results[id]))
        return fault;
      expected = {Tensor::allocate({DType::UInt8, {0}})};
    } else if (node.prim == Prim::Result && loops_.contains(node.operands[0])) {
      expected = estimate_routine_result(loop_results[node.operands[0]][node.index()]);
    } else {
      expected = estimate(graph_, node, std::move(operands));
    }

    if (const auto accident = non_finite.follow(id, expected.value)) {
      const auto cause =
          std::ranges::find_if(node.operands, [&](NodeId x) { return accidents.contains(x); });
      const bool is_result = call_of_result_[id] != kNone;
      if (cause != node.operands.end()) {
        accidents[id] = accidents[*cause];
      } else if (is_result) {
        accidents[id] = {Verdict::NonFinite, op_of(id), describe(*accident, expected.value)};
      }
      if (is_result && !accident->is_guarded) return accidents[id];
    }
    if (const std::optional<Tensor> actual = watched.value_of(id, node.type)) {
      if (const auto difference = find_difference(*actual, expected))
        return blame(id, *difference, watched, arguments);
      expected = {*actual};
    }
  }
  if (watched.failure) std::rethrow_exception(watched.failure);
  results.clear();
  for (const NodeId output : graph_.outputs) results.push_back(values[output].value);
  return std::nullopt;
}

// A recurrence may amplify rounding without bound, so each trip is compared by itself. The loop as
// a whole must then give what its trips did.
std::optional<Verdict> Comparison::run_loop(const CallLog::Body& body,
                                            const std::vector<Estimate>& operands,
                                            std::vector<Tensor>& loop_results) const {
  std::vector<Tensor> arguments;
  for (const Estimate& operand : operands) arguments.push_back(operand.value);
  for (const TensorType& type : graph_[body.routine].routine()->results)
    loop_results.push_back(Tensor::allocate(type));
  Comparison each(body.graph, *body.log, settings_);
  for (int64_t trip = 0; trip < body.trips; ++trip) {
    const int64_t index = body.backwards ? body.trips - 1 - trip : trip;
    for (size_t i = body.carried; i < body.carried + body.sequences; ++i) {
      const Tensor& whole = operands[i].value;
      const TensorType slice{whole.type.dtype,
                             {whole.type.shape.begin() + 1, whole.type.shape.end()}};
      arguments[i] = Tensor::copy_of(slice, whole.data() + index * slice.bytes());
    }
    if (std::optional<Verdict> fault = each.run(arguments)) {
      if (fault->op.empty()) fault->op = op_of(body.routine);
      fault->message += text("  in trip ", trip, " of ", op_of(body.routine), "\n");
      return fault;
    }
    for (size_t i = 0; i < loop_results.size(); ++i) {
      const Tensor& part = each.results[i];
      if (i < body.carried) {
        loop_results[i] = arguments[i] = part;
      } else {
        std::ranges::copy(part.bytes(), loop_results[i].data<char>() + index * part.type.bytes());
      }
    }
  }
  return std::nullopt;
}

// The ops that were fused into a wrong value are added one by one, until it goes wrong again.
Verdict Comparison::blame(NodeId id, const Difference& difference, const WatchedRun& watched,
                          const std::vector<Tensor>& arguments) const {
  const int index = plan_.map().writer_of(id, difference.first_element);
  const std::vector<int>& origins = plan_.map().origins[index];
  NodeId culprit = id;
  for (const NodeId suspect : unstored_history(graph_, id, watched)) {
    if (suspect == id || call_of_result_[suspect] == kNone || watched.value_of(suspect, {}))
      continue;
    if (differs_alone(graph_, suspect, settings_, watched, arguments)) {
      culprit = suspect;
      break;
    }
    // A concat that is written in place has no work of its own to get wrong.
    if (graph_[id].prim == Prim::Concat && std::ranges::count(origins, graph_[suspect].origin) > 0)
      culprit = suspect;
  }
  const Plan::Kernel& kernel = plan_.description().kernels[index];
  return {Verdict::Differs, op_of(culprit),
          text("  kernel ", first_kernel_ + index, ", ", printable(kernel.kind), " on ",
               kernel.device, ", holds ", printable(absl::StrJoin(kernel.ops, ", ")),
               "\n  wrong in its result: ", difference.description, "\n")};
}

}  // namespace ingot
