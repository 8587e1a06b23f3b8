#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "expr/ops/formulas.h"
#include "expr/ops/host/ranking.h"
#include "expr/ops/host/work.h"
#include "expr/ops/table.h"

// Ops that keep some of a tensor's elements, so that the size of the result depends on the data.
namespace ingot {
namespace {

using Indices = std::vector<int64_t>;

// The elements of a tensor that are not zero.
class Mask {
 public:
  explicit Mask(const Tensor& x) : flags_(x.cast(DType::Bool)), end_(x.type.size()) {
    const uint8_t* flags = flags_.data<uint8_t>();
    while (end_ > 0 && flags[end_ - 1] == 0) --end_;
    count_ = std::accumulate(flags, flags + end_, int64_t{0});
  }

  int64_t count() const { return count_; }
  /// One past the last.
  int64_t end() const { return end_; }

  /// Lists those among `length` elements from `start`, counting from there, and gives their number.
  /// To avoid a branch it writes one ahead, but never past the mask's last.
  int64_t list(int64_t start, int64_t length, int64_t* indices) const {
    const uint8_t* flags = flags_.data<uint8_t>() + start;
    length = std::min(length, end_ - start);
    int64_t found = 0;
    for (int64_t index = 0; index < length; ++index) {
      indices[found] = index;
      found += flags[index];
    }
    return found;
  }

 private:
  Tensor flags_;
  int64_t end_;
  int64_t count_;
};

// A tensor as a list of its slices along an axis, or of its elements if the call names no axis.
struct Slices {
  Tensor tensor;
  int axis = 0;

  int64_t count() const { return tensor.type.shape[axis]; }
};

Slices read_slices(const OpCall& call) {
  Slices slices{read(call[0])};
  if (call.has("axis")) {
    slices.axis = normalize_axis(call.integer("axis"), call[0].rank());
  } else {
    slices.tensor.type.shape = {call[0].size()};
  }
  return slices;
}

Tensor pick(const Slices& slices, const Indices& indices) {
  TensorType type = slices.tensor.type;
  const AroundAxis shape(type.shape, slices.axis);
  const int64_t bytes = shape.inner * type.dtype.bytes();
  type.shape[slices.axis] = std::ssize(indices);
  Tensor result = Tensor::allocate(type);
  if (type.size() == 0) return result;

  const auto copy = [&](auto slice_bytes) {
    std::byte* to = result.data();
    for (int64_t outer = 0; outer < shape.outer; ++outer) {
      const std::byte* from = slices.tensor.data() + outer * shape.extent * bytes;
      for (const int64_t index : indices) {
        std::memcpy(to, from + index * slice_bytes, slice_bytes);
        to += slice_bytes;
      }
    }
  };
  // With a constant size, memcpy is one move.
  if (bytes <= 8 && std::has_single_bit(static_cast<uint64_t>(bytes))) {
    visit_width(bytes, [&]<typename T>(T) { copy(std::integral_constant<int64_t, sizeof(T)>()); });
  } else {
    copy(bytes);
  }
  return result;
}

Value nonzero_op(const OpCall& call) {
  const Value x = call[0];
  const Mask mask(read(x));
  const Tensor result = Tensor::allocate({DType::Int64, {x.rank(), mask.count()}});
  const int last = x.rank() - 1;
  Shape row(x.rank());
  int64_t* column = result.data<int64_t>();
  for (int64_t start = 0; last >= 0 && start < mask.end(); start += x.dim(last)) {
    const int64_t found = mask.list(start, x.dim(last), column + last * mask.count());
    for (int axis = 0; axis < last; ++axis) {
      std::fill_n(column + axis * mask.count(), found, row[axis]);
    }
    column += found;
    for (int axis = last - 1; axis >= 0 && ++row[axis] == x.dim(axis); --axis) row[axis] = 0;
  }
  return constant(call.trace(), result);
}

Value compress(const OpCall& call) {
  const Value condition = call[1];
  require_rank("condition", condition, 1);
  const Slices slices = read_slices(call);
  const Mask mask(read(as_condition("condition", condition)));
  if (mask.end() > slices.count()) {
    fail("condition holds at index ", mask.end() - 1, ", but ", to_string(call[0]), " has only ",
         slices.count(), " to choose from");
  }
  Indices kept(mask.count());
  mask.list(0, mask.end(), kept.data());
  return constant(call.trace(), pick(slices, kept));
}

// Slices are ordered by their elements, in row-major order.
class SliceKeys {
 public:
  explicit SliceKeys(const Slices& slices)
      : keys_(order_keys(slices.tensor)), shape_(slices.tensor.type.shape, slices.axis) {}

  std::strong_ordering compare(int64_t a, int64_t b) const {
    for (size_t start = 0; start < keys_.size(); start += shape_.extent * shape_.inner) {
      const uint64_t* left = &keys_[start + a * shape_.inner];
      const uint64_t* right = &keys_[start + b * shape_.inner];
      for (int64_t inner = 0; inner < shape_.inner; ++inner) {
        if (left[inner] != right[inner]) return left[inner] <=> right[inner];
      }
    }
    return std::strong_ordering::equal;
  }

  Indices stable_order() const {
    Indices order(shape_.extent);
    if (shape_.outer * shape_.inner == 1) {
      rank_row({DType::UInt64, keys_.data(), shape_.extent}, false, order);
    } else {
      std::iota(order.begin(), order.end(), 0);
      std::ranges::sort(order, [&](int64_t a, int64_t b) {
        const std::strong_ordering ordering = compare(a, b);
        return ordering == 0 ? a < b : ordering < 0;
      });
    }
    return order;
  }

 private:
  std::vector<uint64_t> keys_;
  AroundAxis shape_;
};

Values unique(const OpCall& call) {
  const Slices slices = read_slices(call);
  const SliceKeys keys(slices);
  Indices firsts;
  Indices inverse(slices.count());
  for (const int64_t index : keys.stable_order()) {
    if (firsts.empty() || keys.compare(firsts.back(), index) != 0) firsts.push_back(index);
    inverse[index] = std::ssize(firsts) - 1;
  }
  if (!call.flag("sorted")) {
    // The groups are numbered again, as they are met.
    Indices renumbered(firsts.size(), -1);
    firsts.clear();
    for (int64_t index = 0; index < slices.count(); ++index) {
      int64_t& number = renumbered[inverse[index]];
      if (number < 0) {
        number = std::ssize(firsts);
        firsts.push_back(index);
      }
      inverse[index] = number;
    }
  }
  Indices counts(firsts.size());
  for (const int64_t group : inverse) ++counts[group];

  Values results{constant(call.trace(), pick(slices, firsts))};
  for (const Indices* list : {&firsts, &inverse, &counts}) {
    results.push_back(constant(call.trace(), Tensor::of({std::ssize(*list)}, *list)));
  }
  return results;
}

Value set_difference(const OpCall& call) {
  require_same_dtype("x", call[0], "y", call[1]);
  const Slices elements = read_slices(call);
  const std::vector<uint64_t> keys = order_keys(elements.tensor);
  const std::vector<uint64_t> unwanted_keys = order_keys(read(call[1]));
  const absl::flat_hash_set<uint64_t> unwanted(unwanted_keys.begin(), unwanted_keys.end());
  Indices kept;
  for (int64_t index = 0; index < elements.count(); ++index) {
    if (!unwanted.contains(keys[index])) kept.push_back(index);
  }
  return constant(call.trace(), pick(elements, kept));
}

}  // namespace

OpList selection_ops() {
  return {
      eager({"nonzero", "x", "",
             "The coordinates of the elements that are not zero, in row-major order, as `int64` "
             "of shape `[rank, count]`.",
             nonzero_op}),
      eager({"compress", "x condition", "axis?",
             "The slices along `axis`, or else the elements, for which the vector `condition` "
             "holds. Those past its end are dropped.",
             compress}),
      eager({"unique", "x", "axis? sorted=1",
             "The distinct slices along `axis`, or else elements, in ascending order or as they "
             "first appear; where each first appears; which of them each slice is; and their "
             "counts. All NaNs count as one value.",
             unique, [](const OpCall&) { return 4; }}),
      eager({"set_difference", "x y", "",
             "The elements of `x` that are not in `y`, in their order and with their repeats.",
             set_difference}),
  };
}

}  // namespace ingot
