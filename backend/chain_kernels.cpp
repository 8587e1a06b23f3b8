#include <algorithm>

#include "backend/passes.h"

namespace ingot {
namespace {

constexpr size_t kMostStages = 12;

// The kernel's one stage, if that makes pictures with weights that can be packed once.
Stage* picture_stage(Kernel& kernel, const Graph& graph, const std::vector<bool>& given) {
  if (kernel.stages.size() != 1 || !kernel.strip_stages.empty()) return nullptr;
  const std::optional<Product>& product = kernel.stages[0].product;
  if (!product || product->prim == Prim::MatMul || product->shape.size() != 4) return nullptr;
  const std::optional<Access>& weights = product->weights;
  const bool is_fixed =
      !weights || (given[weights->tensor] && graph[weights->tensor].known != Known::AtRun);
  return is_fixed ? kernel.stages.data() : nullptr;
}

// Whether all that `writer` stores is a whole channels-last picture, which is `reader`'s input.
bool feeds(const Stage& writer, const Stage& reader, const Graph& graph) {
  const Access& written = writer.sinks[0].access;
  const Access& read = reader.product.value().input;
  if (writer.sinks.size() != 1 || written.tensor != read.tensor ||
      graph[written.tensor].type.size() != writer.size() ||
      written.positions != Strided::dense(writer.product.value().shape)) {
    return false;
  }
  Strided pixels = read.positions.axes(0, 3);
  pixels.offset = 0;
  const auto [lowest, highest] = read.positions.axes(3, read.positions.rank()).bounds();
  return pixels == written.positions.axes(0, 3) && lowest >= 0 && highest < writer.domain.back();
}

Kernel make_chain(const std::vector<Stage*>& stages, const Shape& rows, const Graph& graph,
                  Schedule& schedule) {
  const Shape& result = stages.back()->product.value().shape;
  Kernel chain{.rows = {result[0], result[1]}, .strip = {1, rows.back()}, .is_chain = true};
  for (size_t index = 0; index + 1 < stages.size(); ++index) {
    const Access& written = stages[index]->sinks[0].access;
    const DType dtype = graph[written.tensor].type.dtype;
    const Shape& shape = written.positions.shape;
    const int64_t elements = rows[index] * shape[2] * shape[3];
    schedule.locals.push_back(
        {written.tensor, {Buffer::Local, chain.local_bytes, dtype, elements}});
    chain.local_bytes += round_up(elements * dtype.bytes(), kAlignment);
  }
  for (Stage* stage : stages) chain.strip_stages.push_back(std::move(*stage));
  return chain;
}

}  // namespace

void chain_kernels(const Graph& graph, const std::vector<bool>& given, const Settings& settings,
                   Schedule& schedule) {
  std::vector<Kernel>& kernels = schedule.kernels;
  if (kernels.size() < 2) return;
  std::vector<int> reads(graph.size());
  for (const NodeId output : graph.outputs) ++reads[output];
  for (Kernel& kernel : kernels) {
    kernel.for_each_stage([&](const Stage& stage) {
      for (const Access* access : stage.reads()) ++reads[access->tensor];
    });
  }

  // Each chain grows forwards, since a network's first pictures are its largest.
  std::vector<Kernel> joined;
  for (size_t first = 0; first < kernels.size();) {
    std::vector<Stage*> stages{picture_stage(kernels[first], graph, given)};
    Shape rows;
    while (stages[0] != nullptr && stages.size() < kMostStages &&
           first + stages.size() < kernels.size()) {
      Stage* next = picture_stage(kernels[first + stages.size()], graph, given);
      if (next == nullptr || !feeds(*stages.back(), *next, graph) ||
          reads[next->product.value().input.tensor] != 1) {
        break;
      }
      stages.push_back(next);
      Shape longer = settings.device->chain_rows(stages, settings.threads);
      if (longer.empty()) {
        stages.pop_back();
        break;
      }
      rows = std::move(longer);
    }
    joined.push_back(rows.empty() ? std::move(kernels[first])
                                  : make_chain(stages, rows, graph, schedule));
    first += stages.size();
  }
  kernels = std::move(joined);
}

}  // namespace ingot
