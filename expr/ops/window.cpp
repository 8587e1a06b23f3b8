#include "expr/ops/window.h"

#include <algorithm>

namespace ingot {

std::string window_attributes(std::string_view others) {
  return text("strides=1 dilations=1 pads=0 auto_pad=NOTSET layout=NCHW ", others);
}

void Sliding::spread_padding(int axis, int64_t total) {
  total = std::max<int64_t>(total, 0);
  window.pad_before[axis] = auto_pad == AutoPad::kSameUpper ? total / 2 : total - total / 2;
  pad_after[axis] = total - window.pad_before[axis];
}

int spatial_rank(const Value& x) {
  if (x.rank() < 3 || x.rank() > 5) {
    fail("input is ", to_string(x), " but needs a batch, channels and one to three spatial axes");
  }
  return x.rank() - 2;
}

Shape per_axis(const OpCall& call, std::string_view name, int axes, int64_t lowest,
               std::optional<Shape> fallback) {
  Shape numbers = call.integers(name, std::move(fallback));
  if (numbers.size() == 1) numbers = Shape(axes, numbers[0]);
  require_length(name, numbers.size(), axes);
  for (const int64_t number : numbers) {
    // The upper limit keeps all arithmetic on windows within 64 bits.
    if (number < lowest || number > INT32_MAX) {
      fail(name, " holds ", number, " but each must be from ", lowest, " to ", INT32_MAX);
    }
  }
  return numbers;
}

Sliding read_window(const OpCall& call, const Shape& size) {
  const int axes = static_cast<int>(size.size());
  const auto auto_pad = static_cast<AutoPad>(
      choice(call, "auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}));
  const bool both_ends_alike = call.has("pads") && call.integers("pads").size() == size.size();
  Shape pads = per_axis(call, "pads", both_ends_alike ? axes : 2 * axes, 0);
  // Some exporters write both. The mode wins, as it does in ONNX Runtime.
  if (auto_pad != AutoPad::kNotSet) std::fill(pads.begin(), pads.end(), 0);
  return {.window = {.size = size,
                     .stride = per_axis(call, "strides", axes, 1),
                     .dilation = per_axis(call, "dilations", axes, 1),
                     .pad_before = Shape(pads.begin(), pads.begin() + axes)},
          .pad_after = Shape(pads.end() - axes, pads.end()),
          .auto_pad = auto_pad};
}

Sliding slide(const OpCall& call, const Value& x, const Shape& size) {
  Sliding sliding = read_window(call, size);
  const bool ceil_mode = call.flag("ceil_mode");
  for (int axis = 0; axis < x.rank() - 2; ++axis) {
    const int64_t extent = x.dim(2 + axis);
    const int64_t stride = sliding.window.stride[axis];
    const int64_t reach = sliding.reach(axis);
    if (sliding.is_same()) {
      sliding.spatial.push_back(ceil_div(extent, stride));
      sliding.spread_padding(axis, (sliding.spatial[axis] - 1) * stride + reach - extent);
      continue;
    }
    const int64_t input_end = sliding.window.pad_before[axis] + extent;
    const int64_t padded = input_end + sliding.pad_after[axis];
    const int64_t room = padded - reach + (ceil_mode ? stride - 1 : 0);
    if (room < 0 && extent > 0) {
      fail("the window covers ", reach, " along spatial axis ", axis, ", but the input ",
           to_string(call[0]), " has only ", padded, " there, with its padding");
    }
    int64_t count = room < 0 ? 0 : room / stride + 1;
    if (ceil_mode && count > 0 && (count - 1) * stride >= input_end) --count;
    sliding.spatial.push_back(count);
  }
  return sliding;
}

Value line_to_picture(const Value& x) { return x.rank() == 3 ? insert_axis(x, 2) : x; }

Sliding line_to_picture(Sliding sliding) {
  if (sliding.spatial.size() != 1) return sliding;
  Window& window = sliding.window;
  for (Shape* list : {&window.size, &window.stride, &window.dilation, &sliding.spatial}) {
    list->insert(list->begin(), 1);
  }
  for (Shape* list : {&window.pad_before, &sliding.pad_after}) list->insert(list->begin(), 0);
  return sliding;
}

Value picture_to_line(const Value& y, const Value& input) {
  return input.rank() == 3 ? drop_axes(y, {2}) : y;
}

}  // namespace ingot
