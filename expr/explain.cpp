#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "expr/evaluation.h"
#include "expr/region.h"

namespace ingot {
namespace {

std::vector<SlotPointer> slots_of(const std::vector<Var>& outputs, const char* function) {
  std::vector<SlotPointer> slots;
  for (const Var& output : outputs) {
    if (!output) fail(function, ": output ", slots.size(), " is a null Var");
    slots.push_back(slot_pointer(output));
  }
  return slots;
}

// The regions that compute `wanted` from inputs and constants alone, in the order that they run.
std::vector<Region> regions_for(std::vector<SlotPointer> wanted) {
  for (const SlotPointer& slot : wanted) require_type(*slot);
  std::vector<Region> regions;
  absl::flat_hash_set<const Slot*> covered;
  const auto is_covered = [&](const SlotPointer& slot) {
    return !slot->call || covered.contains(slot.get());
  };
  std::vector<std::vector<SlotPointer>> requests{std::move(wanted)};
  while (!requests.empty()) {
    std::erase_if(requests.back(), is_covered);
    if (requests.back().empty()) {
      requests.pop_back();
      continue;
    }
    Region region(requests.back(), false);
    if (!std::ranges::all_of(region.missing(), is_covered)) {
      requests.push_back(region.missing());
      continue;
    }
    for (const SlotPointer& result : region.results()) covered.insert(result.get());
    regions.push_back(std::move(region));
  }
  return regions;
}

void append(Plan& whole, const Plan& part) {
  whole.kernels.insert(whole.kernels.end(), part.kernels.begin(), part.kernels.end());
  whole.arena_bytes = std::max(whole.arena_bytes, part.arena_bytes);
}

}  // namespace

void compute(const std::vector<Var>& outputs) { evaluate(slots_of(outputs, "compute")); }

Plan explain(const std::vector<Var>& outputs) {
  Plan plan;
  for (const Region& region : regions_for(slots_of(outputs, "explain"))) {
    append(plan, region.described_plan()->description());
  }
  return plan;
}

Plan profile(const std::vector<Var>& outputs, int runs) {
  if (runs < 1) fail("profile: the number of runs is ", runs, " but must be positive");
  Plan plan;
  for (const Region& region : regions_for(slots_of(outputs, "profile"))) {
    Evaluation evaluation(region, region.described_plan());
    Plan part = evaluation.plan->description();
    std::vector<std::vector<double>> samples(part.kernels.size());
    std::vector<double> seconds(part.kernels.size());
    evaluation.run();
    for (int run = 0; run < runs; ++run) {
      evaluation.run(seconds);
      for (size_t index = 0; index < seconds.size(); ++index)
        samples[index].push_back(seconds[index]);
    }
    for (size_t index = 0; index < samples.size(); ++index) {
      std::ranges::sort(samples[index]);
      part.kernels[index].seconds = samples[index][runs / 2];
    }
    append(plan, part);
  }
  return plan;
}

}  // namespace ingot
