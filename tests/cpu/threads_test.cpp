#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <thread>
#include <vector>

#include "cpu/threads.h"
#include "ingot/testing.h"
#include "tests/formats/onnx_builder.h"

namespace ingot::testing {
namespace {

constexpr int64_t kLarge = 1 << 18;

bool doubles_on_two_threads() {
  const Scope scope({.threads = 2});
  const Var y = tensor<float>({kLarge}, {21.0F}) * 2;
  const float* values = y->readMap<float>();
  return std::count(values, values + kLarge, 42.0F) == kLarge;
}

INGOT_TEST("threads/each_task_runs_once") {
  for (const int threads : {1, 2, 5}) {
    for (const int64_t count : {0, 1, 3, 1000}) {
      std::vector<int> runs(count);
      cpu::parallel_for(count, threads, [&](int64_t task) { ++runs[task]; });
      check(std::ranges::count(runs, 1) == count, "a task was skipped or repeated");
    }
  }
}

INGOT_TEST("threads/an_error_in_a_task_reaches_the_caller") {
  const Scope scope({.threads = 2});
  std::vector<int> indices(kLarge);
  indices[kLarge - 5] = 7;
  const Var picked =
      call("gather", {tensor<float>({3}, {1, 2, 3}), tensor<int>({kLarge}, indices)});
  expect_error([&] { picked->readMap<float>(); }, {"index 7", "out of range"});
  check(doubles_on_two_threads(), "the pool still works");
}

INGOT_TEST("threads/results_do_not_depend_on_their_number") {
  const auto run = [](int threads) {
    const Scope scope({.threads = threads});
    const Var x = random_tensor({1, 32, 60, 60});
    const Var y = call("conv2d", {x, as_constant(random_tensor({48, 32, 3, 3}))}, {{"pads", 1}});
    return std::vector{call("reduce_sum", {x}), _Softmax(y, 1), _ReduceMean(y, {2, 3})};
  };
  const std::vector<Var> alone = run(1);
  for (const int threads : {2, 3}) {
    const std::vector<Var> shared = run(threads);
    for (size_t index = 0; index < alone.size(); ++index)
      expect_identical(shared[index], alone[index]);
  }
}

// Four threads start on one freshly loaded model.
INGOT_TEST("threads/one_module_serves_many") {
  using namespace onnx_builder;
  constexpr int64_t kSide = 96;
  const Module net =
      Model(17)
          .input("x", kFloat, {"n", std::to_string(kSide)})
          .weight(floats("w", {kSide, kSide}, std::vector<float>(kSide * kSide, 0.5F)))
          .node("MatMul", {"x", "w"}, {"product"})
          .node("ReduceMax", {"product"}, {"y"})
          .output("y")
          .load();
  std::atomic<int> wrong = 0;
  std::vector<std::thread> callers;
  for (int caller = 1; caller <= 4; ++caller) {
    callers.emplace_back([&, caller] {
      const Var x = make_input({64, kSide}, DType::Float32);
      for (int run = 0; run < 1000; ++run) {
        const auto value = static_cast<float>(caller * run);
        std::fill_n(x->writeMap<float>(), 64 * kSide, value);
        if (*net({x})[0]->readMap<float>() != value * kSide / 2) ++wrong;
      }
    });
  }
  for (std::thread& caller : callers) caller.join();
  check(wrong == 0, std::to_string(wrong) + " wrong results");
}

INGOT_TEST("threads/idle_workers_sleep") {
  std::clock_t spent = 0;
  for (int round = 0; round < 20; ++round) {
    check(doubles_on_two_threads(), "the run is right");
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    spent += std::clock() - before;
  }
  check(spent < CLOCKS_PER_SEC / 10,
        "the sleeps took " + std::to_string(spent) + " ticks of processor time");
}

// ThreadSanitizer cannot follow new threads after a fork, so this is not among the `threads/`
// cases.
INGOT_TEST("cpu/a_forked_child_has_its_own_pool") {
  if (std::getenv("INGOT_UNDER_QEMU") != nullptr)
    skip("qemu-user 7 aborts when a forked child starts a thread");
  check(doubles_on_two_threads(), "the parent's run is right");
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(doubles_on_two_threads() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  check(status == 0, "the child ended with status " + std::to_string(status));
}

}  // namespace
}  // namespace ingot::testing
