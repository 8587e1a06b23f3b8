#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

// Quantising counts on this for giving the same integers everywhere.
INGOT_OP_TEST("op/divide/rounds_once") {
  const Var a = random_tensor({4099}, DType::Float32, 1);
  const Var b = random_tensor({4099}, DType::Float32, 2);
  std::vector<float> quotients;
  for (int i = 0; i < 4099; ++i)
    quotients.push_back(a->readMap<float>()[i] / b->readMap<float>()[i]);
  expect_identical(a / b, tensor<float>({4099}, quotients));
}

INGOT_OP_TEST("op/arithmetic/broadcasts_in_every_type") {
  for (const DType dtype : all_dtypes()) {
    if (dtype == DType::Bool) continue;
    const Var a = tensor(dtype, {2, 1}, {12, 18});
    const Var b = tensor(dtype, {3}, {1, 2, 6});
    expect_identical(a + b, tensor(dtype, {2, 3}, {13, 14, 18, 19, 20, 24}));
    expect(a - b, {11, 10, 6, 17, 16, 12});
    expect(a * b, {12, 24, 72, 18, 36, 108});
    expect(a / b, {12, 6, 2, 18, 9, 3});
    expect(_Minimum(a, b * 3), {3, 6, 12, 3, 6, 18});
    expect(_Maximum(a, b * 3), {12, 12, 18, 18, 18, 18});
    expect(_SquaredDifference(b, b * 2), {1, 4, 36});
    expect(_Square(b), {1, 4, 36});
    expect(_Sign(b - 1), {0, 1, 1});
    expect(_Mod(a, b + 4), {2, 0, 2, 3, 0, 8});
    expect(_FloorDiv(a, b + 4), {2, 2, 1, 3, 3, 1});
  }
}

INGOT_OP_TEST("op/arithmetic/an_empty_axis_broadcasts_only_with_1") {
  for (const Form& form : kForms) {
    const Var empty = form(DType::Float32, {0}, {});
    expect_tensor(form(DType::Float32, {2, 1}, {1, 2}) + empty, {2 * form.repeats, 0}, {});
    expect_error([&] { empty + form({1, 2}); }, {"add", "float32[0]", "do not broadcast"});
  }
}

INGOT_OP_TEST("op/arithmetic/rank_0") { expect_tensor(floats({}, {2}) * floats({}, {3}), {}, {6}); }

INGOT_OP_TEST("op/arithmetic/keeps_special_values") {
  for (const Form& form : kForms) {
    expect_identical(1 / -form({0, -0.0}), form({-kInf, kInf}));
    expect_identical(form({kNaN, kInf, -1}) * 0, form({kNaN, kNaN, -0.0}));
    expect_identical(form({-0.0}) + 0, form({0}));
    const Var x = form({kNaN, kInf, 1});
    expect_identical(_Subtract(x, x), form({kNaN, kNaN, 0}));
    expect_identical(_Maximum(x, form({1, kNaN, 2})), form({kNaN, kNaN, 2}));
    expect_identical(_Minimum(x, form({1, kNaN, 2})), form({kNaN, kNaN, 1}));
    expect_identical(_Sign(form({kNaN, -0.0, -kInf, 0.1})), form({kNaN, -0.0, -1, 1}));
    expect_identical(_Abs(form({-0.0, -kInf, 2})), form({0, kInf, 2}));
  }
}

INGOT_OP_TEST("op/arithmetic/integer_division") {
  for (const Form& form : kForms) {
    for (const DType dtype : {DType::Int8, DType::Int16, DType::Int32, DType::Int64}) {
      const Var a = form(dtype, {9, -9, 9, -9, 8, -7});
      const Var b = form(dtype, {4, 4, -4, -4, -4, 0});
      expect_identical(a / b, form(dtype, {2, -2, -2, 2, -2, 0}));
      expect_identical(_FloorDiv(a, b), form(dtype, {2, -3, -3, 2, -2, 0}));
      expect_identical(_Mod(a, b), form(dtype, {1, 3, -3, -1, 0, 0}));
      expect_identical(call("fmod", {a, b}), form(dtype, {1, -1, 1, -1, 0, 0}));
    }
    const Var lowest = form(DType::Int32, {INT32_MIN});
    expect_identical(lowest / -1, lowest);
    expect_identical(_Mod(lowest, form(DType::Int32, {-1})), form(DType::Int32, {0}));
    expect_identical(form(DType::Int64, {INT64_MIN}) / -1, form(DType::Int64, {INT64_MIN}));
    expect_identical(form(DType::UInt32, {UINT32_MAX}) / 2, form(DType::UInt32, {INT32_MAX}));
  }
}

INGOT_OP_TEST("op/arithmetic/float_remainders") {
  const Var a = floats({7.5, -7.5, 7.5, -7.5});
  const Var b = floats({2, 2, -2, -2});
  expect(_FloorMod(a, b), {1.5, 0.5, -0.5, -1.5});
  expect(call("fmod", {a, b}), {1.5, -1.5, 1.5, -1.5});
  expect(_FloorDiv(a, b), {3, -4, -4, 3});
}

INGOT_OP_TEST("op/arithmetic/wraps_after_every_op") {
  for (const Form& form : kForms) {
    const Var x = form(DType::Int8, {100});
    expect_identical((x + x) / 2, form(DType::Int8, {-28}));
    expect_identical(_Abs(form(DType::Int8, {-128, -5})), form(DType::Int8, {-128, 5}));
    expect_identical(_Cast<float>(form(DType::UInt8, {3}) - 4), form({255}));
    expect_identical(_Cast<float>(form(DType::Int16, {300}) * 300), form({24464}));
    expect_identical(_Cast<float>(-form(DType::UInt16, {1})), form({65535}));
    expect_identical(form(DType::Int32, {INT32_MAX}) + 1, form(DType::Int32, {INT32_MIN}));
    expect_identical(form(DType::UInt64, {UINT64_MAX}) * 2, form(DType::UInt64, {UINT64_MAX - 1}));
  }
}

INGOT_OP_TEST("op/arithmetic/rounding") {
  for (const Form& form : kForms) {
    const Var x = form({-2.5, -0.5, 0.49999997, 0.5, 1.5, 8388609, -kInf, kNaN});
    expect_identical(call("round", {x}), form({-2, -0.0, 0, 0, 2, 8388609, -kInf, kNaN}));
    expect_identical(_Round(x), form({-3, -1, 0, 1, 2, 8388609, -kInf, kNaN}));
    expect_identical(_Floor(x), form({-3, -1, 0, 0, 1, 8388609, -kInf, kNaN}));
    expect_identical(_Ceil(x), form({-2, -0.0, 1, 1, 2, 8388609, -kInf, kNaN}));
    expect_identical(call("trunc", {x}), form({-2, -0.0, 0, 0, 1, 8388609, -kInf, kNaN}));
  }
  expect(_Floor(ints({-3, INT32_MAX})), {-3, INT32_MAX});
}

INGOT_OP_TEST("op/arithmetic/several_operands") {
  const std::vector<Var> parts = {floats({1, 8}), floats({}, {4}), floats({7, 0})};
  expect(call("add_n", parts), {12, 12});
  expect(call("mean_n", parts), {4, 4});
  expect(call("minimum", parts), {1, 0});
  expect(call("maximum", parts), {7, 8});
  expect(call("add_n", {parts[0]}), {1, 8});
  expect_error([] { call("add_n", {}); }, {"add_n", "missing"});
}

INGOT_OP_TEST("op/arithmetic/reciprocals") {
  expect(_Reciprocal(floats({4, -0.5, 0})), {0.25, -2, kInf});
  expect(_Rsqrt(floats({4, 0, -1})), {0.5, kInf, kNaN});
}

INGOT_OP_TEST("op/clip/absent_bounds") {
  for (const Form& form : kForms) {
    const Var x = form({-5, 0.5, 9, kNaN});
    expect_identical(call("clip", {x, nullptr, _Const(2.0f)}), form({-5, 0.5, 2, kNaN}));
    expect_identical(call("clip", {x, nullptr, floats({}, {2})}), form({-5, 0.5, 2, kNaN}));
    expect_identical(call("clip", {x, floats({}, {0})}), form({0, 0.5, 9, kNaN}));
    expect_identical(call("clip", {x}, {{"min", 3}, {"max", 1}}), form({1, 1, 1, kNaN}));
    expect_identical(call("clip", {x}), x);
  }
  expect(call("clip", {ints({-9, 9}, DType::Int8)}, {{"min", -1}, {"max", 2}}), {-1, 2});
  expect_error([] { call("clip", {floats({1}), ints({0})}); }, {"clip", "min is int32[1]"});
}

INGOT_OP_TEST("op/pow/exponents_of_any_type") {
  const Var x = floats({-2, 0.5, 3});
  for (const DType dtype : {DType::Int8, DType::Int64, DType::Float16, DType::Float64}) {
    expect_identical(_Pow(floats({-2, 0.5, 4}), ints({3, -2, 0}, dtype)), floats({-8, 4, 1}));
    expect(_Pow(x, as_constant(ints({5}, dtype))), {-32, 0.03125, 243});
  }
  // In float32 this odd exponent would turn even.
  expect(_Pow(floats({-1}), ints({(1 << 24) + 1})), {-1});
  expect(_Pow(ints({2, -3, 7}), ints({30, 3, 0}, DType::UInt8)), {1 << 30, -27, 1});
  expect(_Pow(ints({16, 10}), floats({0.5, 0.5})), {4, 3});
  expect(_Pow(ints({3}, DType::Int64), ints({39}, DType::Int64)), {4052555153018976267});
}

INGOT_OP_TEST("op/pow/constant_exponents") {
  const Var x = floats({-2, -0.0, kInf, kNaN});
  expect_identical(_Pow(x, _Const(1.0f)), x);
  expect_identical(_Pow(x, _Const(2.0f)), floats({4, 0, kInf, kNaN}));
  expect_identical(_Pow(x, _Const(3.0f)), floats({-8, -0.0, kInf, kNaN}));
  expect_identical(_Pow(x, _Const(-1.0f)), floats({-0.5, -kInf, 0, kNaN}));
  expect_identical(_Pow(x, _Const(0.0f)), floats({1, 1, 1, 1}));
  expect_identical(_Pow(floats({-0.0, -kInf}), _Const(0.5f)), floats({0, kInf}));
  expect_shape(_Pow(x, _Const(2.0f, {1, 1})), {1, 4});
}

INGOT_OP_TEST("op/compare/with_nan") {
  for (const Form& form : kForms) {
    const Var a = form({1, 2, 3, kNaN, -0.0});
    const Var b = form({2, 2, 2, kNaN, 0});
    expect_identical(call("equal", {a, b}), form(DType::Bool, {0, 1, 0, 0, 1}));
    expect_identical(_NotEqual(a, b), form(DType::Int32, {1, 0, 1, 1, 0}));
    expect_identical(_Less(a, b), form(DType::Int32, {1, 0, 0, 0, 0}));
    expect_identical(_LessEqual(a, b), form(DType::Int32, {1, 1, 0, 0, 1}));
    expect_identical(_Greater(a, b), form(DType::Int32, {0, 0, 1, 0, 0}));
    expect_identical(_GreaterEqual(a, b), form(DType::Int32, {0, 1, 1, 0, 1}));
  }
}

INGOT_OP_TEST("op/compare/wide_integers") {
  expect(_Less(ints({1, UINT32_MAX}, DType::UInt32), ints({UINT32_MAX, 1}, DType::UInt32)), {1, 0});
  expect(_Greater(ints({UINT64_MAX}, DType::UInt64), ints({1}, DType::UInt64)), {1});
  expect(_Equal(ints({INT64_MAX}, DType::Int64), ints({INT64_MAX - 1}, DType::Int64)), {0});
}

INGOT_OP_TEST("op/compare/kinds_of_float") {
  const Var x = floats({1, kInf, -kInf, kNaN});
  expect(call("isnan", {x}), {0, 0, 0, 1});
  expect(call("isfinite", {x}), {1, 0, 0, 0});
  expect(call("isinf", {x}), {0, 1, 1, 0});
  expect(call("isinf", {x}, {{"detect_negative", 0}}), {0, 1, 0, 0});
  expect(call("isinf", {x}, {{"detect_positive", 0}}), {0, 0, 1, 0});
  expect(call("isfinite", {ints({INT32_MAX})}), {1});
}

INGOT_OP_TEST("op/logic/conditions") {
  const Var a = ints({0, 0, 2, 256});
  const Var b = ints({0, 1, 0, 1}, DType::Bool);
  expect(call("logical_and", {a, b}), {0, 0, 0, 1});
  expect(_LogicalOr(a, b), {0, 1, 1, 1});
  expect(call("logical_xor", {a, b}), {0, 1, 1, 0});
  expect(call("logical_not", {a}), {1, 1, 0, 0});
  expect_tensor(_Select(a, floats({2, 1}, {5, 6}), _Const(kNaN)), {2, 4},
                {kNaN, kNaN, 5, 5, kNaN, kNaN, 6, 6});
  expect_error([&] { _Select(floats({1}), a, a); }, {"where", "condition is float32[1]"});
}

INGOT_OP_TEST("op/logic/bits") {
  const Var a = ints({12, -1});
  const Var b = ints({10, 5});
  expect(_BitwiseAnd(a, b), {8, 5});
  expect(_BitwiseOr(a, b), {14, -1});
  expect(_BitwiseXor(a, b), {6, -6});
  expect(call("bitwise_not", {a}), {-13, 0});
  const Var bytes = ints({200, 200, 200}, DType::UInt8);
  const Var distances = ints({1, 7, 8}, DType::UInt8);
  expect(call("bitwise_not", {bytes}), {55, 55, 55});
  expect(call("left_shift", {bytes, distances}), {144, 0, 0});
  expect(call("right_shift", {bytes, distances}), {100, 1, 0});
}

}  // namespace
}  // namespace ingot::testing
