#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <ostream>
#include <set>

#include "backend/fail.h"
#include "backend/plan.h"
#include "backend/routine.h"

namespace ingot {
namespace {

std::string kind_of(const Product& product) {
  if (product.prim == Prim::Conv) return product.is_depthwise() ? "depthwise" : "conv";
  return product.prim == Prim::Pool ? "pool" : "matmul";
}

int64_t operations_per_point(const Stage& stage) {
  int64_t count = std::ranges::count(stage.code, Instruction::Map, &Instruction::kind);
  for (const Sink& sink : stage.sinks) count += sink.reduction ? 1 : 0;
  if (stage.product) count += stage.product->depth() * (stage.product->weights ? 2 : 1);
  return count;
}

}  // namespace

Plan::Kernel describe(Kernel& kernel, const Graph& graph, const std::vector<Buffer>& buffer_of_node,
                      const Device& device) {
  Plan::Kernel description;
  description.device = device.name();
  std::set<int> origins;
  std::set<int> results;
  const auto count_bytes = [&](const Access& access) {
    const TensorType& type = graph[access.tensor].type;
    if (buffer_of_node[access.tensor].home == Buffer::Local) return;
    const int64_t elements = std::min(access.positions.footprint(), type.size());
    description.bytes += static_cast<double>(elements * type.dtype.bytes());
  };
  kernel.for_each_stage([&](const Stage& stage) {
    if (stage.product) description.kind = kind_of(*stage.product);
    if (stage.call) description.kind = stage.call->routine->kind;
    if (stage.call && !stage.call->routine->queued_kernels)
      description.device = device.host().name();
    if (stage.reduces()) description.kind = "reduce";
    origins.insert(stage.origins.begin(), stage.origins.end());
    description.flops +=
        static_cast<double>(stage.size()) * static_cast<double>(operations_per_point(stage));
    for (const Access* access : stage.reads()) count_bytes(*access);
    for (const Sink& sink : stage.sinks) {
      count_bytes(sink.access);
      if (buffer_of_node[sink.access.tensor].home != Buffer::Local)
        results.insert(sink.access.tensor);
    }
  });
  const auto has_product = [](const Stage& stage) { return stage.product.has_value(); };
  if (std::ranges::any_of(kernel.strip_stages, has_product))
    description.kind = kernel.is_chain ? "chain" : "block";
  if (description.kind.empty()) description.kind = description.flops > 0 ? "map" : "copy";
  for (const int origin : origins) description.ops.push_back(graph.origins[origin]);
  for (const int result : results) description.results.push_back(to_string(graph[result].type));
  return description;
}

std::string to_string(const Plan& plan) {
  std::string listing = text(plan.kernels.size(), plan.kernels.size() == 1 ? " kernel" : " kernels",
                             ", ", plan.arena_bytes, " bytes of arena\n");
  for (size_t index = 0; index < plan.kernels.size(); ++index) {
    const Plan::Kernel& kernel = plan.kernels[index];
    absl::StrAppendFormat(&listing, "%3d  %-9s %s  ", index, kernel.kind, kernel.device);
    if (kernel.seconds > 0) absl::StrAppendFormat(&listing, "%8.3f ms  ", kernel.seconds * 1e3);
    absl::StrAppend(&listing, absl::StrJoin(kernel.ops, ", "), " -> ",
                    absl::StrJoin(kernel.results, ", "), "\n");
  }
  return listing;
}

std::ostream& operator<<(std::ostream& stream, const Plan& plan) {
  return stream << to_string(plan);
}

}  // namespace ingot
