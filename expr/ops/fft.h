#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <vector>

namespace ingot {

/// The discrete Fourier transform of one length, whatever its factors, in O(n log n).
class Fft {
 public:
  using Complex = std::complex<double>;

  explicit Fft(int64_t length);

  /// The number of elements of working memory that `transform` needs.
  int64_t scratch_length() const;
  /// The forward transform, in place. Many threads may call it at once.
  void transform(Complex* data, Complex* scratch) const;

 private:
  void transform_by_factors(Complex* data, Complex* scratch) const;
  void transform_by_chirp(Complex* data, Complex* scratch) const;

  int64_t length_;
  std::vector<int64_t> factors_;
  /// The powers of exp(-2πi / length), or else Bluestein's chirp.
  std::vector<Complex> roots_;
  /// For a length with a large prime factor: the transform that convolves, and its kernel's.
  std::unique_ptr<Fft> padded_;
  std::vector<Complex> kernel_;
};

}  // namespace ingot
