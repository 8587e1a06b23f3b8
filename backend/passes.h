#pragma once

#include <optional>
#include <vector>

#include "backend/device.h"
#include "backend/graph.h"
#include "backend/stage.h"

// The compiler's passes, in the order in which they run. Each has a file of its own.
namespace ingot {

/// For each node of the graph that was traced, the node that has its value now, or -1. The passes
/// that rebuild the graph keep it up to date. It is empty unless a report needs it.
using Renaming = std::vector<NodeId>;

/// For a graph that has bytes. A product of bytes that were widened to `int32` takes them as they
/// are, with the input's zero point in its window. A costly element-wise function from bytes to
/// bytes becomes a gather from a table.
std::optional<Graph> narrow_integers(const Graph& graph, const Device& device, Renaming& renaming);

/// An equivalent graph that is easier to fuse. It has no dead or repeated nodes, no chain of views
/// that one view could express, no pads, no product that `device` does not accept, and no empty
/// tensor but an output. Each output is a node of its own with the same bytes, and not a leaf.
/// Each routine is followed by all its results, in order.
Graph simplify(const Graph& graph, const Device& device, Renaming& renaming);

/// For each node, whether its value is in memory before a run starts: the leaves and, with `fold`,
/// the functions of constants that are worth computing only once.
std::vector<bool> find_given(const Graph& graph, bool fold);

/// A stage for each tensor that must be in memory, in an order that can run. With `fuse`, maps,
/// concats and gathers go into the loop of what consumes them.
std::vector<Stage> build_stages(const Graph& graph, const std::vector<bool>& given, bool fuse);

/// Joins stages that visit the same points: epilogues, concats written in place, and outputs that
/// share work.
void merge_stages(const Graph& graph, std::vector<Stage>& stages);

/// Where the elements lie of each tensor that is not dense in row-major order.
using Layouts = std::vector<std::pair<NodeId, Strided>>;

/// Picks the order in memory of each temporary's axes, and makes all accesses count memory.
Layouts choose_layouts(const Graph& graph, const Device& device, std::vector<Stage>& stages);

/// Maps the positions of a stage's accesses to `tensor` through `layout`.
void relocate(Stage& stage, int tensor, const Strided& layout);

struct Schedule {
  std::vector<Kernel> kernels;
  /// The tensors that live in a strip's scratch, with their buffers.
  std::vector<std::pair<NodeId, Buffer>> locals;
};

/// With `fuse`, groups reductions with what feeds them and consumes them row by row, and offers the
/// device the blocks of products that do the same.
Schedule group_kernels(const Graph& graph, const Device& device, std::vector<Stage> stages,
                       bool fuse);

/// Offers the device the runs of convolutions and pools that could pass their pictures on a few
/// rows at a time.
void chain_kernels(const Graph& graph, const std::vector<bool>& given, const Settings& settings,
                   Schedule& schedule);

/// Gives each buffer of the arena its offset, so that those that are never in use together share
/// memory. Returns the arena's size.
int64_t place_in_arena(std::vector<Kernel>& kernels, std::vector<Buffer>& buffers);

}  // namespace ingot
