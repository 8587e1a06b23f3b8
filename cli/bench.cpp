#include "cli/bench.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <chrono>
#include <random>

#include "cli/arguments.h"
#include "ingot/error.h"
#include "ingot/module.h"

namespace ingot::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double kWarmUpSeconds = 0.1;
constexpr double kTimedSeconds = 1;
constexpr size_t kFewestRuns = 5;
constexpr size_t kMostRuns = 100'000;
constexpr size_t kMostProfileRuns = 100;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// Only a batch has a natural default. A time at a guessed picture size would mislead.
Shape choose_shape(const TensorInfo& input, const std::optional<std::string>& given) {
  std::optional<Shape> shape = given ? parse_shape(*given) : input.shape;
  if (shape && !shape->empty() && shape->front() < 0) shape->front() = 1;
  if (!shape || (!given && !input.has_shape) || std::ranges::count(*shape, -1) > 0) {
    throw Error(absl::StrFormat("input \"%s\" is %s; give its extents with --shape %s=N,N,...",
                                input.name, to_string(input), input.name));
  }
  return *shape;
}

// Floats and bytes get noise. Wider integers are mostly indices, and zero is always a valid one.
Var make_sample(const Measurement::Input& input) {
  Var sample = make_input(input.shape, input.dtype);
  sample->setName(input.name);
  std::minstd_rand generator;
  visit_dtype(input.dtype, [&]<typename T>(T) {
    std::generate_n(sample->writeMap<T>(), sample->getInfo()->size, [&] {
      if constexpr (std::is_integral_v<T>) {
        return static_cast<T>(sizeof(T) == 1 ? generator() % 128 : 0);
      } else {
        return static_cast<T>(std::uniform_real_distribution<float>(0, 1)(generator));
      }
    });
  });
  return sample;
}

double time_one_run(const std::vector<Var>& inputs, const std::vector<Var>& outputs) {
  const Clock::time_point start = Clock::now();
  for (const Var& input : inputs) input->writeMap<void>();
  compute(outputs);
  return seconds_since(start);
}

std::vector<double> time_runs(const std::vector<Var>& inputs, const std::vector<Var>& outputs,
                              size_t count) {
  for (const auto start = Clock::now(); seconds_since(start) < kWarmUpSeconds;) {
    time_one_run(inputs, outputs);
  }
  std::vector<double> runs;
  const Clock::time_point start = Clock::now();
  const auto wants_more = [&] {
    if (count > 0) return runs.size() < count;
    return runs.size() < kFewestRuns ||
           (runs.size() < kMostRuns && seconds_since(start) < kTimedSeconds);
  };
  while (wants_more()) runs.push_back(time_one_run(inputs, outputs));
  std::ranges::sort(runs);
  return runs;
}

}  // namespace

std::optional<Shape> parse_shape(const std::string& text) {
  Shape shape;
  if (text.empty()) return shape;
  for (const auto extent : absl::StrSplit(text, ',')) {
    if (!absl::SimpleAtoi(extent, &shape.emplace_back()) || shape.back() < 0) return std::nullopt;
  }
  return shape;
}

Measurement bench(const std::string& model_path, const BenchJob& job) {
  Measurement result;
  result.model = model_path;
  const Clock::time_point opened = Clock::now();
  const Module model = Module::load(model_path);
  result.load = seconds_since(opened);

  // Making up the inputs is no part of the time to the first result.
  const auto shapes = assign_to_inputs(model.inputs(), job.shapes);
  std::vector<Var> inputs;
  for (const TensorInfo& input : model.inputs()) {
    result.inputs.push_back({input.name, input.dtype, choose_shape(input, shapes[inputs.size()])});
    inputs.push_back(make_sample(result.inputs.back()));
  }

  const Clock::time_point called = Clock::now();
  const std::vector<Var> outputs = model(inputs);
  compute(outputs);
  result.first_result = result.load + seconds_since(called);

  result.runs = time_runs(inputs, outputs, job.runs);
  result.profiled = job.profile;
  const int profile_runs = static_cast<int>(std::min(result.runs.size(), kMostProfileRuns));
  result.plan = job.profile ? profile(outputs, profile_runs) : explain(outputs);
  return result;
}

}  // namespace ingot::cli
