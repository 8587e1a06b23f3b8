#include "expr/ops/formulas.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

Value transposed_if(bool transposed, const Value& x) {
  return transposed && x.rank() >= 2 ? move_axis(x, x.rank() - 1, x.rank() - 2) : x;
}

// NumPy's rule: a vector is a row on the left and a column on the right, and its added axis goes.
Value product(const Value& a, const Value& b) {
  require_min_rank("a", a, 1);
  require_min_rank("b", b, 1);
  const int64_t rows_of_b = b.dim(b.rank() == 1 ? 0 : -2);
  if (a.dim(-1) != rows_of_b) {
    fail("cannot multiply ", to_string(a), " by ", to_string(b), ": the inner extents, ", a.dim(-1),
         " and ", rows_of_b, ", differ");
  }
  const Value y =
      matmul(a.rank() == 1 ? insert_axis(a, 0) : a, b.rank() == 1 ? insert_axis(b, 1) : b);
  std::vector<int> added;
  if (a.rank() == 1) added.push_back(y.rank() - 2);
  if (b.rank() == 1) added.push_back(y.rank() - 1);
  return drop_axes(y, added);
}

Value matmul_op(const OpCall& call) {
  require_same_dtype("a", call[0], "b", call[1]);
  return product(transposed_if(call.flag("transpose_a"), call[0]),
                 transposed_if(call.flag("transpose_b"), call[1]));
}

Value scaled(const Value& x, double factor) {
  if (factor == 1) return x;
  return x.dtype().is_float() ? cast(widen(x) * factor, x.dtype()) : x * factor;
}

Value gemm(const OpCall& call) {
  require_rank("b", call[1], 2);
  const Value y = scaled(matmul_op(call), call.real("alpha"));
  const Value c = call[2];
  const double beta = call.real("beta");
  // As in BLAS, a beta of 0 means that c is not read.
  if (!c || beta == 0) return y;
  require_same_dtype("a", call[0], "c", c);
  require_broadcasts_to("c", c, y);
  return y + scaled(c, beta);
}

// `x` as `int32`, less its zero point. A vector of zero points runs along `axis`, from the end.
Value centred(const char* role, const Value& x, Value zero_point, int axis) {
  require_integer(role, x);
  if (!zero_point) return cast(x, DType::Int32);
  const std::string zero_role = text(role, "_zero_point");
  require_same_dtype(role, x, zero_role, zero_point);
  if (zero_point.size() == 1) {
    zero_point = reshape(zero_point, {});
  } else if (zero_point.rank() == 1) {
    zero_point = along_axis(zero_point, 2 + axis, 2);
  }
  require_broadcasts_to(zero_role, zero_point, x);
  return cast(x, DType::Int32) - cast(zero_point, DType::Int32);
}

Value matmul_integer(const OpCall& call) {
  return product(centred("a", call[0], call[2], -2), centred("b", call[1], call[3], -1));
}

}  // namespace

OpList product_ops() {
  return {
      {"matmul", "a b", "transpose_a=0 transpose_b=0",
       "The matrix product, by NumPy's rules: leading axes broadcast, and either may be a vector.",
       matmul_op},
      {"gemm", "a b c?", "transpose_a=0 transpose_b=0 alpha=1 beta=1",
       "`alpha a b + beta c`. `b` is a matrix, and `a` may be a vector or have leading axes.",
       gemm},
      {"matmul_integer", "a b a_zero_point? b_zero_point?", "",
       "The exact product, in `int32`. A zero point is a scalar, or one for each row of `a` or "
       "column of `b`.",
       matmul_integer},
  };
}

}  // namespace ingot
