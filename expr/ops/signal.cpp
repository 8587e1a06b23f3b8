#include <algorithm>
#include <cmath>
#include <numbers>

#include "cpu/threads.h"
#include "expr/ops/fft.h"
#include "expr/ops/shaping.h"
#include "expr/ops/table.h"

namespace ingot {
namespace {

using Complex = Fft::Complex;

// This keeps the squares of indices within 64 bits.
constexpr int64_t kLongestTransform = int64_t{1} << 30;

/// Rows of `[count, parts]` in and out, where one part is a real number and two are a complex one.
struct Transform {
  int64_t length;
  bool is_inverse;
  bool is_onesided;
  DType dtype = {};
  int64_t parts_in = 0;

  bool gives_reals() const { return is_inverse && is_onesided; }
  int64_t count_in() const { return gives_reals() ? length / 2 + 1 : length; }
  int64_t count_out() const { return is_onesided && !is_inverse ? length / 2 + 1 : length; }
  int64_t parts_out() const { return gives_reals() ? 1 : 2; }

  void run(const Fft& fft, const std::byte* from, std::byte* to) const {
    auto* const data = reinterpret_cast<Complex*>(
        cpu::thread_scratch((length + fft.scratch_length()) * int64_t{sizeof(Complex)}));
    auto* const reals = reinterpret_cast<double*>(data + length);
    convert(count_in() * parts_in, dtype, from, DType::Float64,
            parts_in == 2 ? static_cast<void*>(data) : reals);
    if (parts_in == 1) std::copy_n(reals, count_in(), data);
    for (int64_t k = count_in(); k < length; ++k) data[k] = std::conj(data[length - k]);

    fft.transform(data, data + length);
    if (is_inverse) {
      // The inverse is the forward transform, read at the negated frequencies.
      std::reverse(data + 1, data + length);
      for (int64_t k = 0; k < length; ++k) data[k] /= static_cast<double>(length);
    }
    if (gives_reals())
      std::transform(data, data + length, reals, [](Complex z) { return z.real(); });
    convert(count_out() * parts_out(), DType::Float64,
            gives_reals() ? static_cast<void*>(reals) : data, dtype, to);
  }
};

// Along the last axis but one, which is cut or padded to fit. It computes in `float64`.
Value fourier(Value x, Transform transform) {
  if (transform.length < 1 || transform.length > kLongestTransform) {
    fail("the length is ", transform.length, " but must be from 1 to ", kLongestTransform);
  }
  transform.dtype = x.dtype();
  transform.parts_in = x.dim(-1);
  x = fit_axis(x, x.rank() - 2, transform.count_in());
  const Shape batch(x.shape().begin(), x.shape().end() - 2);
  const int64_t rows = element_count(batch);

  const auto bind = [=](const Settings& settings, const InputReader&) -> Routine::Run {
    const auto fft = std::make_shared<const Fft>(transform.length);
    const int threads =
        cpu::threads_for(40.0 * static_cast<double>(rows * transform.length), settings.threads);
    const int64_t bytes_in = transform.count_in() * transform.parts_in * transform.dtype.bytes();
    const int64_t bytes_out =
        transform.count_out() * transform.parts_out() * transform.dtype.bytes();
    return [=](std::span<const void* const> operands, std::span<void* const> results) {
      const HostCall host{operands, results};
      cpu::parallel_for(rows, threads, [&](int64_t row) {
        transform.run(*fft, host.operand(0) + row * bytes_in, host.result(0) + row * bytes_out);
      });
    };
  };
  const TensorType result{x.dtype(), joined(batch, {transform.count_out(), transform.parts_out()})};
  return call_routine(x.trace(), {"dft", {result}, bind}, {x})[0];
}

void require_signal(const Value& x) {
  require_float("input", x);
  if (x.rank() < 2 || (x.dim(-1) != 1 && x.dim(-1) != 2)) {
    fail("input is ", to_string(x),
         " but needs a last axis of 1 (real) or 2 (complex) after others");
  }
}

Value dft(const OpCall& call) {
  const Value x = call[0];
  require_signal(x);
  const int axis = normalize_axis(
      call[2] ? read_count("axis", call[2], -x.rank()) : call.integer("axis"), x.rank());
  if (axis == x.rank() - 1) fail("the last axis holds the real and imaginary parts");
  Transform transform{x.dim(axis), call.flag("inverse"), call.flag("onesided")};
  if (transform.gives_reals()) transform.length = 2 * (x.dim(axis) - 1);
  if (call[1]) transform.length = read_count("length", call[1], 1);
  return move_axis(fourier(move_axis(x, axis, x.rank() - 2), transform), x.rank() - 2, axis);
}

Value stft(const OpCall& call) {
  // PyTorch's older exporter leaves out the last axis of a real signal.
  const Value x = call[0].rank() == 2 ? insert_axis(call[0], 2) : call[0];
  require_signal(x);
  require_rank("input", x, 3);
  const Value window = call[2];
  const int64_t length = call[3]  ? read_count("frame_length", call[3], 1)
                         : window ? window.size()
                                  : x.dim(1);
  if (length > x.dim(1)) fail("a frame of ", length, " is longer than the signal, ", to_string(x));
  const int64_t step = std::min(read_count("frame_step", call[1], 1), x.dim(1) + 1);

  const int64_t parts = x.dim(2);
  Value frames = widen(view(x, {{x.dim(0), (x.dim(1) - length) / step + 1, length, parts},
                                {x.dim(1) * parts, step * parts, parts, 1}}));
  if (window) {
    require_same_dtype("input", x, "window", window);
    require_shape("window", window, {length});
    frames = frames * insert_axis(widen(window), 1);
  }
  return cast_back(fourier(frames, {length, false, call.flag("onesided")}), x);
}

// The sum of `terms[k] cos(k t)`, as `t` goes once round the circle.
Value cosine_window(const OpCall& call, std::initializer_list<double> terms) {
  const int64_t size = read_count("size", call[0], 0);
  const int64_t period = call.flag("periodic") ? size : size - 1;
  if (period == 0) return filled(call.trace(), 1, call.dtype("dtype"), {size});
  const Value angle = cast(iota(call.trace(), size, DType::Int64), DType::Float64) *
                      (2 * std::numbers::pi) / period;
  Value total = scalar_like(angle, 0);
  int k = 0;
  for (const double term : terms) total = total + map(Fn::Cos, {angle * k++}) * term;
  return cast(total, call.dtype("dtype"));
}

Value mel_weight_matrix(const OpCall& call) {
  const int64_t bands = read_count("bands", call[0], 0);
  const int64_t length = read_count("dft_length", call[1], 0);
  const int64_t rate = read_count("sample_rate", call[2], 1);
  const int64_t bins = length / 2 + 1;
  element_count({bins, bands});
  // The mel scale, but for a constant factor.
  const auto mel = [](const char* role, const Value& hertz) {
    return map(Fn::Log1p, {cast(as_scalar(role, hertz), DType::Float64) / 700});
  };
  const auto counting = [&](int64_t count) {
    return cast(iota(call.trace(), count, DType::Int64), DType::Float64);
  };
  // ONNX spaces the corners as if there were one more, and rounds each down to a bin.
  const Value lowest = mel("lower_hertz", call[3]);
  const Value step = (mel("upper_hertz", call[4]) - lowest) / (bands + 2);
  const Value hertz = map(Fn::Expm1, {counting(bands + 2) * step + lowest}) * 700;
  const DType dtype = call.dtype("dtype");
  const DType real = dtype == DType::Float64 ? dtype : DType(DType::Float32);
  const Value corners =
      cast(map(Fn::Floor, {hertz * (static_cast<double>(length) + 1) / rate}), real);

  const Value peak = slice(corners, 0, 1, bands);
  const Value past_peak = insert_axis(cast(counting(bins), real), 1) - peak;
  const Value rise = at_least(peak - slice(corners, 0, 0, bands), 1);
  const Value fall = at_least(slice(corners, 0, 2, bands) - peak, 1);
  const Value width = select(below(past_peak, 0), rise, fall);
  return cast(at_least(width - abs(past_peak), 0) / width, dtype);
}

}  // namespace

OpList signal_ops() {
  return {
      {"dft", "x #length? #axis?", "axis=-2 inverse=0 onesided=0",
       "The discrete Fourier transform along `axis`, cut or padded to `length`. The last axis "
       "holds "
       "a real part, or both parts. `onesided` gives the first `length / 2 + 1` frequencies, or "
       "with "
       "`inverse` takes them and gives reals.",
       dft},
      {"stft", "x #frame_step window? #frame_length?", "onesided=1",
       "The `dft` of each windowed frame of `[batch, samples, parts]`, as `[batch, frames, "
       "frequencies, 2]`. It does not pad.",
       stft},
      {"hann_window", "#size", "periodic=1 dtype=float32",
       "`0.5 - 0.5 cos(t)`, where `t` steps by `2π / size`, or by `2π / (size - 1)` if it is not "
       "`periodic`.",
       [](const OpCall& call) {
         return cosine_window(call, {0.5, -0.5});
       }},
      {"hamming_window", "#size", "periodic=1 dtype=float32 alpha=0.54 beta=0.46",
       "`alpha - beta cos(t)`, with `t` as in `hann_window`.",
       [](const OpCall& call) {
         return cosine_window(call, {call.real("alpha"), -call.real("beta")});
       }},
      {"blackman_window", "#size", "periodic=1 dtype=float32",
       "`0.42 - 0.5 cos(t) + 0.08 cos(2t)`, with `t` as in `hann_window`.",
       [](const OpCall& call) {
         return cosine_window(call, {0.42, -0.5, 0.08});
       }},
      {"mel_weight_matrix", "#bands #dft_length #sample_rate lower_hertz upper_hertz",
       "dtype=float32",
       "The triangular filters `[dft_length / 2 + 1, bands]` of ONNX's `MelWeightMatrix`.",
       mel_weight_matrix},
  };
}

}  // namespace ingot
