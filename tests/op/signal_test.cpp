#include <cmath>
#include <complex>
#include <numbers>

#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

// The lengths reach each kind of pass, and Bluestein's algorithm.
INGOT_OP_TEST("op/signal/dft_follows_its_definition") {
  for (const int64_t length : {1, 2, 8, 15, 61, 67, 134, 400}) {
    const Var x = random_tensor({length, 2}, DType::Float64);
    const std::vector<double> parts = values(x);
    std::vector<double> expected;
    for (int64_t k = 0; k < length; ++k) {
      std::complex<double> total;
      for (int64_t j = 0; j < length; ++j) {
        const double turns = static_cast<double>(j * k % length) / static_cast<double>(length);
        total += std::complex(parts[2 * j], parts[2 * j + 1]) *
                 std::polar(1.0, -2 * std::numbers::pi * turns);
      }
      expected.insert(expected.end(), {total.real(), total.imag()});
    }
    const Var spectrum = call("dft", {x});
    expect(spectrum, expected, 1e-12);
    expect_close(call("dft", {spectrum}, {{"inverse", 1}}), x, 1e-12);
  }
}

INGOT_OP_TEST("op/signal/dft_of_reals") {
  expect_tensor(call("dft", {floats({3, 1}, {1, 2, 3}), ints({4})}, {{"onesided", 1}}), {3, 2},
                {6, 0, -2, -2, 2, 0}, 1e-6);
  for (const int length : {6, 7}) {
    const Var x = random_tensor({length, 3, 1});
    const Var half = call("dft", {x}, {{"onesided", 1}, {"axis", 0}});
    expect_close(call("dft", {half, ints({length}), ints({0})}, {{"onesided", 1}, {"inverse", 1}}),
                 x, 1e-6);
  }
  expect_error([&] { call("dft", {counting({4, 3})}); }, {"last axis"});
}

INGOT_OP_TEST("op/signal/stft") {
  expect_tensor(call("stft", {floats({1, 6, 1}, {1, 2, 3, 4, 5, 6}), ints({3}), floats({1, 10})}),
                {1, 2, 2, 2}, {21, 0, -19, 0, 54, 0, -46, 0}, 1e-6);
  expect_error(
      [&] {
        call("stft", {counting({1, 2, 1}), ints({1}), Var(), ints({3})});
      },
      {"a frame of 3"});
}

INGOT_OP_TEST("op/signal/windows") {
  expect(call("hann_window", {ints({4})}), {0, 0.5, 1, 0.5}, 1e-7);
  expect(call("hann_window", {ints({1})}, {{"periodic", 0}}), {1});
  expect(call("hamming_window", {ints({3})}, {{"periodic", 0}}), {0.08, 1, 0.08}, 1e-7);
  expect(call("blackman_window", {ints({4})}, {{"dtype", "float64"}}), {0, 0.34, 1, 0.34}, 1e-15);
}

// The corners lie at 0, 700, 2100 and 4900 hertz, which round down to the bins 0, 1, 3 and 7.
INGOT_OP_TEST("op/signal/mel_weight_matrix") {
  expect_tensor(call("mel_weight_matrix",
                     {ints({2}), ints({14}), ints({10000}), floats({0}), floats({10500})}),
                {8, 2}, {0, 0, 1, 0, 0.5, 0.5, 0, 1, 0, 0.75, 0, 0.5, 0, 0.25, 0, 0}, 1e-7);
}

}  // namespace
}  // namespace ingot::testing
