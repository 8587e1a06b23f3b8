#include "expr/express/arguments.h"

namespace ingot {
inline namespace express {
namespace {

// The numbers of MNN's `BinaryOpOperation` that a scatter takes.
enum ScatterReduction { kReplace = -1, kAdd = 0, kSubtract = 1, kMultiply = 2, kMin = 8, kMax = 9 };

const char* reduction_name(std::string_view op, int reduction) {
  switch (reduction) {
    case kReplace:
      return "none";
    case kAdd:
    case kSubtract:
      return "add";
    case kMultiply:
      return "mul";
    case kMin:
      return "min";
    case kMax:
      return "max";
    default:
      fail(op, ": the reduction is ", reduction,
           " but must be -1 (replace), 0 (add), 1 (subtract), 2 (multiply), 8 (min) or 9 (max)");
  }
}

// The updates are input 2.
Var scatter(std::string_view op, std::vector<Var> inputs, int reduction) {
  if (reduction == kSubtract) inputs[2] = -inputs[2];
  return call(op, inputs, {{"reduction", reduction_name(op, reduction)}}, inputs[2]->order());
}

}  // namespace

Var _Gather(const Var& x, const Var& indices) { return _GatherV2(x, indices); }
Var _GatherV2(const Var& x, const Var& indices, const Var& axis) {
  return call("gather", {x, indices, axis}, {}, x->order());
}
Var _GatherElements(const Var& x, const Var& indices, const Var& axis) {
  return call("gather_elements", {x, indices, axis});
}
Var _GatherND(const Var& x, const Var& indices) {
  return call("gather_nd", {x, indices}, {}, x->order());
}

Var _ScatterNd(const Var& indices, const Var& updates, const Var& shape, int reduction) {
  return _ScatterNd(indices, updates, shape, scalar_like(updates, 0), reduction);
}
Var _ScatterNd(const Var& indices, const Var& updates, const Var& shape, const Var& x,
               int reduction) {
  return scatter("scatter_nd", {_BroadcastTo(x, shape), indices, updates}, reduction);
}
Var _ScatterElements(const Var& x, const Var& indices, const Var& updates, int reduction) {
  return _ScatterElements(x, indices, updates, nullptr, reduction);
}
Var _ScatterElements(const Var& x, const Var& indices, const Var& updates, const Var& axis,
                     int reduction) {
  return scatter("scatter_elements", {x, indices, updates, axis}, reduction);
}

Var _UnravelIndex(const Var& indices, const Var& shape) {
  return _Cast<int32_t>(call("unravel_index", {indices, shape}));
}

Var _Where(const Var& x) {
  const Var coordinates = call("nonzero", {call("greater", {x, scalar_like(x, 0)})});
  return _Cast<int32_t>(_Transpose(coordinates, {1, 0}));
}

Var _SetDiff1D(const Var& x, const Var& y) { return call("set_difference", {x, y}); }

Var _Sort(const Var& x, int axis, bool indices, bool descending) {
  const Attributes attributes = {{"axis", axis}, {"descending", descending}};
  return indices ? _Cast<int32_t>(call("argsort", {x}, attributes)) : call("sort", {x}, attributes);
}

std::vector<Var> _TopKV2(const Var& x, const Var& k) {
  const std::vector<Var> best = call_multi("top_k", {x, k});
  return {best[0], _Cast<int32_t>(best[1])};
}

}  // namespace express
}  // namespace ingot
