#include "expr/ops/host/sort.h"

#include <cstring>

#include "expr/ops/formulas.h"
#include "expr/ops/host/ranking.h"
#include "expr/ops/host/work.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

template <size_t kBytes>
void copy_elements(const std::byte* row, std::span<const int64_t> indices, std::byte* values) {
  for (const int64_t index : indices) {
    std::memcpy(values, row + index * kBytes, kBytes);
    values += kBytes;
  }
}

// `x` is of a type that `rank_row` takes, and is ranked along its last axis.
Values rank_rows(const Value& x, int64_t k, bool largest) {
  Shape shape = x.shape();
  const int64_t length = std::exchange(shape.back(), k);
  const int64_t rows = k == 0 ? 0 : x.size() / length;
  const auto run = [=, dtype = x.dtype()](const HostCall& call) {
    const auto copy = dtype.bytes() == 4 ? copy_elements<4> : copy_elements<8>;
    const auto cycles = static_cast<double>(2 * length + 50 * k);
    for_each_range(rows, cycles, call.threads, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const std::byte* numbers = call.operand(0) + row * length * dtype.bytes();
        const std::span indices(call.result<int64_t>(1) + row * k, k);
        rank_row({dtype, numbers, length}, largest, indices);
        copy(numbers, indices, call.result(0) + row * k * dtype.bytes());
      }
    });
  };
  return host_kernel(x.trace(), "sort", {x}, {{x.dtype(), shape}, {DType::Int64, shape}}, run);
}

Values top_k_op(const OpCall& call) {
  const Shape k = required_list(call, 1, "k");
  require_length("k", k.size(), 1);
  const int axis = normalize_axis(call.integer("axis"), call[0].rank());
  const Ranked best = top_k(call[0], k[0], axis, call.flag("largest"));
  return {best.values, best.indices};
}

Op sort_op(const char* name, Value Ranked::*part, const char* summary) {
  return {name, "x", "axis=-1 descending=0", summary, [part](const OpCall& call) {
            // A tensor of rank 0 is one row of one element.
            const Value x = call[0].rank() == 0 ? reshape(call[0], {1}) : call[0];
            const int axis = normalize_axis(call.integer("axis"), x.rank());
            const Ranked sorted = top_k(x, x.dim(axis), axis, call.flag("descending"));
            return reshape(sorted.*part, call[0].shape());
          }};
}

}  // namespace

Ranked top_k(const Value& x, int64_t k, int axis, bool largest) {
  if (k < 0 || k > x.dim(axis)) {
    fail("k is ", k, " but axis ", axis, " of ", to_string(x), " has ", x.dim(axis), " elements");
  }
  DType dtype = at_least_32_bits(x.dtype());
  // An index has as many bits as its key.
  if (dtype.bytes() == 4 && x.dim(axis) > UINT32_MAX) dtype = DType::Float64;
  const int last = x.rank() - 1;
  const Values ranked = rank_rows(cast(move_axis(x, axis, last), dtype), k, largest);
  return {cast_back(move_axis(ranked[0], last, axis), x), move_axis(ranked[1], last, axis)};
}

OpList sort_ops() {
  return {
      {"top_k", "x #k?", "k? axis=-1 largest=1 sorted=1",
       "The `k` largest or smallest elements along `axis`, and their `int64` indices. They come "
       "in the order of `sort`, even if `sorted` is 0.",
       top_k_op, [](const OpCall&) { return 2; }},
      sort_op("sort", &Ranked::values,
              "Sorts along `axis`. Equal elements keep their order, and a NaN is larger than any "
              "number."),
      sort_op("argsort", &Ranked::indices,
              "The `int64` indices that `sort` takes its result from."),
  };
}

}  // namespace ingot
