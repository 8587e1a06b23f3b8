#include "cpu/winograd_filters.h"

#include <array>
#include <utility>

#include "cpu/kernels/table.h"

namespace ingot::cpu {
namespace {

// A one-dimensional transform: each result is a weighted sum of three of the arrays that it takes.
struct Transform {
  struct Row {
    std::array<int, 3> sources;
    std::array<float, 3> weights;
  };

  int inputs;
  int outputs;
  std::array<Row, 6> rows;
};

// Row `p` evaluates a filter at point `p`, and divides by that point's distances to the others.
Transform forward(int tile) {
  const double near = tile == 4 ? kWinogradNear : 1;
  const double points[] = {0, near, -near, kWinogradFar, -kWinogradFar};
  Transform transform{3, tile + 2, {}};
  for (int p = 0; p <= tile; ++p) {
    double value = 1;
    for (int other = 0; other <= tile; ++other) value /= other == p ? 1 : points[p] - points[other];
    transform.rows[p].sources = {0, 1, 2};
    for (float& weight : transform.rows[p].weights)
      weight = static_cast<float>(std::exchange(value, value * points[p]));
  }
  transform.rows[tile + 1] = {{2, 2, 2}, {1, 0, 0}};
  return transform;
}

// The first and last points are taps by themselves, and the next two differ by the middle tap.
Transform backward(int tile) {
  const Transform there = forward(tile);
  const float middle = 0.5F / there.rows[1].weights[1];
  const int last = tile + 1;
  return {tile + 2,
          3,
          {{{{0, 0, 0}, {1 / there.rows[0].weights[0], 0, 0}},
            {{1, 2, 2}, {middle, -middle, 0}},
            {{last, last, last}, {1, 0, 0}}}}};
}

void apply(const Transform& transform, const float* from, int64_t count, float* __restrict to) {
  for (int index = 0; index < transform.outputs; ++index, to += count) {
    const auto [sources, weights] = transform.rows[index];
    const float* a = from + sources[0] * count;
    const float* b = from + sources[1] * count;
    const float* c = from + sources[2] * count;
    for (int64_t i = 0; i < count; ++i)
      to[i] = weights[0] * a[i] + weights[1] * b[i] + weights[2] * c[i];
  }
}

// Down the columns, and then along each row.
void apply_twice(const Transform& transform, const float* from, int64_t count, float* work,
                 float* to) {
  apply(transform, from, count * transform.inputs, work);
  for (int64_t row = 0; row < transform.outputs; ++row) {
    apply(transform, work + row * transform.inputs * count, count,
          to + row * transform.outputs * count);
  }
}

}  // namespace

void filters_to_points(int tile, const float* taps, int64_t count, float* work, float* points) {
  apply_twice(forward(tile), taps, count, work, points);
}

void points_to_filters(int tile, const float* points, int64_t count, float* work, float* taps) {
  apply_twice(backward(tile), points, count, work, taps);
}

}  // namespace ingot::cpu
