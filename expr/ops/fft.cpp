#include "expr/ops/fft.h"

#include <algorithm>
#include <bit>
#include <numbers>

namespace ingot {
namespace {

using Complex = Fft::Complex;

// A pass costs as much as its factor, so beyond this Bluestein's two longer transforms are cheaper.
constexpr int64_t kLargestFactor = 61;

// The operator calls the C library wherever it meets a NaN, which keeps loops from being vectors.
Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

Complex root_of_unity(int64_t power, int64_t order) {
  return std::polar(
      1.0, -2 * std::numbers::pi * static_cast<double>(power) / static_cast<double>(order));
}

// One pass of Stockham's algorithm, which needs no reordering at the end. `from` is
// [factor, count, done] and `to` is [count, factor, done].
void run_pass(const Complex* from, Complex* to, int64_t factor, int64_t count, int64_t done,
              const Complex* roots) {
  const int64_t apart = count * done;
  for (int64_t j = 0; j < count; ++j) {
    const auto twiddle = [&](int64_t k) { return roots[j * k * done]; };
    for (int64_t q = 0; q < done; ++q) {
      const Complex* in = from + j * done + q;
      Complex* out = to + j * factor * done + q;
      if (factor == 4) {
        const Complex even_sum = in[0] + in[2 * apart];
        const Complex even_gap = in[0] - in[2 * apart];
        const Complex odd_sum = in[apart] + in[3 * apart];
        const Complex odd_gap = in[apart] - in[3 * apart];
        const Complex turned(odd_gap.imag(), -odd_gap.real());
        out[0] = even_sum + odd_sum;
        out[done] = times(even_gap + turned, twiddle(1));
        out[2 * done] = times(even_sum - odd_sum, twiddle(2));
        out[3 * done] = times(even_gap - turned, twiddle(3));
        continue;
      }
      for (int64_t k = 0; k < factor; ++k) {
        Complex total = in[0];
        for (int64_t r = 1, power = 0; r < factor; ++r) {
          power += power + k < factor ? k : k - factor;
          total += times(in[r * apart], roots[power * apart]);
        }
        out[k * done] = times(total, twiddle(k));
      }
    }
  }
}

}  // namespace

Fft::Fft(int64_t length) : length_(length) {
  int64_t rest = length;
  for (; rest % 4 == 0; rest /= 4) factors_.push_back(4);
  for (int64_t factor = 2; factor <= kLargestFactor; ++factor) {
    for (; rest % factor == 0; rest /= factor) factors_.push_back(factor);
  }
  if (rest == 1) {
    for (int64_t k = 0; k < length; ++k) roots_.push_back(root_of_unity(k, length));
    return;
  }

  const auto padded = static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * length - 1));
  padded_ = std::make_unique<Fft>(padded);
  kernel_.resize(padded);
  for (int64_t k = 0; k < length; ++k) {
    roots_.push_back(root_of_unity(k * k % (2 * length), 2 * length));
    kernel_[k] = kernel_[(padded - k) % padded] =
        std::conj(roots_[k]) / static_cast<double>(padded);
  }
  padded_->transform_by_factors(kernel_.data(), std::vector<Complex>(padded).data());
}

int64_t Fft::scratch_length() const { return padded_ ? 2 * padded_->length_ : length_; }

void Fft::transform(Complex* data, Complex* scratch) const {
  padded_ ? transform_by_chirp(data, scratch) : transform_by_factors(data, scratch);
}

void Fft::transform_by_factors(Complex* data, Complex* scratch) const {
  Complex* from = data;
  int64_t done = 1;
  for (const int64_t factor : factors_) {
    run_pass(from, scratch, factor, length_ / (done * factor), done, roots_.data());
    std::swap(from, scratch);
    done *= factor;
  }
  if (from != data) std::copy_n(from, length_, data);
}

// Since 2jk = j² + k² - (k - j)², the transform is a convolution between two products with the
// chirp. The transform of a conjugate is the conjugate of the inverse transform.
void Fft::transform_by_chirp(Complex* data, Complex* scratch) const {
  const int64_t padded = padded_->length_;
  for (int64_t k = 0; k < padded; ++k) scratch[k] = k < length_ ? times(data[k], roots_[k]) : 0;
  padded_->transform_by_factors(scratch, scratch + padded);
  for (int64_t k = 0; k < padded; ++k) scratch[k] = std::conj(times(scratch[k], kernel_[k]));
  padded_->transform_by_factors(scratch, scratch + padded);
  for (int64_t k = 0; k < length_; ++k) data[k] = times(std::conj(scratch[k]), roots_[k]);
}

}  // namespace ingot
