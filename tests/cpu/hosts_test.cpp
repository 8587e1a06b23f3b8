#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "ingot/testing.h"

// What a host program may ask for: its own OpenMP threads, a huge tensor, or more memory than there
// is.
namespace ingot::testing {
namespace {

INGOT_TEST("cpu/host/calls_from_inside_an_openmp_region") {
#if defined(__SANITIZE_THREAD__)
  skip("ThreadSanitizer does not see the barriers of GCC's OpenMP");
#endif
  constexpr int64_t kSide = 256;
  const Var weights = constant<float>({kSide, kSide}, {0.5F});
  std::atomic<int> right = 0;
#pragma omp parallel for num_threads(3)
  for (int round = 0; round < 30; ++round) {
    const Scope scope({.threads = 2});
    const Var x = make_input({kSide, kSide}, DType::Float32);
    std::fill_n(x->writeMap<float>(), kSide * kSide, round);
    const Var y = _MatMul(x, weights);
    const float* sums = y->readMap<float>();
    if (std::count(sums, sums + kSide * kSide, round * kSide / 2) == kSide * kSide) ++right;
  }
  check(right == 30, "a product is wrong");
}

INGOT_TEST("cpu/host/more_elements_than_32_bits_count") {
  if (std::getenv("INGOT_LARGE_TESTS") == nullptr) skip("it needs 5 GB; set INGOT_LARGE_TESTS");
  constexpr int64_t kRows = (1 << 16) + 3;
  constexpr int64_t kColumns = (1 << 15) + 5;
  constexpr int64_t kLast = kRows * kColumns - 1;
  const Var x = make_input({kRows, kColumns}, DType::UInt8);
  auto* bytes = x->writeMap<uint8_t>();
  std::fill_n(bytes, kLast, 1);
  bytes[kLast] = 7;
  const Var flat = call("reshape", {x}, {{"shape", Shape{-1}}});
  const auto number = [](const Var& y) { return values(y).back(); };

  check(number(call("reduce_sum", {_Cast<int64_t>(x)})) == kLast + 7, "the sum");
  check(number(call("argmax", {flat}, {{"axis", 0}})) == kLast, "the place of the largest");
  check(number(call("gather", {flat, tensor<int64_t>({1}, {kLast})})) == 7, "the last, gathered");
  check(number(_ReduceMax(x, {0})) == 7, "the last column's largest");
  for (const bool transposes : {false, true}) {
    const Var y = transposes ? call("transpose", {x}) : x + 0;
    const auto* copy = y->readMap<uint8_t>();
    check(copy[kLast] == 7 && std::count(copy, copy + kLast, 1) == kLast, "a full result");
  }
}

INGOT_TEST("cpu/host/a_graph_outlives_a_failed_allocation") {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  skip("a sanitizer ends the process when it cannot allocate");
#endif
  const Var column = make_input({2, 1}, DType::Float32);
  const Var row = make_input({1, 2}, DType::Float32);
  const Var table = column + row;
  const auto write = [&](int64_t side) {
    column->resize(Shape{side, 1});
    row->resize(Shape{1, side});
    std::fill_n(column->writeMap<float>(), side, 1.0F);
    std::fill_n(row->writeMap<float>(), side, 2.0F);
  };
  // A pebibyte is more than a process can address.
  write(1 << 24);
  expect_error([&] { table->readMap<float>(); }, {"out of memory"});
  write(2);
  expect(table, {3, 3, 3, 3});
}

}  // namespace
}  // namespace ingot::testing
