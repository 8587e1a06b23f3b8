#include <algorithm>

#include "expr/ops/convolution.h"
#include "expr/ops/table.h"

// Along an axis of stride `s`, result `s q + r` is the sum over `t` of `x[q - t] w[s t + r]`. So
// each phase `r` is a plain convolution, and the phases that have equally many taps are the filters
// of one. Nothing is multiplied by an inserted zero.
namespace ingot {
namespace {

// The window of a transposed convolution, whose padding is cut from the result.
Sliding transposed_window(const OpCall& call, const Value& x) {
  const int axes = x.rank() - 2;
  Sliding sliding = read_window(call, window_size(call, call[1]));
  const Shape extra = per_axis(call, "output_padding", axes, 0);
  Shape wanted = call.integers("output_shape", Shape{});
  // Some exporters list the batch and the channels too.
  if (wanted.size() == x.shape().size()) wanted.erase(wanted.begin(), wanted.begin() + 2);
  if (!wanted.empty()) require_length("output_shape", wanted.size(), axes);

  for (int axis = 0; axis < axes; ++axis) {
    const int64_t stride = sliding.window.stride[axis];
    const int64_t spread = checked_multiply(x.dim(2 + axis), stride);
    const int64_t whole = spread - stride + sliding.reach(axis) + extra[axis];
    int64_t extent = whole - sliding.window.pad_before[axis] - sliding.pad_after[axis];
    if (!wanted.empty() || sliding.is_same()) extent = wanted.empty() ? spread : wanted[axis];
    if (extent < 0) fail("the result would have the extent ", extent, " on spatial axis ", axis);
    if (!wanted.empty() || sliding.is_same()) sliding.spread_padding(axis, whole - extent);
    sliding.spatial.push_back(extent);
  }
  return sliding;
}

// Follows each element along `axis` with `stride - 1` zeros.
Value spread_out(const Value& x, int axis, int64_t stride) {
  Shape after(x.rank() + 1);
  after[axis + 1] = stride - 1;
  Shape merged = x.shape();
  merged[axis] = checked_multiply(merged[axis], stride);
  return reshape(pad(insert_axis(x, axis + 1), Shape(after.size()), after, scalar_like(x, 0)),
                 merged);
}

class Phases {
 public:
  Phases(const Value& x, const Value& weight, Sliding sliding, int64_t groups)
      : x_(x), weight_(weight), sliding_(std::move(sliding)), groups_(groups), axes_(x.rank() - 2) {
    Window& window = sliding_.window;
    for (int axis = 0; axis < axes_; ++axis) {
      // A dilated window does not divide into phases, so it runs over a spread input.
      if (window.dilation[axis] > 1 && window.stride[axis] > 1)
        x_ = spread_out(x_, 2 + axis, std::exchange(window.stride[axis], 1));
      const int64_t stride = window.stride[axis];
      const int64_t cut = window.pad_before[axis];
      first_.push_back(cut >= 0 ? cut / stride : -ceil_div(-cut, stride));
      skipped_.push_back(cut - first_.back() * stride);
      places_.push_back(ceil_div(skipped_.back() + sliding_.spatial[axis], stride));
    }
    constexpr int64_t kMostConvolutions = 16;
    is_depthwise_ =
        groups > 1 && weight.dim(0) == groups && element_count(window.stride) <= kMostConvolutions;
  }

  Value result() const {
    // From [N, groups, phases…, filters, places…] to [N, groups, filters, (place, phase)…].
    std::vector<int> order{0, 1, 2 + axes_};
    Shape shape{x_.dim(0), checked_multiply(groups_, weight_.dim(1))};
    for (int axis = 0; axis < axes_; ++axis) {
      order.insert(order.end(), {3 + axes_ + axis, 2 + axis});
      shape.push_back(places_[axis] * sliding_.window.stride[axis]);
    }
    Value y = reshape(permute(join({}), order), shape);
    for (int axis = 0; axis < axes_; ++axis)
      y = slice(y, 2 + axis, skipped_[axis], sliding_.spatial[axis]);
    return y;
  }

 private:
  struct Run {
    int64_t first_phase;
    int64_t phases;
    int64_t taps;
  };

  // The phases of the axes that `chosen` does not cover yet, side by side.
  Value join(const std::vector<Run>& chosen) const {
    const auto axis = static_cast<int>(chosen.size());
    if (axis == axes_) return convolve_phases(chosen);
    const int64_t size = sliding_.window.size[axis];
    const int64_t stride = sliding_.window.stride[axis];
    Values parts;
    for (const Run run : {Run{0, size % stride, size / stride + 1},
                          Run{size % stride, stride - size % stride, size / stride}}) {
      const int64_t together = is_depthwise_ ? 1 : run.phases;
      for (int64_t done = 0; done < run.phases; done += together) {
        std::vector<Run> next = chosen;
        next.push_back({run.first_phase + done, together, run.taps});
        parts.push_back(join(next));
      }
    }
    return concat(parts, 2 + axis);
  }

  Value convolve_phases(const std::vector<Run>& runs) const {
    const Shape steps = Strided::dense(weight_.shape()).strides;
    const int64_t depth = weight_.dim(0) / groups_;
    // The weight, as [groups, phases…, filters, channels, reversed taps…].
    Strided filters{{groups_}, {depth * steps[0]}};
    const auto add_axis = [&](int64_t extent, int64_t step) {
      filters.shape.push_back(extent);
      filters.strides.push_back(step);
    };
    for (int axis = 0; axis < axes_; ++axis) add_axis(runs[axis].phases, steps[2 + axis]);
    add_axis(weight_.dim(1), steps[1]);
    Shape shape = filters.shape;
    Shape weight_shape{element_count(shape), depth};
    shape.insert(shape.begin(), x_.dim(0));
    shape.insert(shape.end(), places_.begin(), places_.end());
    if (std::ranges::count(runs, 0, &Run::taps) > 0)
      return filled(x_.trace(), 0, x_.dtype(), shape);

    add_axis(depth, steps[0]);
    Value x = x_;
    Sliding plain = sliding_;
    plain.spatial = places_;
    for (int axis = 0; axis < axes_; ++axis) {
      const Run& run = runs[axis];
      const int64_t stride = std::exchange(plain.window.stride[axis], 1);
      add_axis(run.taps, -stride * steps[2 + axis]);
      filters.offset += (run.first_phase + (run.taps - 1) * stride) * steps[2 + axis];
      weight_shape.push_back(plain.window.size[axis] = run.taps);
      const int64_t padding = plain.reach(axis) - 1 - first_[axis];
      const int64_t cropped = std::clamp<int64_t>(-padding, 0, x.dim(2 + axis));
      x = slice(x, 2 + axis, cropped, x.dim(2 + axis) - cropped);
      plain.window.pad_before[axis] = std::max<int64_t>(padding, 0);
    }
    return reshape(convolve(x, reshape(view(weight_, filters), weight_shape), plain, groups_),
                   shape);
  }

  Value x_;
  Value weight_;
  Sliding sliding_;
  int64_t groups_;
  int axes_;
  // Then each phase has a convolution to itself, since sharing one would repeat the input.
  bool is_depthwise_;
  // For each axis: the first `q` that the result needs, how many it needs, and how many phases of
  // the first are cut off.
  Shape first_;
  Shape places_;
  Shape skipped_;
};

Value conv_transpose(const OpCall& call) {
  check_convolution(call);
  const Layout layout(call);
  const Value x = layout.channels_first(call[0]);
  const int64_t groups = count_attribute(call, "groups");
  if (x.dim(1) != call[1].dim(0) || x.dim(1) % groups != 0)
    fail_on_channels(call, x.dim(1), groups);
  return layout.restore(
      add_bias(call, Phases(x, call[1], transposed_window(call, x), groups).result()));
}

}  // namespace

OpList conv_transpose_ops() {
  return {
      {"conv_transpose", "x weight bias?",
       window_attributes("groups=1 kernel_shape? output_padding=0 output_shape?"),
       "The transposed convolution, by a weight of `[C, O / groups, window…]`.", conv_transpose},
  };
}

}  // namespace ingot
