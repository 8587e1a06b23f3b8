#include <algorithm>
#include <array>
#include <cmath>

#include "expr/ops/formulas.h"
#include "expr/ops/host/ranking.h"
#include "expr/ops/host/work.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

struct Box {
  float left;
  float top;
  float right;
  float bottom;

  float area() const { return (right - left) * (bottom - top); }
};

Box box_from_corners(const float* numbers) {
  const auto [top, bottom] = std::minmax(numbers[0], numbers[2]);
  const auto [left, right] = std::minmax(numbers[1], numbers[3]);
  return {left, top, right, bottom};
}

Box box_from_centre(const float* numbers) {
  const float half_width = numbers[2] / 2;
  const float half_height = numbers[3] / 2;
  return {numbers[0] - half_width, numbers[1] - half_height, numbers[0] + half_width,
          numbers[1] + half_height};
}

// The boxes that were kept so far. They lie side by side in groups, so that a new one is tested
// against a whole group in vector registers.
class KeptBoxes {
 public:
  void add(const Box& box) {
    const size_t lane = count_++ % kLanes;
    if (lane == 0) groups_.emplace_back();
    Group& group = groups_.back();
    group.left[lane] = box.left;
    group.top[lane] = box.top;
    group.right[lane] = box.right;
    group.bottom[lane] = box.bottom;
  }

  /// Whether the intersection over the union is above `threshold` for any of them.
  bool overlap(const Box& box, float threshold) const {
    for (const Group& group : groups_) {
      int is_above = 0;
      for (size_t lane = 0; lane < kLanes; ++lane) {
        const Box kept{group.left[lane], group.top[lane], group.right[lane], group.bottom[lane]};
        const Box common{std::max(box.left, kept.left), std::max(box.top, kept.top),
                         std::min(box.right, kept.right), std::min(box.bottom, kept.bottom)};
        const float ratio = common.area() / (box.area() + kept.area() - common.area());
        is_above |=
            (common.right > common.left) & (common.bottom > common.top) & (ratio > threshold);
      }
      if (is_above != 0) return true;
    }
    return false;
  }

 private:
  // GCC would unroll a shorter loop in place of vectorising it.
  static constexpr size_t kLanes = 20;
  // An unused lane holds an empty box, which overlaps nothing.
  struct Group {
    std::array<float, kLanes> left, top, right, bottom;
  };

  std::vector<Group> groups_;
  size_t count_ = 0;
};

struct Rule {
  Box (*read_box)(const float* numbers);
  int64_t most_kept;
  float iou_threshold;
  std::optional<float> score_threshold;
};

// The indices of one class's boxes that are kept, best first.
Shape suppress(const float* boxes, std::span<const float> all_scores, const Rule& rule) {
  Shape candidates;
  std::vector<float> scores;
  for (int64_t index = 0; index < std::ssize(all_scores); ++index) {
    if (rule.score_threshold && !(all_scores[index] > *rule.score_threshold)) continue;
    candidates.push_back(index);
    scores.push_back(all_scores[index]);
  }

  const int64_t count = std::ssize(scores);
  const int64_t most_kept = std::min(rule.most_kept, count);
  Shape order;
  Shape chosen;
  KeptBoxes kept;
  for (int64_t place = 0; place < count && std::ssize(chosen) < most_kept; ++place) {
    // Only the best are ranked at first, since the rest are often never reached.
    if (place == std::ssize(order)) {
      order.resize(std::min(count, std::max(4 * most_kept, 8 * place)));
      rank_row({DType::Float32, scores.data(), count}, true, order);
    }
    const int64_t index = candidates[order[place]];
    const Box box = rule.read_box(boxes + 4 * index);
    if (kept.overlap(box, rule.iou_threshold)) continue;
    kept.add(box);
    chosen.push_back(index);
  }
  return chosen;
}

// Exporters write an absent input as an empty one, too.
template <typename T>
std::optional<T> optional_number(std::string_view role, const Value& x) {
  if (!x || x.size() == 0) return std::nullopt;
  return read(as_scalar(role, x)).to_vector<T>()[0];
}

Tensor read_floats(std::string_view role, const Value& x) {
  require_float(role, x);
  require_rank(role, x, 3);
  return read(cast(x, DType::Float32));
}

Value non_max_suppression(const OpCall& call) {
  const Tensor boxes = read_floats("boxes", call[0]);
  const Tensor scores = read_floats("scores", call[1]);
  const int64_t batch = call[1].dim(0);
  const int64_t classes = call[1].dim(1);
  const int64_t count = call[1].dim(2);
  if (call[0].shape() != Shape{batch, count, 4}) {
    fail("boxes is ", to_string(call[0]), " and scores is ", to_string(call[1]),
         ", but they must be [batch, count, 4] and [batch, classes, count]");
  }
  if (count > UINT32_MAX) fail("there are too many boxes: ", count);
  const Rule rule{call.flag("center_point_box") ? box_from_centre : box_from_corners,
                  optional_number<int64_t>("max_output_boxes_per_class", call[2]).value_or(0),
                  optional_number<float>("iou_threshold", call[3]).value_or(0),
                  optional_number<float>("score_threshold", call[4])};
  if (!(rule.iou_threshold >= 0 && rule.iou_threshold <= 1)) {
    fail("iou_threshold is ", rule.iou_threshold, " but must be between 0 and 1");
  }

  std::vector<Shape> chosen(count == 0 ? 0 : batch * classes);
  for_each_range(std::ssize(chosen), 10.0 * static_cast<double>(count),
                 call.trace().settings.threads, [&](int64_t begin, int64_t end) {
                   for (int64_t row = begin; row < end; ++row) {
                     const std::span row_scores(scores.data<float>() + row * count, count);
                     chosen[row] = suppress(boxes.data<float>() + row / classes * count * 4,
                                            row_scores, rule);
                   }
                 });
  Shape triples;
  for (int64_t row = 0; row < std::ssize(chosen); ++row) {
    for (const int64_t box : chosen[row]) {
      triples.insert(triples.end(), {row / classes, row % classes, box});
    }
  }
  return constant(call.trace(), Tensor::of({std::ssize(triples) / 3, 3}, triples));
}

}  // namespace

OpList suppression_ops() {
  return {
      eager({"non_max_suppression",
             "boxes scores max_output_boxes_per_class? iou_threshold? score_threshold?",
             "center_point_box=0",
             "Keeps each class's best boxes that overlap no better one, and gives `int64` rows of "
             "`[batch, class, box]`. `boxes` is `[batch, count, 4]`, as two corners or as centre "
             "and size, and `scores` is `[batch, classes, count]`.",
             non_max_suppression}),
  };
}

}  // namespace ingot
