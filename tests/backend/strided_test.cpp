#include "backend/strided.h"

#include <random>

#include "backend/tensor.h"
#include "ingot/testing.h"

namespace ingot::testing {
namespace {

// A permuted, sliced view of `size` elements.
Strided random_view(std::mt19937& random, int64_t size) {
  const auto below = [&](int64_t count) { return static_cast<int64_t>(random() % count); };
  Shape shape;
  for (const int64_t factor : {2, 3, 2, 5, 4}) {
    if (size % factor != 0 || below(3) == 0) continue;
    shape.push_back(factor);
    size /= factor;
  }
  shape.push_back(size);
  std::vector<int> order;
  for (int axis = 0; axis < std::ssize(shape); ++axis)
    order.insert(order.begin() + below(axis + 1), axis);
  const Strided view = Strided::dense(shape).permuted(order);
  const auto axis = static_cast<int>(below(view.rank()));
  const int64_t extent = view.shape[axis];
  if (below(3) == 0) return view.sliced(axis, extent - 1, extent, -1);
  return below(2) == 0 ? view.sliced(axis, extent / 2, extent - extent / 2) : view;
}

INGOT_TEST("backend/strided/composing_agrees_with_indexing") {
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): a test must repeat.
  int composed = 0;
  for (int round = 0; round < 3000; ++round) {
    const Strided inner = random_view(random, 240);
    Strided outer = random_view(random, element_count(inner.shape));
    const Strided original = outer;
    while (!compose(outer, inner)) {
      const std::optional<AxisSplit> split = split_to_compose(outer, inner);
      if (!split) break;
      outer = outer.split(split->axis, split->inner);
    }
    const std::optional<Strided> both = compose(outer, inner);
    if (!both) continue;
    ++composed;
    bool agrees = true;
    for (int64_t index = 0; index < element_count(outer.shape); ++index) {
      agrees &= both->at(index) == inner.at(original.at(index));
    }
    check(agrees, "round " + std::to_string(round));
  }
  check(composed > 500, "only " + std::to_string(composed) + " pairs compose");
}

}  // namespace
}  // namespace ingot::testing
