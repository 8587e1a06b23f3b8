#include "expr/ops/host/work.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

Value bitcast(const OpCall& call) {
  const Value x = call[0];
  const TensorType type{call.dtype("dtype"), x.shape()};
  if (type.dtype.bytes() != x.dtype().bytes()) {
    fail("input is ", to_string(x), ", whose elements are not as wide as ", type.dtype.name());
  }
  // Between integers of one width a cast keeps the bits, and it fuses.
  if (type.dtype == x.dtype() || (!type.dtype.is_float() && !x.dtype().is_float())) {
    return cast(x, type.dtype);
  }
  return host_kernel(x.trace(), "bitcast", {x}, {type},
                     [bytes = type.bytes()](const HostCall& run) {
                       copy_bytes(run.operand(0), bytes, run.result(0), run.threads);
                     })[0];
}

}  // namespace

OpList bitcast_ops() {
  return {
      {"bitcast", "x", "dtype", "Reads the same bits as another type of the same width.", bitcast},
  };
}

}  // namespace ingot
