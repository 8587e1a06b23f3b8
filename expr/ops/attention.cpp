#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "expr/ops/host/work.h"
#include "expr/ops/shaping.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

enum AttentionInput { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kKeyCounts };

// The operand as [batch, heads, length, width].
Value with_heads(const OpCall& call, const char* role, const Value& x, const char* heads) {
  require_float(role, x);
  if (call[0].rank() == 3) return split_heads(role, x, count_attribute(call, heads));
  require_rank(role, x, 4);
  return x;
}

Value after_past(const char* role, const Value& past, const Value& x) {
  if (!past) return x;
  require_rank(role, past, 4);
  require_shape(role, past, {x.dim(0), x.dim(1), past.dim(2), x.dim(3)});
  return concat({past, x}, 2);
}

// What is added to the scores: 0 where `allowed` holds, and minus infinity elsewhere.
Value barrier(const Value& allowed, const Value& scores) {
  return select(allowed, scalar_like(scores, 0), scalar_like(scores, -HUGE_VAL));
}

Value mask_bias(const OpCall& call, const Value& scores) {
  const Value mask = call[kMask];
  Value bias = mask.dtype() == DType::Bool ? barrier(mask, scores) : cast(mask, scores.dtype());
  if (call.flag("pad_mask") && bias.rank() > 0 && bias.dim(-1) < scores.dim(3)) {
    bias = pad_axis(bias, bias.rank() - 1, 0, scores.dim(3) - bias.dim(-1), -HUGE_VAL);
  }
  require_broadcasts_to("mask", bias, scores);
  return bias;
}

// Hides the keys that are padding, in the future, or outside the window.
Value hide_by_position(const OpCall& call, Value scores) {
  const int64_t queries = scores.dim(2);
  const DType dtype = index_type(2 * (queries + scores.dim(3)));
  const Value key = iota(call.trace(), scores.dim(3), dtype);
  // The place of each query among the keys.
  Value query = insert_axis(iota(call.trace(), queries, dtype), 1);
  if (call[kPastKey]) query = query + call[kPastKey].dim(2);

  Value allowed;
  const auto demand = [&](const Value& condition) {
    allowed = allowed ? map(Fn::And, {allowed, condition}) : condition;
  };
  if (const Value given = call[kKeyCounts]) {
    if (call[kPastKey]) fail("key_counts cannot be combined with past_key and past_value");
    require_integer("key_counts", given);
    require_shape("key_counts", given, {scores.dim(0)});
    const Value counts = along_axis(cast(given, dtype), 0, 4);
    demand(map(Fn::Less, {key, counts}));
    query = query + (counts - queries);
  }
  for (const bool is_left : {true, false}) {
    const char* const name = is_left ? "left_window_size" : "right_window_size";
    const int64_t size = !is_left && call.flag("is_causal") ? 0 : call.integer(name);
    if (size < -1) fail(name, " is ", size, " but must be -1 or more");
    if (size == -1 || size >= queries + scores.dim(3)) continue;
    demand(below(is_left ? query - key : key - query, size + 1));
  }
  return allowed ? scores + barrier(allowed, scores) : scores;
}

// Softmax, but a row with every key hidden gives zeros. Any other row's sum is at least 1.
Value attention_weights(const Value& scores) {
  const double lowest = scores.dtype() == DType::Float64 ? std::numeric_limits<double>::lowest()
                                                         : std::numeric_limits<float>::lowest();
  const Value weights = exp(scores - at_least(reduce(Fn::Max, scores, {3}), lowest));
  return weights * (1 / at_least(sum(weights, {3}), 1));
}

// `a` is [batch, heads, rows, inner]. Heads that share a matrix of `b` become more rows, so that
// the matrix is not repeated.
Value product_by_head(const Value& a, const Value& b) {
  const Value grouped = reshape(a, {a.dim(0), b.dim(1), a.dim(1) / b.dim(1) * a.dim(2), a.dim(3)});
  return reshape(matmul(grouped, cast(b, a.dtype())), {a.dim(0), a.dim(1), a.dim(2), b.dim(3)});
}

Values attention(const OpCall& call) {
  if (!call[kPastKey] != !call[kPastValue]) fail("give both past_key and past_value, or neither");
  require_same_dtype("query", call[kQuery], "key", call[kKey]);
  const Value query = with_heads(call, "query", call[kQuery], "q_num_heads");
  const Value key =
      after_past("past_key", call[kPastKey], with_heads(call, "key", call[kKey], "kv_num_heads"));
  const Value value = after_past("past_value", call[kPastValue],
                                 with_heads(call, "value", call[kValue], "kv_num_heads"));
  require_shape("key, by heads,", key, {query.dim(0), key.dim(1), key.dim(2), query.dim(3)});
  require_shape("value, by heads,", value, {key.dim(0), key.dim(1), key.dim(2), value.dim(3)});
  if (key.dim(1) == 0 || query.dim(1) % key.dim(1) != 0) {
    fail(query.dim(1), " query heads cannot share ", key.dim(1), " key heads equally");
  }

  const double scale = call.real("scale", 1 / std::sqrt(std::max<int64_t>(query.dim(3), 1)));
  const Value raw = product_by_head(widen(query), move_axis(key, 2, 3)) * scale;
  const double cap = call.real("softcap");
  const Value capped = cap > 0 ? map(Fn::Tanh, {raw / cap}) * cap : raw;
  const Value masked =
      hide_by_position(call, call[kMask] ? capped + mask_bias(call, capped) : capped);
  const bool in_float64 = call.dtype("softmax_dtype", raw.dtype()) == DType::Float64;
  const Value weights = attention_weights(in_float64 ? cast(masked, DType::Float64) : masked);
  const Value y = cast(product_by_head(cast(weights, raw.dtype()), value), query.dtype());

  const Value stages[] = {raw, capped, masked, weights};
  const int64_t stage = call.integer("scores_stage");
  if (stage < 0 || stage > 3) fail("scores_stage is ", stage, " but must be from 0 to 3");
  return {call[kQuery].rank() == 3 ? merge_heads(y) : y, key, value,
          cast(stages[stage], query.dtype())};
}

Value padding_bias(const OpCall& call) {
  Value mask = call[0];
  const Value key = call[1];
  require_integer("mask", mask);
  require_float("key", key);
  require_rank("key", key, 3);
  if (mask.rank() == 1) {
    require_shape("mask", mask, {key.dim(0)});
    mask = map(Fn::Less, {iota(call.trace(), key.dim(1), DType::Int64),
                          insert_axis(cast(mask, DType::Int64), 1)});
  }
  if (mask.rank() == 2) mask = insert_axis(mask, 1);
  require_rank("mask", mask, 3);
  return select(nonzero(insert_axis(mask, 1)), scalar_like(key, 0),
                scalar_like(key, call.real("fill")));
}

// The cosines or the sines for the pairs of `x`, as [batch, 1, length, pairs].
Value rotation(const OpCall& call, const char* role, Value table, const Value& x, int64_t pairs) {
  require_same_dtype("input", call[0], role, table);
  if (call[3]) {
    require_rank(role, table, 2);
    require_rank("positions", call[3], 2);
    table = take(table, call[3], 0);
  }
  require_rank(role, table, 3);
  const Shape wanted = {x.dim(0), x.dim(2), pairs};
  if (table.dim(2) != pairs || broadcast_shapes(table.shape(), wanted) != wanted) {
    fail(role, " gives ", to_string(table), " but ", to_string(wanted), " is needed");
  }
  return insert_axis(widen(table), 1);
}

Value rotary_embedding(const OpCall& call) {
  const Value x = with_heads(call, "input", call[0], "num_heads");
  const int64_t given = call.integer("rotary_dim");
  const int64_t rotated = given == 0 ? x.dim(3) : given;
  if (rotated < 0 || rotated > x.dim(3) || rotated % 2 != 0) {
    fail("cannot rotate ", rotated, " of a head's ", x.dim(3), " elements in pairs");
  }
  const int64_t pairs = rotated / 2;
  const Value cosine = rotation(call, "cos", call[1], x, pairs);
  const Value sine = rotation(call, "sin", call[2], x, pairs);

  const bool interleaved = call.flag("interleaved");
  const Value first = widen(slice(x, 3, 0, pairs, interleaved ? 2 : 1));
  const Value second = widen(slice(x, 3, interleaved ? 1 : pairs, pairs, interleaved ? 2 : 1));
  const int side = interleaved ? 4 : 3;
  const Value turned = concat({insert_axis(cosine * first - sine * second, side),
                               insert_axis(sine * first + cosine * second, side)},
                              side);
  const Value y = concat({cast(reshape(turned, {x.dim(0), x.dim(1), x.dim(2), rotated}), x.dtype()),
                          slice(x, 3, rotated, x.dim(3) - rotated)},
                         3);
  return call[0].rank() == 3 ? merge_heads(y) : y;
}

Value tensor_scatter(const OpCall& call) {
  const Value cache = call[0];
  const Value update = call[1];
  require_same_dtype("cache", cache, "update", update);
  require_rank("update", update, cache.rank());
  const int axis = normalize_axis(call.integer("axis"), cache.rank());
  if (axis == 0) fail("axis 0 is the batch, and cannot be the sequence too");
  const int64_t capacity = cache.dim(axis);
  const int64_t length = std::min(update.dim(axis), capacity);
  require_shape("update", update, slice(cache, axis, 0, length).shape());
  if (update.size() == 0) return cache;

  const Value starts = call[2] ? call[2] : filled(call.trace(), 0, DType::Int64, {cache.dim(0)});
  require_integer("starts", starts);
  require_shape("starts", starts, {cache.dim(0)});
  const bool wraps = choice(call, "mode", {"linear", "circular"}) == 1;
  const int64_t sequences = extent_of(cache, axis_range(0, axis));
  const int64_t per_batch = sequences / cache.dim(0);
  const int64_t row = cache.type().bytes() / (sequences * capacity);

  const auto run = [=](const HostCall& host) {
    copy_bytes(host.operand(0), sequences * capacity * row, host.result(0), host.threads);
    for (int64_t sequence = 0; sequence < sequences; ++sequence) {
      int64_t start = host.operand<int64_t>(2)[sequence / per_batch];
      if (wraps) {
        start = (start % capacity + capacity) % capacity;
      } else if (start < 0 || start > capacity - length) {
        fail("cannot write ", length, " rows from row ", start, " of a cache of ", capacity);
      }
      const int64_t head = std::min(length, capacity - start);
      const std::byte* from = host.operand(1) + sequence * length * row;
      std::byte* to = host.result(0) + sequence * capacity * row;
      std::memcpy(to + start * row, from, head * row);
      std::memcpy(to, from + head * row, (length - head) * row);
    }
  };
  return host_kernel(call.trace(), "tensor_scatter", {cache, update, cast(starts, DType::Int64)},
                     {cache.type()}, run)[0];
}

}  // namespace

OpList attention_ops() {
  return {
      {"attention", "query key value mask? past_key? past_value? key_counts?",
       "scale? is_causal=0 softcap=0 q_num_heads? kv_num_heads? left_window_size=-1 "
       "right_window_size=-1 pad_mask=0 softmax_dtype? scores_stage=0",
       "`softmax(scale query keyᵀ + mask) value`, as ONNX's `Attention`, on `[batch, heads, "
       "length, "
       "width]` or `[batch, length, heads × width]`; a query that sees no key gives zeros. The "
       "other "
       "results are the keys and the values with their past, and the scores: raw (stage 0), "
       "capped, "
       "masked, or after the softmax (3).",
       attention, [](const OpCall&) { return 4; }},
      {"padding_bias", "mask key", "fill=-10000",
       "A mask for `attention` that adds `fill` to the scores of padding. `mask` is each batch's "
       "number of keys, or is 0 at padding in `[batch, keys]` or `[batch, queries, keys]`.",
       padding_bias},
      {"rotary_embedding", "x cos sin positions?", "interleaved=0 rotary_dim=0 num_heads?",
       "Rotates pairs among the first `rotary_dim` elements of each head, or among all. `cos` and "
       "`sin` are `[batch, length, pairs]`, or tables whose rows `positions` picks.",
       rotary_embedding},
      {"tensor_scatter", "cache update starts?", "axis=-2 mode=linear",
       "`cache` with `update` written along `axis`, from each batch's entry of `starts`. The mode "
       "`circular` wraps round.",
       tensor_scatter},
  };
}

}  // namespace ingot
