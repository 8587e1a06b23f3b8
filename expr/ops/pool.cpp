#include "expr/ops/pool.h"

#include <absl/functional/function_ref.h>

#include <algorithm>

#include "expr/ops/table.h"

namespace ingot {
namespace {

Value max_pool(const Value& x, const Sliding& sliding, const OpCall&) {
  return pool(Fn::Max, x, sliding.window, sliding.spatial);
}

// For each window along `axis`, how many of its taps lie from `low` to short of `high`.
Shape count_taps(const Sliding& sliding, int axis, int64_t low, int64_t high) {
  const Window& window = sliding.window;
  Shape counts;
  for (int64_t index = 0; index < sliding.spatial[axis]; ++index) {
    const int64_t start = index * window.stride[axis] - window.pad_before[axis];
    const auto taps_before = [&](int64_t position) {
      const int64_t distance = std::max<int64_t>(position - start, 0);
      return std::min(ceil_div(distance, window.dilation[axis]), window.size[axis]);
    };
    counts.push_back(taps_before(high) - taps_before(low));
  }
  return counts;
}

Value average_pool(const Value& input, const Sliding& sliding, const OpCall& call) {
  require_float("input", call[0]);
  // The sum of a window may exceed a 16-bit float even though its mean does not.
  const Value x = widen(input);
  const Value sums = pool(Fn::Add, x, sliding.window, sliding.spatial);
  return cast_back(sums / window_counts(x, sliding, call, x.dtype()), input);
}

// `add_up` sums the terms that belong together.
Value p_norm(const OpCall& call, const Value& x, absl::FunctionRef<Value(const Value&)> add_up) {
  require_float("input", call[0]);
  const double p = call.real("p");
  if (!(p > 0)) fail("p is ", p, " but must be positive");
  const Value total = add_up(power(abs(x), scalar_like(x, p)));
  return p == 2 ? sqrt(total) : power(total, scalar_like(x, 1 / p));
}

Value lp_pool(const Value& x, const Sliding& sliding, const OpCall& call) {
  const auto add_up = [&](const Value& terms) {
    return pool(Fn::Add, terms, sliding.window, sliding.spatial);
  };
  return cast_back(p_norm(call, widen(x), add_up), x);
}

Value global_max_pool(const OpCall& call) {
  return cast(reduce(Fn::Max, widen(call[0]), spatial_axes(call)), call[0].dtype());
}

Value global_average_pool(const OpCall& call) {
  return cast(mean(float_operand(call[0]), spatial_axes(call)), call[0].dtype());
}

Value global_lp_pool(const OpCall& call) {
  const auto add_up = [&](const Value& terms) { return sum(terms, spatial_axes(call)); };
  return cast(p_norm(call, widen(call[0]), add_up), call[0].dtype());
}

}  // namespace

Op pooling(const char* name, const char* inputs, std::string_view attributes, const char* summary,
           Value (*formula)(const Value& x, const Sliding& sliding, const OpCall& call)) {
  return {name, inputs, window_attributes(text("kernel_shape ceil_mode=0 ", attributes)), summary,
          [formula](const OpCall& call) {
            const Shape size = per_axis(call, "kernel_shape", spatial_rank(call[0]), 1);
            const Layout layout(call);
            const Value x = layout.channels_first(call[0]);
            const Value y =
                formula(line_to_picture(x), line_to_picture(slide(call, x, size)), call);
            return layout.restore(picture_to_line(y, x));
          }};
}

// A window's count is the product of its counts along each axis. What `ceil_mode` adds beyond the
// padding never counts.
Value window_counts(const Value& x, const Sliding& sliding, const OpCall& call, DType dtype) {
  const bool count_padding = call.flag("count_include_pad");
  Value divisor;
  for (int axis = 0; axis < x.rank() - 2; ++axis) {
    const int64_t low = count_padding ? -sliding.window.pad_before[axis] : 0;
    const int64_t high = x.dim(2 + axis) + (count_padding ? sliding.pad_after[axis] : 0);
    Shape counts = count_taps(sliding, axis, low, high);
    if (std::adjacent_find(counts.begin(), counts.end(), std::not_equal_to()) == counts.end()) {
      counts.resize(1, 1);
    }
    const Tensor table = Tensor::of<int64_t>({std::ssize(counts)}, counts).cast(dtype);
    const Value factor = along_axis(constant(x.trace(), table), 2 + axis, x.rank());
    divisor = divisor ? divisor * factor : factor;
  }
  return divisor;
}

std::vector<int> spatial_axes(const OpCall& call) {
  require_min_rank("input", call[0], 2);
  const int first = Layout(call).is_nhwc() ? 1 : 2;
  return axis_range(first, first + call[0].rank() - 2);
}

OpList pool_ops() {
  return {
      pooling("max_pool", "x", "", "The maximum of each window. Padding is skipped.", max_pool),
      pooling("average_pool", "x", "count_include_pad=0", "The mean of each window.", average_pool),
      pooling("lp_pool", "x", "p=2", "The `p`-norm of each window.", lp_pool),
      {"global_max_pool", "x", "layout=NCHW",
       "The maximum over the spatial axes, which are kept with extent 1.", global_max_pool},
      {"global_average_pool", "x", "layout=NCHW",
       "The mean over the spatial axes, which are kept with extent 1.", global_average_pool},
      {"global_lp_pool", "x", "p=2 layout=NCHW",
       "The `p`-norm over the spatial axes, which are kept with extent 1.", global_lp_pool},
  };
}

}  // namespace ingot
