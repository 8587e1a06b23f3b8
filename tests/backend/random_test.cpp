#include <cstdlib>
#include <iostream>
#include <string>

#include "ingot/testing.h"
#include "tests/backend/random_graph.h"

namespace ingot::testing {
namespace {

uint64_t number_from_environment(const char* name, uint64_t fallback) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoull(value) : fallback;
}

std::vector<Var> values_of(const std::vector<RandomOutput>& outputs) {
  std::vector<Var> values;
  values.reserve(outputs.size());
  for (const RandomOutput& output : outputs) values.push_back(output.value);
  return values;
}

std::vector<RandomOutput> build(const Options& options, uint64_t seed, int64_t most_elements) {
  const Scope scope(options);
  return random_graph(seed, most_elements);
}

// INGOT_RANDOM_SEED and INGOT_RANDOM_GRAPHS choose other graphs, or more.
void compare_with_reference(uint64_t count, int64_t most_elements) {
  const uint64_t first = number_from_environment("INGOT_RANDOM_SEED", 0);
  const uint64_t end = first + number_from_environment("INGOT_RANDOM_GRAPHS", count);
  for (uint64_t seed = first; seed < end; ++seed) {
    const std::vector<RandomOutput> expected = build({.device = "reference"}, seed, most_elements);
    compute(values_of(expected));
    for (Options options : backends()) {
      if (options.device == "reference") continue;
      options.threads = static_cast<int>(seed % 3) + 1;
      try {
        const std::vector<RandomOutput> actual = build(options, seed, most_elements);
        compute(values_of(actual));
        for (size_t index = 0; index < actual.size(); ++index) {
          expect_close(actual[index].value, expected[index].value, actual[index].tolerance);
        }
      } catch (...) {
        std::cerr << "Seed " << seed << " fails on " << options.isa
                  << (options.fuse == false ? ", unfused" : "") << ":\n";
        std::cerr << explain(values_of(build(options, seed, most_elements)));
        throw;
      }
    }
  }
}

INGOT_TEST("backend/random/small_graphs") { compare_with_reference(1500, 600); }

// These have several blocks, strips and tasks.
INGOT_TEST("backend/random/large_graphs") { compare_with_reference(100, 60000); }

}  // namespace
}  // namespace ingot::testing
