#include "tests/backend/shrink.h"

namespace ingot::testing {

Recipe shrink(Recipe recipe, const std::function<bool(const Recipe&)>& fails) {
  const auto keep_if_failing = [&](auto change) {
    Recipe smaller = recipe;
    change(smaller);
    const bool is_kept = fails(smaller);
    if (is_kept) recipe = smaller;
    return is_kept;
  };
  const auto reference = [&] { return random_graph(recipe, {.device = "reference"}); };

  for (size_t steps = 1, all = reference().steps.size(); steps < all; ++steps) {
    if (keep_if_failing([&](Recipe& smaller) { smaller.most_steps = steps; })) break;
  }
  const RandomGraph graph = reference();
  for (size_t output = 0; output < graph.outputs.size(); ++output) {
    if (keep_if_failing([&](Recipe& smaller) { smaller.only_output = output; })) break;
  }
  for (size_t step = graph.steps.size(); step-- > 0;)
    keep_if_failing([&](Recipe& smaller) { smaller.cuts[step] = graph.steps[step]; });
  return recipe;
}

}  // namespace ingot::testing
