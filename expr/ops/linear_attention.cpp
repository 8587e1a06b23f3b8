#include <algorithm>
#include <cmath>

#include "expr/iterate.h"
#include "expr/ops/by_name.h"
#include "expr/ops/shaping.h"
#include "expr/ops/table.h"

// The layers of linear-attention models, which hand a state from one call to the next.
namespace ingot {
namespace {

enum Input { kQuery, kKey, kValue, kPastState, kDecay, kBeta };

// Everything is shaped as [batch, state heads, query heads of each, key width, value width], with
// extent 1 along the axes that it lacks, and the sequences have their steps before those.
Values linear_attention(const OpCall& call) {
  const int64_t query_heads = count_attribute(call, "q_num_heads");
  const int64_t key_heads = count_attribute(call, "kv_num_heads");
  const int64_t heads =
      call.integer("v_num_heads") == 0 ? key_heads : count_attribute(call, "v_num_heads");
  if (query_heads % key_heads != 0 || heads % key_heads != 0 ||
      (heads != key_heads && query_heads != key_heads)) {
    fail("either the ", query_heads, " query heads or the ", heads,
         " value heads may be a multiple of the ", key_heads,
         " key heads, and the others must equal them");
  }
  const Value query = split_heads("query", float_operand(call[kQuery]), query_heads);
  const int64_t batch = query.dim(0);
  const int64_t steps = query.dim(2);
  const int64_t key_width = query.dim(3);
  const int64_t value_width = split_heads("value", call[kValue], heads).dim(3);
  const auto by_step = [&](const char* role, Input input, const Shape& each) {
    require_same_dtype("query", call[kQuery], role, call[input]);
    require_shape(role, call[input], {batch, steps, element_count(each)});
    return move_axis(reshape(widen(call[input]), joined({batch, steps}, each)), 1, 0);
  };
  const auto for_each_head = [&](const Value& x) { return repeat(x, 2, heads / key_heads); };

  const Shape state_shape = {batch, heads, key_width, value_width};
  const Value past = call[kPastState] ? call[kPastState]
                                      : filled(call.trace(), 0, call[kQuery].dtype(), state_shape);
  require_float("past_state", past);
  require_shape("past_state", past, state_shape);
  LoopValues values{
      .carried = {insert_axis(cast(past, query.dtype()), 2)},
      .sequences = {for_each_head(by_step("query", kQuery,
                                          {key_heads, query_heads / key_heads, key_width, 1})),
                    for_each_head(by_step("key", kKey, {key_heads, 1, key_width, 1})),
                    by_step("value", kValue, {heads, 1, 1, value_width})}};
  const auto holds = [&](Input input, int64_t count) {
    return call[input].rank() == 3 && call[input].dim(2) == count;
  };
  if (call[kDecay]) {
    values.sequences.push_back(
        exp(by_step("decay", kDecay, {heads, 1, holds(kDecay, heads) ? 1 : key_width, 1})));
  }
  if (call[kBeta])
    values.sequences.push_back(by_step("beta", kBeta, {holds(kBeta, 1) ? 1 : heads, 1, 1, 1}));

  const bool keeps_states = call.flag("keep_states");
  const Values results = iterate(call.trace(), steps, values, [&](Trace&, const LoopValues& trip) {
    const Value key = trip.sequences[kKey];
    Value update = trip.sequences[kValue];
    Value state = call[kDecay] ? trip.carried[0] * trip.sequences[3] : trip.carried[0];
    if (call[kBeta]) update = (update - sum(state * key, {3})) * trip.sequences.back();
    state = state + key * update;
    Values next = {state, sum(state * trip.sequences[kQuery], {3})};
    if (keeps_states) next.push_back(state);
    return next;
  });

  const double given = call.real("scale");
  const double scale = given != 0 ? given : 1 / std::sqrt(std::max<int64_t>(key_width, 1));
  const auto by_batch = [&](const Value& x, const Shape& each, DType dtype) {
    return cast(reshape(move_axis(x, 0, 1), joined({batch, steps}, each)), dtype);
  };
  Values outputs = {by_batch(results[1] * scale, {std::max(heads, query_heads) * value_width},
                             call[kQuery].dtype()),
                    cast(reshape(results[0], state_shape), past.dtype())};
  if (keeps_states) outputs.push_back(by_batch(results[2], extents_from(past, 1), past.dtype()));
  return outputs;
}

Values causal_conv(const OpCall& call) {
  const Value x = call[0];
  const Value weight = call[1];
  require_rank("input", x, 3);
  require_rank("weight", weight, 3);
  require_shape("weight", weight, {x.dim(1), 1, std::max<int64_t>(weight.dim(2), 1)});
  const int64_t dilation = count_attribute(call, "dilation");
  const Shape history = {x.dim(0), x.dim(1), checked_multiply(weight.dim(2) - 1, dilation)};
  const Value past = call[3] ? call[3] : filled(call.trace(), 0, x.dtype(), history);
  require_same_dtype("input", x, "past_state", past);
  require_shape("past_state", past, history);
  const bool is_activated = choice(call, "activation", {"none", "silu", "swish"}) != 0;

  const Value whole = concat({past, x}, 2);
  const Value state = slice(whole, 2, x.dim(2), history[2]);
  if (x.size() == 0) return {x, state};
  const Value y =
      apply_op("conv", {whole, weight, call[2]}, {{"groups", x.dim(1)}, {"dilations", dilation}});
  return {is_activated ? apply_op("silu", {y}) : y, state};
}

}  // namespace

OpList linear_attention_ops() {
  return {
      {"linear_attention", "query key value past_state? decay? beta?",
       "q_num_heads kv_num_heads v_num_heads=0 scale=0 keep_states=0",
       "ONNX's `LinearAttention` on `[batch, steps, heads × width]`: each step scales the state "
       "`S` by "
       "`exp(decay)`, adds `key ⊗ value` or else `key ⊗ beta (value - key S)`, and gives `scale "
       "query "
       "S`. The other results are the last state and, with `keep_states`, every state.",
       linear_attention, [](const OpCall& call) { return call.flag("keep_states") ? 3 : 2; }},
      {"causal_conv", "x weight bias? past_state?", "dilation=1 activation=none",
       "A depthwise convolution of `[N, C, length]` that looks back into `past_state`, or zeros, "
       "with the activation `none` or `silu`. The second result is the next call's state.",
       causal_conv, [](const OpCall&) { return 2; }},
  };
}

}  // namespace ingot
