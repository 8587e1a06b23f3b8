#include <algorithm>
#include <cmath>

#include "expr/ops/shaping.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

Shape shape_argument(const OpCall& call, size_t input) {
  Shape shape = required_list(call, input, "shape");
  for (const int64_t extent : shape) {
    if (extent < 0) fail("shape has the negative extent ", extent);
  }
  return shape;
}

Op filled_shape(const char* name, const char* summary, int number) {
  return {name, "#shape?", "shape? dtype=float32", summary, [number](const OpCall& call) {
            return filled(call.trace(), number, call.dtype("dtype"), shape_argument(call, 0));
          }};
}

Op filled_like(const char* name, const char* summary, int number) {
  return {name, "x", "", summary, [number](const OpCall& call) {
            return filled(call.trace(), number, call[0].dtype(), call[0].shape());
          }};
}

Value full(const OpCall& call) {
  return broadcast_to(as_scalar("value", call[0]), shape_argument(call, 1));
}

template <typename T>
T read_number(const Value& x) {
  return read(x).to_vector<T>()[0];
}

// The number of steps from `start` to `limit`, rounded up.
double count_steps(const Value& start, const Value& limit, const Value& step) {
  const double stride = read_number<double>(step);
  if (stride == 0) fail("step is 0");
  if (start.dtype().is_float()) {
    return std::ceil((read_number<double>(limit) - read_number<double>(start)) / stride);
  }
  // 128 bits hold the distance between any two 64-bit integers exactly.
  __extension__ using Wide = __int128;
  const auto exact = [](const Value& x) {
    return x.dtype().is_unsigned() ? Wide{read_number<uint64_t>(x)} : Wide{read_number<int64_t>(x)};
  };
  const Wide distance = exact(limit) - exact(start);
  const Wide steps = (distance + exact(step) - (stride > 0 ? 1 : -1)) / exact(step);
  return static_cast<double>(steps);
}

Value range(const OpCall& call) {
  const Value start = as_scalar("start", call[0]);
  const Value limit = as_scalar("limit", call[1]);
  const Value step = call[2] ? as_scalar("step", call[2]) : scalar_like(start, 1);
  require_same_dtype("start", start, "limit", limit);
  require_same_dtype("start", start, "step", step);
  const double steps = count_steps(start, limit, step);
  if (!(steps < 0x1p53)) fail("the range would have ", steps, " elements");
  const auto count = static_cast<int64_t>(std::max(steps, 0.0));
  const Value index = iota(call.trace(), count, index_type(count));
  return cast(cast(index, arithmetic_type(start.dtype())) * widen(step) + widen(start),
              start.dtype());
}

Value linspace(const OpCall& call) {
  require_same_dtype("start", call[0], "stop", call[1]);
  const Value start = as_real(as_scalar("start", call[0]));
  const Value stop = as_real(as_scalar("stop", call[1]));
  const int64_t count = read_count("count", call[2], 0);
  const int64_t gaps = std::max<int64_t>(count - 1, 1);
  const Value index = iota(call.trace(), count, index_type(count));
  const Value spaced = cast(index, start.dtype()) * ((stop - start) / gaps) + start;
  // Rounding could leave the last one just off `stop`.
  return cast(select(below(index, gaps), spaced, stop), call[0].dtype());
}

Value one_hot(const OpCall& call) {
  const auto depth = read_number<int64_t>(as_scalar("depth", call[1]));
  if (depth < 0) fail("depth is ", depth, " but must not be negative");
  if (call[2].size() != 2) fail("values is ", to_string(call[2]), " but must be [off, on]");
  const Value values = reshape(call[2], {2});
  const int rank = call[0].rank() + 1;
  const int axis = normalize_axis(call.integer("axis"), rank);

  const Value given = cast(insert_axis(call[0], axis), DType::Int64);
  const Value from_front = select(below(given, 0), given + depth, given);
  const Value hot = cast(at_most(at_least(from_front, -1), depth), index_type(depth));
  const Value classes = along_axis(iota(call.trace(), depth, hot.dtype()), axis, rank);
  return select(equal(hot, classes), slice(values, 0, 1, 1), slice(values, 0, 0, 1));
}

// For each element of the last two axes, its column minus its row.
Value diagonal_numbers(const Value& x) {
  const DType dtype = index_type(std::max(x.dim(-2), x.dim(-1)));
  return iota(x.trace(), x.dim(-1), dtype) - insert_axis(iota(x.trace(), x.dim(-2), dtype), 1);
}

// All the diagonals that miss `x` on one side are alike, and this one's number fits their type.
int64_t nearest_diagonal(const Value& x, int64_t k) { return std::clamp(k, -x.dim(-2), x.dim(-1)); }

Value eye_like(const OpCall& call) {
  require_rank("input", call[0], 2);
  const Value diagonals = diagonal_numbers(call[0]);
  const int64_t k = nearest_diagonal(call[0], call.integer("k"));
  return cast(equal(diagonals, scalar_like(diagonals, k)), call.dtype("dtype", call[0].dtype()));
}

Value trilu(const OpCall& call) {
  const Value x = call[0];
  require_min_rank("input", x, 2);
  const int64_t k = nearest_diagonal(x, integer_argument(call, 1, "k"));
  const Value diagonals = diagonal_numbers(x);
  const Value dropped = call.flag("upper") ? below(diagonals, k) : above(diagonals, k);
  return select(dropped, scalar_like(x, 0), x);
}

Value band_part(const OpCall& call) {
  Value x = call[0];
  require_min_rank("input", x, 2);
  const int64_t lower = integer_argument(call, 1, "lower");
  const int64_t upper = integer_argument(call, 2, "upper");
  const Value diagonals = diagonal_numbers(x);
  if (lower >= 0) x = select(below(diagonals, nearest_diagonal(x, -lower)), scalar_like(x, 0), x);
  if (upper >= 0) x = select(above(diagonals, nearest_diagonal(x, upper)), scalar_like(x, 0), x);
  return x;
}

// Extents as a constant of the call's `dtype`, which must be able to hold them.
Value extents(const OpCall& call, const Shape& shape, const Shape& numbers) {
  const DType dtype = call.dtype("dtype");
  for (const int64_t number : numbers) scalar_tensor(number, dtype);
  return constant(call.trace(), Tensor::of<int64_t>(shape, numbers).cast(dtype));
}

Value shape_of(const OpCall& call) {
  const Shape& shape = call[0].shape();
  const int64_t rank = call[0].rank();
  const auto clamped = [rank](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = clamped(call.integer("start"));
  const int64_t end = std::max(start, clamped(call.integer("end", rank)));
  return extents(call, {end - start}, Shape(shape.begin() + start, shape.begin() + end));
}

Value size_of(const OpCall& call) { return extents(call, {}, {call[0].size()}); }

}  // namespace

OpList creation_ops() {
  return {
      filled_shape("zeros", "A tensor of zeros.", 0),
      filled_shape("ones", "A tensor of ones.", 1),
      filled_like("zeros_like", "Zeros, of the type and shape of `x`.", 0),
      filled_like("ones_like", "Ones, of the type and shape of `x`.", 1),
      {"full", "value #shape?", "shape?", "Repeats `value`, which has one element.", full},
      {"range", "#start #limit #step?", "",
       "`start, start + step, …` short of `limit`. Each has one element.", range},
      {"linspace", "start stop #count", "",
       "`count` evenly spaced numbers from `start` to `stop`, both included.", linspace},
      {"one_hot", "indices #depth values", "axis=-1",
       "Marks each index along a new axis, with `values` as `[off, on]`. The inputs may differ in "
       "type, and an index outside `[-depth, depth)` gives only `off`.",
       one_hot},
      {"eye_like", "x", "k=0 dtype?", "Ones on diagonal `k` of a matrix shaped like `x`.",
       eye_like},
      {"trilu", "x #k?", "k=0 upper=1",
       "Zeroes all but the upper or lower triangle, from diagonal `k`, of the last two axes.",
       trilu},
      {"band_part", "x #lower? #upper?", "lower=-1 upper=-1",
       "Zeroes all but the main diagonal of the last two axes, `lower` diagonals below it and "
       "`upper` above. A negative number keeps them all.",
       band_part},
      {"shape_of", "x", "start=0 end? dtype=int64",
       "The extents of axes `start` to `end`, which are clamped.", shape_of},
      {"size_of", "x", "dtype=int64", "The number of elements, with rank 0.", size_of},
  };
}

}  // namespace ingot
