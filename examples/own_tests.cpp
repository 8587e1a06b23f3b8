// Tests a formula of your own on the reference evaluator and on every instruction set, fused and
// unfused. ingot::testing supplies main.

#include <ingot/testing.h>

using namespace ingot;

namespace {

Var cosine_similarity(const Var& a, const Var& b) {
  return _ReduceSum(a * b, {-1}) * _Rsqrt(_ReduceSum(a * a, {-1}) * _ReduceSum(b * b, {-1}));
}

}  // namespace

INGOT_OP_TEST("similarity/values") {
  const Var a = testing::tensor<float>({3, 2}, {3, 4, 1, 0, 1, 1});
  const Var b = testing::tensor<float>({3, 2}, {4, 3, 0, 5, -2, -2});
  testing::expect(cosine_similarity(a, b), {0.96, 0.0, -1.0}, 1e-6);
}

INGOT_TEST("similarity/mixed_types") {
  const Var a = testing::tensor<float>({2}, {1, 2});
  const Var b = testing::tensor<double>({2}, {1, 2});
  testing::expect_error([&] { cosine_similarity(a, b); }, {"float32", "float64"});
}
