#include <algorithm>

#include "expr/evaluation.h"
#include "expr/parts.h"
#include "expr/residence.h"
#include "formats/check/comparison.h"
#include "formats/reports/escapes.h"

namespace ingot {
namespace {

// Each part starts from what the fast path gave for those before it.
std::optional<Verdict> check_region(const Region& region, size_t& kernels) {
  CallLog log;
  const Graph graph = region.logged_trace(log);
  std::vector<Tensor> arguments(region.arguments().size());
  for (const NodeId id : graph.ancestors(graph.outputs)) {
    const Node& node = graph[id];
    if (node.prim != Prim::Input) continue;
    const SlotPointer& slot = region.arguments()[node.index()];
    evaluate({&slot, 1});
    DeviceMemory* const memory = region.settings().memory();
    arguments[node.index()] = slot->role == Slot::kConstant
                                  ? Tensor{slot->type, slot->storage}
                                  : fetch(node.type, argument_bytes(*slot, memory).data(), memory);
  }
  Comparison comparison(graph, log, region.settings(), kernels);
  const std::vector<Plan::Kernel>& described = comparison.plan().description().kernels;
  const size_t first_kernel = std::exchange(kernels, kernels + described.size());
  std::optional<Verdict> fault = comparison.run(arguments);
  if (fault || std::ranges::count(described, "chain", &Plan::Kernel::kind) == 0) return fault;
  // The bound on the error grows with each link of a chain, until it would hide a small fault.
  fault = Comparison(graph, log, region.settings(), first_kernel, false).run(arguments);
  if (fault) fault->message += "  with each link of a chain counted as a kernel\n";
  return fault;
}

std::optional<Verdict> check_parts(const std::vector<Var>& outputs, size_t& kernels);

// An eager op is the same code on every device, but the body of a branch or a loop has plans.
std::optional<Verdict> check_eager(const Call& call) {
  std::optional<Verdict> fault;
  int64_t trip = 0;
  CallLog log;
  log.visit_body = [&](const std::vector<Var>& outputs) {
    if (fault) return;
    size_t kernels = 0;
    fault = check_parts(outputs, kernels);
    const CallLog::LoggedCall& own = log.calls[0];
    const std::string name = call_name(own);
    if (fault)
      fault->message +=
          text("  in ", own.op == "loop" ? text("trip ", trip, " of ") : "", name, "\n");
    ++trip;
  };
  log_eagerly(call, log);
  return fault;
}

std::optional<Verdict> check_parts(const std::vector<Var>& outputs, size_t& kernels) {
  for (const Part& part : parts_for(outputs, "check")) {
    const Region* region = std::get_if<Region>(&part);
    if (region == nullptr) ++kernels;
    std::optional<Verdict> fault = region != nullptr ? check_region(*region, kernels)
                                                     : check_eager(*std::get<const Call*>(part));
    if (fault) return fault;
  }
  return std::nullopt;
}

}  // namespace

Verdict check(const std::vector<Var>& outputs) {
  size_t kernels = 0;
  std::optional<Verdict> fault = check_parts(outputs, kernels);
  if (!fault) {
    return {.message = text(kernels, kernels == 1 ? " kernel agrees" : " kernels agree",
                            " with the reference evaluator, and no value turns non-finite\n")};
  }
  if (fault->op.empty()) fault->op = "a copy";
  fault->message = text(fault->op,
                        fault->kind == Verdict::Differs ? " differs from the reference evaluator\n"
                                                        : " turns non-finite\n",
                        fault->message);
  return *fault;
}

}  // namespace ingot
