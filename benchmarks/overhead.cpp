// What an expression costs when the arithmetic is next to nothing: five ops on 12 values.

#include <benchmark/benchmark.h>

#include <numeric>

#include "ingot/ingot.h"

using namespace ingot;

namespace {

constexpr int kValues = 12;

Var five_ops(const Var& x) { return _Cast<int32_t>(_Relu(x * 2.0f + 1.0f) * x); }

void write_then_read(benchmark::State& state, const Var& x, const Var& y, float first) {
  float* values = x->writeMap<float>();
  std::iota(values, values + kValues, first);
  if (y->readMap<int32_t>()[0] != static_cast<int32_t>((first * 2 + 1) * first)) {
    state.SkipWithError("the result is wrong");
  }
}

void build_and_read(benchmark::State& state) {
  for ([[maybe_unused]] auto run : state) {
    const Var x = _Input({kValues}, NHWC);
    write_then_read(state, x, five_ops(x), 1);
  }
}
BENCHMARK(build_and_read)->Unit(benchmark::kMicrosecond);

void write_and_read(benchmark::State& state) {
  const Var x = _Input({kValues}, NHWC);
  const Var y = five_ops(x);
  float first = 1;
  for ([[maybe_unused]] auto run : state) {
    first = 3 - first;
    write_then_read(state, x, y, first);
  }
}
BENCHMARK(write_and_read)->Unit(benchmark::kMicrosecond);

}  // namespace

BENCHMARK_MAIN();
