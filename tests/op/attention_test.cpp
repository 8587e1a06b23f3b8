#include <cmath>

#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

// With a query of zeros, each result is the mean of the values that the query may see.
Var mean_seen(int64_t queries, const Attributes& attributes, const std::vector<Var>& others = {}) {
  std::vector<Var> inputs = {floats({1, 1, queries, 1}, {0}), floats({1, 1, 4, 1}, {1}),
                             floats({1, 1, 4, 1}, {1, 3, 8, 20})};
  inputs.insert(inputs.end(), others.begin(), others.end());
  return call_multi("attention", inputs, attributes)[0];
}

INGOT_OP_TEST("op/attention/hides_keys") {
  expect(mean_seen(2, {}), {8, 8}, 1e-6);
  expect(mean_seen(3, {{"is_causal", 1}}), {1, 2, 4}, 1e-6);
  expect(mean_seen(4, {{"left_window_size", 0}, {"right_window_size", 1}}), {2, 5.5, 14, 20}, 1e-6);
  expect(mean_seen(2, {}, {tensor(DType::Bool, {2, 4}, {0, 1, 1, 0, 0, 0, 0, 0})}), {5.5, 0}, 1e-6);
  expect(mean_seen(1, {{"pad_mask", 1}}, {floats({0, std::log(3.0)})}), {2.5}, 1e-6);
  // The queries are the last of the keys that count, so the first comes before them all.
  expect(mean_seen(3, {{"is_causal", 1}}, {Var(), Var(), Var(), ints({2})}), {0, 1, 2}, 1e-6);
  const Var past = floats({1, 1, 1, 1}, {5});
  expect(mean_seen(2, {{"is_causal", 1}}, {Var(), past, past}), {3, 3}, 1e-6);
  expect_error([&] { mean_seen(1, {}, {Var(), past}); }, {"past_key and past_value"});
  expect_error([&] { mean_seen(1, {}, {floats({0, 0})}); }, {"mask", "does not broadcast"});
}

INGOT_OP_TEST("op/attention/grouped_heads_follow_the_formula") {
  const Var q = random_tensor({2, 6, 5, 8}, DType::Float32, 1);
  const Var k = random_tensor({2, 2, 19, 8}, DType::Float32, 2);
  const Var v = random_tensor({2, 2, 19, 3}, DType::Float32, 3);
  const auto shared = [](const Var& x) {
    return call("gather", {x, ints({0, 0, 0, 1, 1, 1})}, {{"axis", 1}});
  };
  const Var scores = call("matmul", {q, shared(k)}, {{"transpose_b", 1}}) / std::sqrt(8.0);
  const Var capped = call("tanh", {scores / 0.5}) * 0.5;
  const Var y = call("matmul", {call("softmax", {capped}), shared(v)});
  const auto results = call_multi("attention", {q, k, v}, {{"softcap", 0.5}, {"scores_stage", 1}});
  expect_close(results[0], y, 1e-5);
  expect_identical(results[1], k);
  expect_close(results[3], capped, 1e-5);

  const auto packed = [](const Var& x) {
    return call("reshape", {call("transpose", {x}, {{"perm", {0, 2, 1, 3}}})},
                {{"shape", {0, 0, -1}}});
  };
  expect_close(call_multi("attention", {packed(q), packed(k), packed(v)},
                          {{"softcap", 0.5}, {"q_num_heads", 6}, {"kv_num_heads", 2}})[0],
               packed(y), 1e-5);
}

INGOT_OP_TEST("op/attention/rotary_embedding") {
  const Var x = floats({1, 1, 1, 5}, {1, 2, 3, 4, 5});
  // Row 1 turns the first pair by a quarter, and the second by a half.
  const std::vector<Var> inputs = {x, floats({2, 2}, {1, 1, 0, -1}), floats({2, 2}, {0, 0, 1, 0}),
                                   tensor<int64_t>({1, 1}, {1})};
  expect(call("rotary_embedding", inputs, {{"rotary_dim", 4}}), {-3, -2, 1, -4, 5});
  expect(call("rotary_embedding", inputs, {{"rotary_dim", 4}, {"interleaved", 1}}),
         {-2, 1, -3, -4, 5});
  expect_error([&] { call("rotary_embedding", inputs); }, {"cannot rotate 5"});
}

INGOT_OP_TEST("op/attention/tensor_scatter") {
  const Var cache = floats({2, 3, 1}, {0});
  const Var update = floats({2, 2, 1}, {1, 2, 3, 4});
  expect(call("tensor_scatter", {cache, update}), {1, 2, 0, 3, 4, 0});
  expect(call("tensor_scatter", {cache, update, ints({1, 5})}, {{"mode", "circular"}}),
         {0, 1, 2, 4, 0, 3});
  expect_error(
      [&] {
        values(call("tensor_scatter", {cache, update, ints({1, 2})}));
      },
      {"2 rows from row 2"});
}

INGOT_OP_TEST("op/attention/causal_conv") {
  const Var weight = floats({1, 1, 2}, {10, 1});
  const auto first =
      call_multi("causal_conv", {floats({1, 1, 3}, {1, 2, 3}), weight}, {{"dilation", 2}});
  expect(first[0], {1, 2, 13});
  const auto second =
      call_multi("causal_conv", {floats({1, 1, 1}, {4}), weight, floats({-23}), first[1]},
                 {{"dilation", 2}, {"activation", "silu"}});
  expect(second[0], {1 / (1 + std::exp(-1.0))}, 1e-6);
  expect(second[1], {3, 4});
}

INGOT_OP_TEST("op/attention/grouped_matmul") {
  const Var weights = floats({2, 2, 1}, {1, 10, 100, 1000});
  const Var bias = floats({2, 1}, {0.5, 0.25});
  // Few rows and many take different routes.
  for (const Form& form : kForms) {
    expect_close(call("grouped_matmul", {form(DType::Float32, {1, 2}, {1, 2}), weights,
                                         form(DType::Int32, {1, 2}, {1, 0}), bias}),
                 form(DType::Float32, {1, 2, 1}, {2100.25, 21.5}), 0);
  }
}

INGOT_OP_TEST("op/attention/padding_bias") {
  const Var key = floats({2, 2, 1}, {0});
  expect_tensor(call("padding_bias", {ints({1, 2}), key}), {2, 1, 1, 2}, {0, -10000, 0, 0});
  expect(call("padding_bias", {tensor<int32_t>({2, 2}, {0, 1, 1, 0}), key}, {{"fill", -5}}),
         {-5, 0, 0, -5});
}

// With widths of 1, the state is one number.
INGOT_OP_TEST("op/attention/linear_attention") {
  const auto steps = [](const std::vector<Scalar>& values) { return floats({1, 3, 1}, values); };
  std::vector<Var> inputs = {floats({1, 3, 2}, {1, 2, 1, 2, 1, 2}), steps({1, 2, 1}),
                             steps({3, 4, 5})};
  const Attributes heads = {{"q_num_heads", 2}, {"kv_num_heads", 1}, {"keep_states", 1}};
  expect_tensor(call_multi("linear_attention", inputs, heads)[0], {1, 3, 2},
                {3, 6, 11, 22, 16, 32});
  inputs.insert(inputs.end(), {floats({1, 1, 1, 1}, {2}), steps({std::log(0.5)}), steps({0.5})});
  const auto results = call_multi("linear_attention", inputs, heads);
  expect(results[1], {3.25}, 1e-6);
  expect_tensor(results[2], {1, 3, 1, 1, 1}, {2, 3, 3.25}, 1e-6);
}

}  // namespace
}  // namespace ingot::testing
