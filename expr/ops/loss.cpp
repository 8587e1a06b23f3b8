#include "expr/ops/shaping.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

Value nll_loss(const OpCall& call) {
  const Value x = call[0];
  require_float("input", x);
  require_min_rank("input", x, 2);
  require_integer("target", call[1]);
  require_shape("target", call[1], joined({x.dim(0)}, extents_from(x, 2)));

  Value target = cast(call[1], DType::Int64);
  const Value counts = call.has("ignore_index")
                           ? not_equal(target, scalar_like(target, call.integer("ignore_index")))
                           : filled(call.trace(), 1, DType::Bool, target.shape());
  // The index that is ignored need not be a class.
  target = select(counts, target, scalar_like(target, 0));
  const Value picked = widen(gather(x, {1}, {target}, target.shape(), axis_range(0, x.rank() - 1)));
  Value weight = scalar_like(picked, 1);
  if (call[2]) {
    require_same_dtype("input", x, "weight", call[2]);
    require_shape("weight", call[2], {x.dim(1)});
    weight = widen(take(call[2], target, 0));
  }
  const auto counted = [&](const Value& y) { return select(counts, y, scalar_like(y, 0)); };
  const auto total = [](const Value& y) { return reshape(sum(y, axis_range(0, y.rank())), {}); };

  enum Reduction { kMean, kSum, kNone };
  const int reduction = choice(call, "reduction", {"mean", "sum", "none"});
  Value loss = counted(-picked * weight);
  if (reduction != kNone) loss = total(loss);
  if (reduction == kMean) loss = loss / total(counted(weight));
  return cast(loss, x.dtype());
}

}  // namespace

OpList loss_ops() {
  return {
      {"nll_loss", "x target weight?", "ignore_index? reduction=mean",
       "Minus the element of `[N, C, …]` that `target` picks along `C`, times its class's "
       "`weight`. "
       "The reduction is `none`, `sum`, or `mean`, which divides by the sum of the weights.",
       nll_loss},
  };
}

}  // namespace ingot
