#include "expr/ops/host/scan.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "expr/ops/formulas.h"
#include "expr/ops/host/work.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

struct Add : std::plus<> {
  static constexpr int kIdentity = 0;
};

struct Multiply : std::multiplies<> {
  static constexpr int kIdentity = 1;
};

struct LogSumExp {
  static constexpr double kIdentity = -HUGE_VAL;

  // Equal operands are taken apart, since the difference of two infinities is NaN.
  double operator()(double a, double b) const {
    if (a == b) return a + std::numbers::ln2;
    return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
  }
};

// Neighbouring lines, which are scanned side by side.
struct Lines {
  int64_t count;
  int64_t length;
  /// From one element of a line to the next. It is negative for a reverse scan.
  int64_t step;
  bool exclusive;
};

using LinesKernel = void (*)(const void* source, void* destination, const Lines& lines);

template <typename T, typename Combine>
void scan_lines(const void* source, void* destination, const Lines& lines) {
  const auto [count, length, step, exclusive] = lines;
  const T* in = static_cast<const T*>(source);
  T* out = static_cast<T*>(destination);
  const int64_t lag = exclusive ? step : 0;
  if (count == 1) {
    T total = out[0] = exclusive ? Combine::kIdentity : in[0];
    for (int64_t at = step; at != length * step; at += step) {
      out[at] = total = Combine()(total, in[at - lag]);
    }
    return;
  }
  exclusive ? std::fill_n(out, count, Combine::kIdentity) : std::copy_n(in, count, out);
  for (int64_t at = step; at != length * step; at += step) {
    const T* previous = out + at - step;
    std::transform(previous, previous + count, in + at - lag, out + at, Combine());
  }
}

// Signed integers go as unsigned ones, which wrap to the same bits.
template <typename Combine>
LinesKernel kernel_for(DType dtype) {
  if (dtype == DType::Float32) return scan_lines<float, Combine>;
  if (dtype == DType::Float64) return scan_lines<double, Combine>;
  return dtype.bytes() == 4 ? scan_lines<uint32_t, Combine> : scan_lines<uint64_t, Combine>;
}

Op scan_op(const char* name, Accumulation accumulation, const char* summary) {
  return {name, "x #axis?", "axis=0 exclusive=0 reverse=0", summary, [=](const OpCall& call) {
            // A tensor of rank 0 is one line of one element.
            const Value x = call[0].rank() == 0 ? reshape(call[0], {1}) : call[0];
            const int axis = normalize_axis(integer_argument(call, 1, "axis"), x.rank());
            const ScanOrder order{call.flag("exclusive"), call.flag("reverse")};
            return reshape(scan(accumulation, x, axis, order), call[0].shape());
          }};
}

}  // namespace

Value scan(Accumulation accumulation, const Value& x, int axis, ScanOrder order) {
  const bool is_logarithm = accumulation == Accumulation::LogSumExp;
  if (is_logarithm) require_float("input", x);
  if (x.size() == 0) return x;
  // A logarithm in float32 would stop growing after a million equal terms.
  const Value wide = cast(x, is_logarithm ? DType(DType::Float64) : at_least_32_bits(x.dtype()));
  const LinesKernel kernel = is_logarithm ? scan_lines<double, LogSumExp>
                             : accumulation == Accumulation::Sum
                                 ? kernel_for<Add>(wide.dtype())
                                 : kernel_for<Multiply>(wide.dtype());
  const AroundAxis shape(x.shape(), axis);
  const double cycles = (is_logarithm ? 80.0 : 2.0) * static_cast<double>(shape.extent);
  const int64_t bytes = wide.dtype().bytes();

  const auto run = [=](const HostCall& call) {
    const int64_t first = order.reverse ? shape.extent - 1 : 0;
    const int64_t step = order.reverse ? -shape.inner : shape.inner;
    for_each_range(shape.outer * shape.inner, cycles, call.threads, [&](int64_t line, int64_t end) {
      for (int64_t outer = line / shape.inner; line < end; ++outer) {
        const int64_t inner = line - outer * shape.inner;
        const int64_t count = std::min(shape.inner - inner, end - line);
        const int64_t offset = ((outer * shape.extent + first) * shape.inner + inner) * bytes;
        kernel(call.operand(0) + offset, call.result(0) + offset,
               {count, shape.extent, step, order.exclusive});
        line += count;
      }
    });
  };
  return cast_back(host_kernel(x.trace(), "scan", {wide}, {wide.type()}, run)[0], x);
}

OpList scan_ops() {
  return {
      scan_op("cumsum", Accumulation::Sum,
              "The running sum along `axis`. With `exclusive`, each result leaves out its own "
              "element, and with `reverse` the sum starts from the far end."),
      scan_op("cumprod", Accumulation::Product, "The running product, as for `cumsum`."),
      scan_op("log_cumsum_exp", Accumulation::LogSumExp,
              "`log(cumsum(exp(x)))`, without overflow. Floats only."),
  };
}

}  // namespace ingot
