#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <string>

#include "ingot/testing.h"
#include "tests/backend/shrink.h"
#include "tests/cpu/draws.h"

namespace ingot::testing {
namespace {

const Options kReference{.device = "reference"};

uint64_t number_from_environment(const char* name, uint64_t fallback) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoull(value) : fallback;
}

// INGOT_RANDOM_SEED and INGOT_RANDOM_GRAPHS choose other graphs, or more.
void for_each_seed(uint64_t count, const std::function<void(uint64_t)>& visit) {
  const uint64_t first = number_from_environment("INGOT_RANDOM_SEED", 0);
  const uint64_t end = first + number_from_environment("INGOT_RANDOM_GRAPHS", count);
  for (uint64_t seed = first; seed < end; ++seed) visit(seed);
}

std::vector<Options> compiling_backends(uint64_t seed) {
  std::vector<Options> all = backends();
  std::erase_if(all, [](const Options& options) { return options.device == "reference"; });
  for (Options& options : all) options.threads = static_cast<int>(seed % 3) + 1;
  return all;
}

void report(uint64_t seed, const Options& options) {
  std::cerr << "Seed " << seed << " fails on " << options.device << " " << options.isa
            << (options.fuse == false ? ", unfused" : "") << ", with " << options.threads
            << " threads.\n";
}

// Unlike a check, this leaves the case running.
bool differs_from_reference(const Recipe& recipe, const Options& options) {
  const RandomGraph expected = random_graph(recipe, kReference);
  try {
    const RandomGraph actual = random_graph(recipe, options);
    compute(actual.values());
    for (size_t index = 0; index < actual.outputs.size(); ++index) {
      const std::vector<double> wanted = values(expected.outputs[index].value);
      double allowed = 0;
      for (const double value : wanted) {
        if (std::isfinite(value))
          allowed = std::max(allowed, std::abs(value) * actual.outputs[index].tolerance);
      }
      const auto is_near = [&](double a, double b) {
        return a == b || std::abs(a - b) <= allowed || (std::isnan(a) && std::isnan(b));
      };
      if (!std::ranges::equal(values(actual.outputs[index].value), wanted, is_near)) return true;
    }
  } catch (const Error&) {
    return true;
  }
  return false;
}

// The second file is a model whose outputs are the first one's inputs.
void save_shrunk(const Recipe& recipe, const Options& options) {
  const auto fails = [&](const Recipe& smaller) {
    return differs_from_reference(smaller, options);
  };
  const std::vector<Var> outputs = random_graph(shrink(recipe, fails), options).values();
  std::vector<Var> inputs = inputs_of(outputs);
  for (Var& input : inputs) input = as_constant(input);
  const std::string name = "seed_" + std::to_string(recipe.seed);
  to_module(outputs).save(name + ".ingot");
  if (!inputs.empty()) to_module(inputs).save(name + "_inputs.ingot");
  std::cerr << "Its smallest failing part is in " << name << ".ingot:\n" << explain(outputs);
}

void compare_with_reference(const Recipe& recipe) {
  const std::vector<Var> expected = random_graph(recipe, kReference).values();
  compute(expected);
  for (const Options& options : compiling_backends(recipe.seed)) {
    try {
      const RandomGraph actual = random_graph(recipe, options);
      compute(actual.values());
      for (size_t index = 0; index < expected.size(); ++index)
        expect_close(actual.outputs[index].value, expected[index], actual.outputs[index].tolerance);
    } catch (...) {
      report(recipe.seed, options);
      save_shrunk(recipe, options);
      throw;
    }
  }
}

INGOT_TEST("backend/random/small_graphs") {
  for_each_seed(1500, [](uint64_t seed) { compare_with_reference({seed, 600}); });
}

// These have several blocks, strips and tasks.
INGOT_TEST("backend/random/large_graphs") {
  for_each_seed(100, [](uint64_t seed) { compare_with_reference({seed, 60000}); });
}

// With the shape that it was built with, or less along one axis.
void rewrite(Draws& draws, const Var& input, Shape shape) {
  if (!shape.empty() && draws.from(0, 2) == 0) {
    int64_t& extent = shape[draws.from(0, std::ssize(shape) - 1)];
    extent = std::min(extent, draws.from(1, std::max<int64_t>(extent, 1)));
  }
  input->resize(shape);
  std::vector<int64_t> numbers(input->getInfo()->size);
  for (int64_t& number : numbers) number = draws.from(0, 3);
  input->input(tensor(input->dtype(), shape, to_scalars(numbers)));
}

bool throws(const Var& x) {
  try {
    x->readMap<void>();
    return false;
  } catch (const Error&) {
    return true;
  }
}

// The expected value comes from a new graph, which nothing has been read from.
void read_one_output(Draws& draws, const Recipe& recipe, const RandomGraph& graph) {
  const RandomGraph fresh = random_graph(recipe, kReference);
  for (size_t index = 0; index < fresh.inputs.size(); ++index)
    fresh.inputs[index]->input(graph.inputs[index]);
  const int64_t index = draws.from(0, std::ssize(graph.outputs) - 1);
  const auto& [value, tolerance] = graph.outputs[index];
  // Shapes that no longer fit must do no harm to the reads that follow.
  if (throws(fresh.outputs[index].value)) return static_cast<void>(throws(value));
  expect_close(value, fresh.outputs[index].value, tolerance);
}

INGOT_TEST("backend/random/writes_resizes_and_reads") {
  for_each_seed(300, [](uint64_t seed) {
    Draws draws(seed);
    const Recipe recipe{seed, 600};
    const std::vector<Options> choices = compiling_backends(seed);
    const Options& options = choices[draws.from(0, std::ssize(choices) - 1)];
    const RandomGraph graph = random_graph(recipe, options);
    const RandomGraph as_built = random_graph(recipe, kReference);
    try {
      if (draws.from(0, 1) == 0) compute(graph.values());
      for (int action = 0; action < 12; ++action) {
        if (graph.inputs.empty() || draws.from(0, 1) == 0) {
          read_one_output(draws, recipe, graph);
        } else {
          const int64_t index = draws.from(0, std::ssize(graph.inputs) - 1);
          rewrite(draws, graph.inputs[index], as_built.inputs[index]->shape());
        }
      }
    } catch (...) {
      report(seed, options);
      throw;
    }
  });
}

// The planted fault is any matrix product.
INGOT_TEST("backend/shrinking_keeps_the_fault_and_little_else") {
  const auto text_of = [](const Recipe& recipe) {
    return to_text(random_graph(recipe, kReference).values());
  };
  const auto fails = [&](const Recipe& recipe) {
    return text_of(recipe).find("matmul(") != std::string::npos;
  };
  int found = 0;
  for (uint64_t seed = 0; found < 10; ++seed) {
    if (!fails({seed, 600})) continue;
    ++found;
    const Recipe small = shrink({seed, 600}, fails);
    check(fails(small), "the fault is lost");
    const RandomGraph graph = random_graph(small, kReference);
    check(graph.outputs.size() == 1, "several outputs are left");
    check(graph.steps.size() == small.cuts.size() + 1, "several steps are left");
  }
}

}  // namespace
}  // namespace ingot::testing
