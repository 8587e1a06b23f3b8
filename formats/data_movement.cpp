#include "formats/data_movement.h"

#include <algorithm>
#include <numeric>
#include <string_view>

namespace ingot {
namespace {

constexpr std::string_view kMovesFirstInput[] = {"batch_to_space",
                                                 "channel_shuffle",
                                                 "crop",
                                                 "depth_to_space",
                                                 "expand",
                                                 "flatten",
                                                 "flip",
                                                 "gather",
                                                 "gather_elements",
                                                 "gather_nd",
                                                 "global_max_pool",
                                                 "identity",
                                                 "max_pool",
                                                 "move_axis",
                                                 "reduce_max",
                                                 "reduce_min",
                                                 "reshape",
                                                 "reverse_sequence",
                                                 "slice",
                                                 "slice_sized",
                                                 "sort",
                                                 "space_to_depth",
                                                 "split",
                                                 "squeeze",
                                                 "strided_slice",
                                                 "tile",
                                                 "to_layout",
                                                 "transpose",
                                                 "unsqueeze"};
constexpr std::string_view kMovesAllInputs[] = {"concat", "maximum", "minimum", "stack"};
constexpr std::string_view kAddsZeros[] = {"band_part", "center_crop_pad", "im2col",
                                           "space_to_batch", "trilu"};
constexpr std::string_view kGivesIndices[] = {"argmax", "argmin", "argsort", "max_pool_indices"};

}  // namespace

Movement movement_of(const Program::Statement& statement) {
  if (statement.op == nullptr || statement.inputs.empty()) return {};
  const std::string_view name = statement.op->name;
  const auto is_in = [&](const auto& list) { return std::ranges::count(list, name) > 0; };
  if (is_in(kMovesFirstInput)) return {{0}, statement.outputs.size()};
  if (is_in(kAddsZeros)) return {{0}, 1, true};
  if (is_in(kGivesIndices)) return {{0}, 0};
  if (name == "top_k") return {{0}, 1};
  if (name == "where") return {{1, 2}, 1};
  if (name == "strided_slice_update") return {{0, 1}, 1};
  if (name == "pad" && input_of(statement, 2) != Program::kAbsent) return {{0, 2}, 1};
  if (name == "resize" && attributes_of(statement).string("mode") == "nearest" &&
      attributes_of(statement).string("coordinate_mode") != "tf_crop_and_resize") {
    return {{0}, 1};
  }
  if (!is_in(kMovesAllInputs)) return {};
  Movement all{std::vector<size_t>(statement.inputs.size()), 1};
  std::iota(all.inputs.begin(), all.inputs.end(), 0);
  return all;
}

bool calls(const Program::Statement& statement, std::string_view name) {
  return statement.op != nullptr && statement.op->name == name;
}

Program::ValueId input_of(const Program::Statement& statement, size_t position) {
  return position < statement.inputs.size() ? statement.inputs[position] : Program::kAbsent;
}

}  // namespace ingot
