#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

INGOT_OP_TEST("op/selection/nonzero") {
  for (const DType dtype : all_dtypes()) {
    expect_tensor(call("nonzero", {tensor(dtype, {2, 2, 2}, {0, 1, 0, 0, 1, 1, 1, 0})}), {3, 4},
                  {0, 1, 1, 1, 0, 0, 0, 1, 1, 0, 1, 0});
  }
  expect_tensor(call("nonzero", {floats({-0.0f, kNaN, 0x1p-149})}), {1, 2}, {1, 2});
  expect_tensor(call("nonzero", {floats({2, 2}, {0})}), {2, 0}, {});
  expect_tensor(call("nonzero", {counting({3, 0})}), {2, 0}, {});
  expect_tensor(call("nonzero", {floats({}, {3})}), {0, 1}, {});
}

INGOT_OP_TEST("op/selection/follows_its_input") {
  const Var x = ints({0, 5, 0});
  const Var found = call("nonzero", {x}) + 10;
  expect_tensor(found, {1, 1}, {11});
  x->writeMap<int>()[2] = 1;
  expect_tensor(found, {1, 2}, {11, 12});
}

INGOT_OP_TEST("op/selection/compress") {
  for (const DType dtype : {DType::Int8, DType::Float16, DType::Float32, DType::Int64}) {
    const Var x = tensor(dtype, {2, 3}, {1, 2, 3, 4, 5, 6});
    expect_tensor(call("compress", {x, ints({0, 1}, DType::Bool)}, {{"axis", 0}}), {1, 3},
                  {4, 5, 6});
    expect_tensor(call("compress", {x, ints({1, 0, 7, 0})}, {{"axis", -1}}), {2, 2}, {1, 3, 4, 6});
    expect_tensor(call("compress", {x, ints({0, 1, 0, 0, 1})}), {2}, {2, 5});
    expect_tensor(call("compress", {x, ints({0})}, {{"axis", 1}}), {2, 0}, {});
  }
  expect_error(
      [] {
        values(call("compress", {floats({1}), ints({0, 1})}));
      },
      {"compress", "index 1", "float32[1]"});
}

void expect_unique(const Var& x, const Attributes& attributes,
                   const std::vector<std::vector<Scalar>>& expected) {
  const std::vector<Var> results = call_multi("unique", {x}, attributes);
  for (size_t index = 0; index < expected.size(); ++index) expect(results[index], expected[index]);
}

INGOT_OP_TEST("op/selection/unique") {
  for (const DType dtype : all_dtypes()) {
    if (dtype == DType::Bool) continue;
    const Var x = tensor(dtype, {2, 3}, {7, 2, 2, 9, 0, 9});
    expect_unique(x, {}, {{0, 2, 7, 9}, {4, 1, 0, 3}, {2, 1, 1, 3, 0, 3}, {1, 2, 1, 2}});
    expect_unique(x, {{"sorted", 0}},
                  {{7, 2, 9, 0}, {0, 1, 3, 4}, {0, 1, 1, 2, 3, 2}, {1, 2, 2, 1}});
  }
  expect_unique(floats({kNaN, 0.0f, -1, -0.0f, -kNaN}), {},
                {{-1, 0, kNaN}, {2, 1, 0}, {2, 1, 0, 1, 2}, {1, 2, 2}});
  expect_unique(counting({0}), {}, {{}, {}, {}, {}});
}

INGOT_OP_TEST("op/selection/unique_slices") {
  const Var x = tensor<int>({3, 3}, {1, 1, 1, 5, -5, 5, 1, 1, 1});
  expect_unique(x, {{"axis", 0}}, {{1, 1, 1, 5, -5, 5}, {0, 1}, {0, 1, 0}, {2, 1}});
  expect_unique(x, {{"axis", -1}}, {{1, 1, -5, 5, 1, 1}, {1, 0}, {1, 0, 1}, {1, 2}});
  expect_shape(call_multi("unique", {x}, {{"axis", 1}})[0], {3, 2});
  expect_unique(counting({2, 0}), {{"axis", 0}}, {{}, {0}, {0, 0}, {2}});
}

INGOT_OP_TEST("op/selection/set_difference") {
  expect_tensor(call("set_difference", {ints({4, -1, 4, 3, 2}), ints({3, -1, 8})}), {3}, {4, 4, 2});
  expect(call("set_difference", {floats({-0.0f, 1}), floats({0.0f})}), {1});
  expect(call("set_difference", {ints({1}), ints({})}), {1});
  expect_error([] { values(call("set_difference", {ints({1}), floats({1})})); }, {"float32[1]"});
}

Var suppressed(const Var& boxes, const Var& scores, int most, float iou,
               const Var& score_threshold = nullptr, int centred = 0) {
  return call("non_max_suppression", {boxes, scores, ints({most}), floats({iou}), score_threshold},
              {{"center_point_box", centred}});
}

INGOT_OP_TEST("op/selection/non_max_suppression") {
  // The second box is half of the first, with its corners swapped. The third is apart.
  const Var boxes = floats({1, 3, 4}, {0, 0, 2, 2, 2, 1, 0, 0, 5, 5, 6, 6});
  const Var scores = floats({1, 2, 3}, {0.9, 0.8, 0.25, 0.1, 0.5, 0.5});
  expect_tensor(suppressed(boxes, scores, 9, 0.4f), {4, 3}, {0, 0, 0, 0, 0, 2, 0, 1, 1, 0, 1, 2});
  expect(suppressed(boxes, scores, 2, 0.5f), {0, 0, 0, 0, 0, 1, 0, 1, 1, 0, 1, 2});
  expect(suppressed(boxes, scores, 9, 0.4f, floats({0.5})), {0, 0, 0});
  expect_tensor(call("non_max_suppression", {boxes, scores}), {0, 3}, {});

  // In the first picture the boxes coincide, and in the second they only touch.
  const Var centred = floats({2, 2, 4}, {1, 1, 2, 2, 1, 1, 2, 2, 1, 1, 2, 2, 3, 1, 2, 2});
  expect(suppressed(centred, floats({2, 1, 2}, {1, 2, 1, 2}), 9, 0, nullptr, 1),
         {0, 0, 1, 1, 0, 1, 1, 0, 0});
  expect_error([&] { values(suppressed(centred, scores, 1, 0)); }, {"float32[2,2,4]", "scores"});
  expect_error([&] { values(suppressed(boxes, scores, 1, 2)); }, {"iou_threshold is 2"});
}

INGOT_OP_TEST("op/selection/suppresses_many_boxes") {
  // Ten boxes lie at each place, and later boxes score better.
  std::vector<int> corners;
  for (int box = 0; box < 1000; ++box)
    corners.insert(corners.end(), {0, box / 10, 1, box / 10 + 1});
  std::vector<int> expected;
  for (int box = 999; box >= 500; box -= 10) expected.insert(expected.end(), {0, 0, box});
  expect(suppressed(floats({1, 1000, 4}, to_scalars(corners)), counting({1, 1, 1000}), 50, 0.5f),
         expected);
}

}  // namespace
}  // namespace ingot::testing
