#include "tests/backend/random_graph.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "backend/tensor.h"
#include "ingot/testing.h"

namespace ingot::testing {
namespace {

// A tensor of whole numbers. Floats lie within `bound`; integers may wrap.
struct Item {
  Var var;
  double bound;

  Shape shape() const { return var->shape(); }
  int rank() const { return static_cast<int>(var->shape().size()); }
  DType dtype() const { return var->dtype(); }
};

class Generator {
 public:
  explicit Generator(const Recipe& recipe)
      : recipe_(recipe), random_(recipe.seed), most_(recipe.most_elements) {}

  RandomGraph run() && {
    std::vector<RandomOutput>& outputs = graph_.outputs;
    items_.push_back(operand(shape(between(0, 4)), dtype()));
    if (items_[0].dtype().is_float() && one_in(4))
      items_[0].var = with_special_values(items_[0].var);
    const size_t steps = std::min<size_t>(between(1, 12), recipe_.most_steps);
    for (size_t step = 0; step < steps; ++step) {
      Item result = apply(pick());
      if (recipe_.cuts.contains(step)) result.var = as_input(recipe_.cuts.at(step));
      graph_.steps.push_back(result.var);
      if (element_count(result.shape()) > 4 * most_) continue;
      if (result.bound <= exact_limit(result.dtype())) {
        items_.push_back(result);
      } else {
        outputs.push_back({result.var, result.dtype().is_half() ? 2e-2 : 1e-5});
      }
    }
    outputs.push_back({items_.back().var, 0});
    while (one_in(3)) outputs.push_back({pick().var, 0});
    if (recipe_.only_output) outputs = {outputs.at(*recipe_.only_output)};
    return std::move(graph_);
  }

 private:
  static constexpr double kInexact = 1e30;

  static double exact_limit(DType dtype) {
    return !dtype.is_float() ? 2 * kInexact : dtype.is_half() ? 256 : 1 << 24;
  }

  // The engine's numbers, unlike a distribution's, are the same in every standard library.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }
  bool one_in(int count) { return between(1, count) == 1; }
  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  int axis_of(const Item& x) { return static_cast<int>(between(0, x.rank() - 1)); }
  Item pick() { return one_in(3) ? items_[between(0, std::ssize(items_) - 1)] : items_.back(); }
  DType dtype() {
    return one_in(2) ? DType::Float32 : static_cast<DType::Kind>(between(1, DType::kCount - 1));
  }

  Shape shape(int64_t rank) {
    Shape extents;
    for (int64_t room = most_; std::ssize(extents) < rank;) {
      const int64_t extent = one_in(3) ? one_of({1, 8, 16, 24, 63, 64, 65, 128, 130})
                                       : between(1, one_in(3) ? room : 12);
      extents.insert(extents.begin() + between(0, std::ssize(extents)), std::min(extent, room));
      room = std::max<int64_t>(room / extent, 1);
    }
    if (rank > 0 && one_in(60)) extents[0] = 0;
    return extents;
  }

  static Var as_input(const Var& value) {
    Var input = make_input(value->shape(), value->dtype());
    input->input(value);
    return input;
  }
  Var filled(const Shape& extents, DType type, int64_t low, int64_t high) {
    std::vector<int64_t> values(element_count(extents));
    for (int64_t& value : values) value = between(low, high);
    return make_constant(Tensor::of(extents, values).cast(type).data(), extents, type);
  }
  Item operand(const Shape& extents, DType type) {
    const Var value = filled(extents, type, -3, 3);
    return {one_in(2) ? value : graph_.inputs.emplace_back(as_input(value)), 3};
  }

  Var with_special_values(const Var& x) {
    std::vector<double> numbers = values(x);
    for (int64_t count = between(1, 4); count > 0 && !numbers.empty(); --count)
      numbers[between(0, std::ssize(numbers) - 1)] = one_of({NAN, INFINITY, -INFINITY, -0.0F});
    return tensor(x->dtype(), x->shape(), to_scalars(numbers));
  }

  // Products of such operands run as products of bytes.
  Item widened_bytes(const Item& x) {
    return cast(cast(x, one_in(2) ? DType::Int8 : DType::UInt8), DType::Int32);
  }
  Var weights_for(const Item& x, const Shape& extents, bool are_bytes) {
    const Item weights = operand(extents, x.dtype());
    return (are_bytes ? widened_bytes(weights) : weights).var;
  }

  // Something that broadcasts against `x`, from the graph if it has such a thing.
  Item partner(const Item& x) {
    const Item other = pick();
    Shape extents = x.shape();
    const auto fits = [](int64_t a, int64_t b) { return a == b || a == 1; };
    if (other.dtype() == x.dtype() && other.rank() == x.rank() &&
        std::ranges::equal(other.shape(), extents, fits)) {
      return other;
    }
    for (int64_t& extent : extents)
      extent = one_in(3) ? 1 : extent == 1 && one_in(4) ? between(2, 9) : extent;
    return operand(one_in(6) ? Shape() : extents, x.dtype());
  }

  Item cast(const Item& x, DType type) {
    const Item source = x.dtype().is_float() || !type.is_float() ? x : small(x);
    return {call("cast", {source.var}, {{"dtype", type}}),
            type.is_float() ? source.bound : kInexact};
  }
  Item small(const Item& x) {
    if (x.dtype().is_float() && x.bound <= 6) return x;
    return {call("clip", {x.var}, {{"min", x.dtype().is_unsigned() ? 0 : -6}, {"max", 6}}), 6};
  }
  Item reshape(const Item& x, const Shape& extents) {
    return {call("reshape", {x.var}, {{"shape", extents}, {"allowzero", 1}}), x.bound};
  }

  Item apply(const Item& x) {
    switch (between(0, x.rank() == 0 ? 5 : 17)) {
      case 0:
        return cast(x, dtype());
      case 1:
        return unary(x);
      case 2:
      case 3:
      case 4:
        return binary(x);
      case 5:
        return select(x);
      case 6:
        return transpose(x);
      case 7:
        return regroup(x);
      case 8:
        return slice(x);
      case 9:
        return concat(x);
      case 10:
        return pad(x);
      case 11:
        return gather(x);
      case 12:
      case 13:
        return reduce(x);
      case 14:
        return one_in(5) ? matmul(widened_bytes(x), true) : matmul(small(x), false);
      default:
        return one_in(5) ? window(widened_bytes(x), true) : window(small(x), false);
    }
  }

  Item unary(const Item& x) {
    if (!x.dtype().is_float() || !one_in(3))
      return {call(one_of({"negative", "abs", "relu"}), {x.var}), x.bound};
    return {call(x.rank() > 0 ? one_of({"softmax", "layer_norm", "tanh"}) : "erf", {small(x).var}),
            kInexact};
  }

  Item binary(const Item& x) {
    const Item y = partner(x);
    const std::string_view op = one_of({"add", "subtract", "multiply", "minimum", "maximum",
                                        x.dtype().is_float() ? "add" : "divide"});
    const double bound = op == "multiply" ? x.bound * y.bound : x.bound + y.bound;
    return {one_in(2) ? call(op, {x.var, y.var}) : call(op, {y.var, x.var}),
            std::min(bound, kInexact)};
  }

  Item select(const Item& x) {
    const Item y = partner(x);
    const Var condition = call(one_of({"less", "equal", "greater_equal"}), {x.var, y.var});
    return {call("where", {condition, y.var, -x.var}), std::max(x.bound, y.bound)};
  }

  Item transpose(const Item& x) {
    Shape order;
    for (int axis = 0; axis < x.rank(); ++axis)
      order.insert(order.begin() + between(0, axis), axis);
    return {call("transpose", {x.var}, {{"perm", order}}), x.bound};
  }

  // Joins two axes, or splits one.
  Item regroup(const Item& x) {
    Shape extents = x.shape();
    const int axis = axis_of(x);
    if (axis > 0 && (x.rank() > 4 || one_in(2))) {
      extents[axis - 1] *= extents[axis];
      extents.erase(extents.begin() + axis);
    } else {
      const int64_t factor = std::gcd(extents[axis], between(2, 12));
      extents[axis] /= factor;
      extents.insert(extents.begin() + axis + between(0, 1), factor);
    }
    return reshape(x, extents);
  }

  Item slice(const Item& x) {
    const int axis = axis_of(x);
    const int64_t extent = x.shape()[axis];
    const int64_t step = one_of({1, 1, 2, 3, -1, -2});
    const int64_t low = between(0, extent / 2);
    const int64_t high = between(extent / 2, extent);
    return {call("slice", {x.var},
                 {{"starts", step > 0 ? low : high},
                  {"ends", step > 0 ? high + 1 : low - 1 - extent},
                  {"axes", axis},
                  {"steps", step}}),
            x.bound};
  }

  Item concat(const Item& x) {
    const int axis = axis_of(x);
    Shape extents = x.shape();
    extents[axis] = between(0, 9);
    const Item earlier = pick();
    const bool fits = earlier.dtype() == x.dtype() && earlier.shape() == x.shape();
    const Item other = fits ? earlier : operand(extents, x.dtype());
    const std::vector<Var> parts =
        one_in(2) ? std::vector{x.var, other.var} : std::vector{other.var, -x.var, x.var};
    return {call("concat", parts, {{"axis", axis}}), std::max(x.bound, other.bound)};
  }

  Item pad(const Item& x) {
    Shape pads(size_t{2} * x.rank());
    for (int64_t& amount : pads) amount = one_in(2) ? between(0, 2) : 0;
    const bool by_edge = element_count(x.shape()) > 0 && one_in(3);
    return {call("pad", {x.var}, {{"pads", pads}, {"mode", by_edge ? "edge" : "constant"}}),
            x.bound};
  }

  Item gather(const Item& x) {
    const int axis = axis_of(x);
    const int64_t extent = x.shape()[axis];
    if (extent == 0) return x;
    const bool by_element = one_in(3);
    const Shape extents =
        by_element ? x.shape() : Shape(between(0, x.rank() < 4 ? 2 : 1), between(1, 5));
    Var indices = filled(extents, one_in(2) ? DType::Int32 : DType::Int64, -extent, extent - 1);
    if (one_in(2)) indices = as_input(indices);
    return {call(by_element ? "gather_elements" : "gather", {x.var, indices}, {{"axis", axis}}),
            x.bound};
  }

  Item reduce(const Item& x) {
    Shape axes{axis_of(x)};
    if (element_count(x.shape()) == 0)
      return {call("reduce_sum", {x.var}, {{"axes", axes}}), x.bound};
    if (one_in(5))
      return {call(one_of({"argmax", "argmin"}), {x.var}, {{"axis", axes[0]}}), kInexact};
    double terms = static_cast<double>(x.shape()[axes[0]]);
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (axis == axes[0] || !one_in(3)) continue;
      axes.push_back(axis);
      terms *= static_cast<double>(x.shape()[axis]);
    }
    const std::string_view op = one_of({"reduce_sum", "reduce_max", "reduce_min"});
    const Item source = op == "reduce_sum" ? small(x) : x;
    const Item result{call(op, {source.var}, {{"axes", axes}, {"keepdims", !one_in(3)}}),
                      op == "reduce_sum" ? source.bound * terms : x.bound};
    if (result.rank() < x.rank() || result.bound + x.bound > exact_limit(x.dtype()) || one_in(2))
      return result;
    return {x.var - result.var, result.bound + x.bound};
  }

  Item matmul(const Item& x, bool of_bytes) {
    Shape extents = x.shape();
    const int64_t depth = extents.back();
    const int64_t columns = std::min(one_in(4) ? between(1, 150) : between(1, 40),
                                     most_ / std::max<int64_t>(depth, 1) + 1);
    if (x.rank() < 3 || one_in(2)) extents = {0, 0};
    extents.end()[-2] = depth;
    extents.back() = columns;
    const bool flipped = one_in(2);
    if (flipped) std::swap(extents.end()[-2], extents.back());
    const Var weights = weights_for(x, extents, of_bytes);
    return {call("matmul", {x.var, weights}, {{"transpose_b", flipped}}),
            std::min(3 * x.bound * static_cast<double>(depth), kInexact)};
  }

  // A convolution or a pool, in either layout.
  Item window(Item x, bool of_bytes) {
    if (x.rank() < 3 || x.rank() > 5 || element_count(x.shape()) == 0) {
      const int64_t side = std::min<int64_t>(most_ / 400 + 6, 40);
      x = operand(
          {between(1, 2), between(1, one_in(2) ? 40 : side), between(1, side), between(1, side)},
          x.dtype());
      if (of_bytes) x = widened_bytes(x);
    }
    const bool channels_last = one_in(3);
    const int64_t channels = channels_last ? x.shape().back() : x.shape()[1];
    const bool plain = one_in(2);
    const int64_t plain_size = one_of({1, 1, 3, 3, 3, 5, 7});
    Shape size;
    Shape strides;
    Shape dilations;
    Shape pads(size_t{2} * (x.rank() - 2));
    for (int axis = 0; axis < x.rank() - 2; ++axis) {
      size.push_back(plain && x.rank() < 5 ? plain_size : between(1, 3));
      strides.push_back(one_in(3) ? between(2, plain ? 2 : 3) : 1);
      dilations.push_back(!plain && one_in(3) ? 2 : 1);
      const int64_t reach = (size.back() - 1) * dilations.back() + 1;
      const bool must_pad = x.shape()[axis + (channels_last ? 1 : 2)] < reach;
      pads[axis] = must_pad ? reach / 2 : between(0, reach / 2);
      pads[axis + x.rank() - 2] = must_pad ? reach / 2 : between(0, reach / 2);
    }
    Attributes attributes{{"strides", strides},
                          {"dilations", dilations},
                          {"pads", pads},
                          {"kernel_shape", size},
                          {"layout", channels_last ? "NHWC" : "NCHW"}};
    if (one_in(4) && *std::ranges::max_element(dilations) == 1) {
      const bool averages = x.dtype().is_float() && one_in(3);
      return {call(averages ? "average_pool" : "max_pool", {x.var}, attributes),
              averages ? kInexact : x.bound};
    }

    const int64_t groups = one_in(3) || channels > 200 ? channels
                           : one_in(4)                 ? std::gcd(channels, between(2, 6))
                                                       : 1;
    const int64_t filters =
        groups * (groups == channels && groups > 1 && !one_in(6) ? 1 : between(1, 40 / groups + 1));
    const int64_t depth = element_count(size) * channels / groups;
    const bool may_transform = size == Shape{3, 3} && groups == 1 && channels * filters >= 256;
    size.insert(size.begin(), {filters, channels / groups});
    attributes.emplace_back("groups", groups);
    const Var weights = weights_for(x, size, of_bytes);
    const Var bias = one_in(3) ? Var() : operand({filters}, x.dtype()).var;
    return {call("conv", {x.var, weights, bias}, attributes),
            may_transform ? kInexact
                          : std::min(3 * x.bound * static_cast<double>(depth) + 3, kInexact)};
  }

  const Recipe& recipe_;
  std::mt19937_64 random_;
  int64_t most_;
  std::vector<Item> items_;
  RandomGraph graph_;
};

}  // namespace

std::vector<Var> RandomGraph::values() const {
  std::vector<Var> all;
  all.reserve(outputs.size());
  for (const RandomOutput& output : outputs) all.push_back(output.value);
  return all;
}

RandomGraph random_graph(const Recipe& recipe, const Options& options) {
  const Scope scope(options);
  return Generator(recipe).run();
}

}  // namespace ingot::testing
