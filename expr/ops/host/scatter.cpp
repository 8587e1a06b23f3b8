#include "expr/ops/host/scatter.h"

#include <algorithm>
#include <cmath>

#include "expr/ops/formulas.h"
#include "expr/ops/host/work.h"
#include "expr/ops/table.h"

// A scatter is two kernels. The first checks the indices and turns them into offsets, and so folds
// away where they are constant. The second puts a row of updates at each offset.
namespace ingot {
namespace {

struct Rows {
  /// The first element of each row's place in the result.
  std::span<const int64_t> offsets;
  int64_t length;
  const void* updates;
};

/// Updates `result`, which has `size` elements.
using RowsKernel = void (*)(const Rows& rows, void* result, int64_t size);

struct Replace {
  template <typename T>
  T operator()(T /*old*/, T update) const {
    return update;
  }
};

// Like the maps of the same names, these two pass a NaN on.
struct Larger {
  template <typename T>
  T operator()(T a, T b) const {
    return std::isnan(b) ? b : std::max(a, b);
  }
};

struct Smaller {
  template <typename T>
  T operator()(T a, T b) const {
    return std::isnan(b) ? b : std::min(a, b);
  }
};

template <typename T, typename Combine>
void update_rows(const Rows& rows, void* result, int64_t /*size*/) {
  const T* update = static_cast<const T*>(rows.updates);
  T* const out = static_cast<T*>(result);
  if (rows.length == 1) {
    for (const int64_t offset : rows.offsets) out[offset] = Combine()(out[offset], *update++);
    return;
  }
  for (const int64_t offset : rows.offsets) {
    std::transform(out + offset, out + offset + rows.length, update, out + offset, Combine());
    update += rows.length;
  }
}

// `Sum` is wide enough that no total overflows.
template <typename T, typename Sum>
void average_rows(const Rows& rows, void* result, int64_t size) {
  const T* update = static_cast<const T*>(rows.updates);
  T* const out = static_cast<T*>(result);
  std::vector<Sum> sums(out, out + size);
  std::vector<int64_t> counts(size, 1);
  for (const int64_t offset : rows.offsets) {
    for (int64_t at = offset; at < offset + rows.length; ++at) {
      sums[at] += *update++;
      ++counts[at];
    }
  }
  for (int64_t at = 0; at < size; ++at) {
    if (counts[at] == 1) continue;
    const Sum mean = sums[at] / counts[at];
    const bool was_rounded_up = std::is_integral_v<T> && mean * counts[at] > sums[at];
    out[at] = static_cast<T>(was_rounded_up ? mean - 1 : mean);
  }
}

// The type that the updates are combined in. There are few, to keep the kernels few.
DType working_type(DType dtype, Reduction reduction) {
  if (reduction == Reduction::None || dtype.bytes() == 8) return dtype;
  if (reduction == Reduction::Mean && dtype.is_float()) return DType::Float64;
  if (reduction == Reduction::Mean || dtype == DType::UInt32) return DType::Int64;
  return at_least_32_bits(dtype);
}

// Sums and products of signed integers go as unsigned ones, which wrap to the same bits.
template <typename Combine, typename Int32, typename Int64>
RowsKernel combining_kernel(DType dtype) {
  if (dtype == DType::Float32) return update_rows<float, Combine>;
  if (dtype == DType::Float64) return update_rows<double, Combine>;
  if (dtype == DType::Int32) return update_rows<Int32, Combine>;
  return dtype == DType::Int64 ? update_rows<Int64, Combine> : update_rows<uint64_t, Combine>;
}

RowsKernel kernel_for(DType dtype, Reduction reduction) {
  switch (reduction) {
    case Reduction::None:
      return visit_width(dtype.bytes(),
                         []<typename T>(T) -> RowsKernel { return update_rows<T, Replace>; });
    case Reduction::Add:
      return combining_kernel<std::plus<>, uint32_t, uint64_t>(dtype);
    case Reduction::Mul:
      return combining_kernel<std::multiplies<>, uint32_t, uint64_t>(dtype);
    case Reduction::Max:
      return combining_kernel<Larger, int32_t, int64_t>(dtype);
    case Reduction::Min:
      return combining_kernel<Smaller, int32_t, int64_t>(dtype);
    case Reduction::Mean:
      break;
  }
  if (dtype == DType::Float64) return average_rows<double, long double>;
  return dtype == DType::Int64 ? average_rows<int64_t, __int128_t>
                               : average_rows<uint64_t, __int128_t>;
}

int64_t index_from_front(int64_t index, int64_t extent) {
  if (index < -extent || index >= extent) {
    fail("index ", index, " is out of range for an axis of extent ", extent);
  }
  return index < 0 ? index + extent : index;
}

// Has `locate` turn `indices`, as `int64`, into `count` offsets.
Value find_offsets(const Value& indices, int64_t count,
                   std::function<void(const HostCall&)> locate) {
  // Read as signed, the largest uint64 indices would count from the end.
  const Value bounded = indices.dtype() == DType::UInt64 ? at_most(indices, INT64_MAX) : indices;
  return host_kernel(indices.trace(), "offsets", {cast(bounded, DType::Int64)},
                     {{DType::Int64, {count}}}, std::move(locate))[0];
}

Value scatter_rows(const Value& x, const Value& offsets, const Value& updates,
                   Reduction reduction) {
  require_same_dtype("input", x, "updates", updates);
  if (reduction == Reduction::Mean && x.dtype() == DType::Bool) fail("bools have no mean");
  if (updates.size() == 0) return x;
  if (x.size() == 0) fail("every index is out of range for ", to_string(x));

  const TensorType type{working_type(x.dtype(), reduction), x.shape()};
  const auto run = [kernel = kernel_for(type.dtype, reduction), size = type.size(),
                    bytes = type.bytes(), count = static_cast<size_t>(offsets.size()),
                    length = updates.size() / offsets.size()](const HostCall& call) {
    copy_bytes(call.operand(0), bytes, call.result(0), call.threads);
    kernel({{call.operand<int64_t>(1), count}, length, call.operand(2)}, call.result(0), size);
  };
  const auto working = [&](const Value& operand) {
    return operand.dtype() == type.dtype ? operand : cast(operand, type.dtype);
  };
  const Values operands{working(x), offsets, working(updates)};
  return cast_back(host_kernel(x.trace(), "scatter", operands, {type}, run)[0], x);
}

Reduction reduction_of(const OpCall& call) {
  return static_cast<Reduction>(
      choice(call, "reduction", {"none", "add", "mul", "max", "min", "mean"}));
}

}  // namespace

Value scatter_elements(const Value& x, const Value& indices, const Value& updates, int axis,
                       Reduction reduction) {
  require_integer("indices", indices);
  require_rank("indices", indices, x.rank());
  if (updates.shape() != indices.shape()) {
    fail("indices is ", to_string(indices), " but updates is ", to_string(updates),
         "; they must have one shape");
  }
  for (int other = 0; other < x.rank(); ++other) {
    if (other == axis || indices.dim(other) <= x.dim(other)) continue;
    fail("indices is ", to_string(indices), ", which reaches past axis ", other, " of ",
         to_string(x));
  }

  // Where each update would go if its index were 0.
  Strided starts{indices.shape(), Strided::dense(x.shape()).strides};
  const int64_t stride = std::exchange(starts.strides[axis], 0);
  const auto locate = [rows = starts.axes(0, x.rank() - 1), length = starts.shape.back(),
                       step = starts.strides.back(), extent = x.dim(axis),
                       stride](const HostCall& call) {
    const int64_t* index = call.operand<int64_t>(0);
    int64_t* offset = call.result<int64_t>(0);
    for_each_position(rows, [&index, &offset, length, step, extent, stride](int64_t start) {
      for (int64_t column = 0; column < length; ++column) {
        *offset++ = start + column * step + index_from_front(*index++, extent) * stride;
      }
    });
  };
  return scatter_rows(x, find_offsets(indices, indices.size(), locate), updates, reduction);
}

Value scatter_nd(const Value& x, const Value& indices, const Value& updates, Reduction reduction) {
  require_integer("indices", indices);
  require_min_rank("indices", indices, 1);
  const int64_t depth = indices.dim(-1);
  if (depth > x.rank()) {
    fail("indices is ", to_string(indices), ", which cannot index ", to_string(x));
  }
  Shape expected(indices.shape().begin(), indices.shape().end() - 1);
  const int64_t count = element_count(expected);
  expected.insert(expected.end(), x.shape().begin() + depth, x.shape().end());
  if (updates.shape() != expected) {
    fail("updates is ", to_string(updates), " but must have the shape ", to_string(expected),
         ", since input is ", to_string(x), " and indices is ", to_string(indices));
  }

  const auto locate = [dense = Strided::dense(x.shape()), count, depth](const HostCall& call) {
    const int64_t* index = call.operand<int64_t>(0);
    for (int64_t& result : std::span(call.result<int64_t>(0), count)) {
      int64_t offset = 0;
      for (int64_t axis = 0; axis < depth; ++axis) {
        offset += index_from_front(*index++, dense.shape[axis]) * dense.strides[axis];
      }
      result = offset;
    }
  };
  return scatter_rows(x, find_offsets(indices, count, locate), updates, reduction);
}

OpList scatter_ops() {
  return {
      {"scatter_elements", "x indices updates #axis?", "axis=0 reduction=none",
       "A copy of `x` with each update put where `gather_elements` would read it. `reduction` is "
       "`none` (the last update wins), `add`, `mul`, `max`, `min` or `mean`, and takes in the old "
       "value too.",
       [](const OpCall& call) {
         const int axis = normalize_axis(integer_argument(call, 3, "axis"), call[0].rank());
         return scatter_elements(call[0], call[1], call[2], axis, reduction_of(call));
       }},
      {"scatter_nd", "x indices updates", "reduction=none",
       "A copy of `x` with each slice of `updates` put where `gather_nd` would read it. "
       "`reduction` is as for `scatter_elements`.",
       [](const OpCall& call) {
         return scatter_nd(call[0], call[1], call[2], reduction_of(call));
       }},
  };
}

}  // namespace ingot
