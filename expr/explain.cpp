#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <chrono>
#include <variant>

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

// A region, or else a call of an eager op.
using Part = std::variant<Region, const Call*>;

// The parts that compute `wanted` from inputs and constants alone, in the order that they run.
std::vector<Part> parts_for(std::vector<SlotPointer> wanted) {
  for (const SlotPointer& slot : wanted) require_type(*slot);
  std::vector<Part> parts;
  absl::flat_hash_set<const Slot*> covered;
  const auto is_covered = [&](const SlotPointer& slot) {
    return !slot || !slot->call || covered.contains(slot.get());
  };
  std::vector<std::vector<SlotPointer>> requests{std::move(wanted)};
  while (!requests.empty()) {
    std::vector<SlotPointer>& request = requests.back();
    std::erase_if(request, is_covered);
    if (request.empty()) {
      requests.pop_back();
    } else if (const auto eager = std::ranges::find_if(request, &Slot::is_eager);
               eager != request.end()) {
      const Call& call = *(*eager)->call;
      if (!std::ranges::all_of(call.operands, is_covered)) {
        requests.emplace_back(call.operands.begin(), call.operands.end());
        continue;
      }
      for (const std::weak_ptr<Slot>& result : call.results) covered.insert(result.lock().get());
      parts.emplace_back(&call);
    } else {
      Region region(request, false);
      std::vector<SlotPointer> earlier = region.missing();
      earlier.insert(earlier.end(), region.eager().begin(), region.eager().end());
      if (!std::ranges::all_of(earlier, is_covered)) {
        requests.push_back(std::move(earlier));
        continue;
      }
      for (const SlotPointer& result : region.results()) covered.insert(result.get());
      parts.emplace_back(std::move(region));
    }
  }
  return parts;
}

Plan describe(const Call& eager) {
  Plan::Kernel kernel{.kind = "eager",
                      .device = "host",
                      .ops = {eager.model ? eager.op->summary : eager.op->name},
                      .results = {}};
  for (const std::weak_ptr<Slot>& result : eager.results) {
    if (const SlotPointer slot = result.lock()) kernel.results.push_back(to_string(slot->type));
  }
  return {{kernel}};
}

// The median of each of `count` times that `run` measures.
template <typename Run>
std::vector<double> median_seconds(size_t count, int runs, Run run) {
  std::vector<std::vector<double>> samples(count);
  std::vector<double> seconds(count);
  run(seconds);
  for (int round = 0; round < runs; ++round) {
    run(seconds);
    for (size_t index = 0; index < count; ++index) samples[index].push_back(seconds[index]);
  }
  for (size_t index = 0; index < count; ++index) {
    std::ranges::sort(samples[index]);
    seconds[index] = samples[index][runs / 2];
  }
  return seconds;
}

Plan profile(const Region& region, int runs) {
  Evaluation evaluation(region, region.described_plan());
  Plan plan = evaluation.plan->description();
  const std::vector<double> seconds = median_seconds(
      plan.kernels.size(), runs, [&](std::span<double> times) { evaluation.run(times); });
  for (size_t index = 0; index < seconds.size(); ++index)
    plan.kernels[index].seconds = seconds[index];
  return plan;
}

Plan profile(const Call& eager, int runs) {
  using Clock = std::chrono::steady_clock;
  Plan plan = describe(eager);
  plan.kernels[0].seconds = median_seconds(1, runs, [&](std::span<double> times) {
    const auto start = Clock::now();
    evaluate_eagerly(eager);
    times[0] = std::chrono::duration<double>(Clock::now() - start).count();
  })[0];
  return plan;
}

void append(Plan& whole, const Plan& part) {
  whole.kernels.insert(whole.kernels.end(), part.kernels.begin(), part.kernels.end());
  whole.arena_bytes = std::max(whole.arena_bytes, part.arena_bytes);
}

}  // namespace

void compute(const std::vector<Var>& outputs) { evaluate(slots_of(outputs, "compute")); }

void Variable::compute(const std::vector<Var>& outputs, bool) { ingot::compute(outputs); }

void Variable::prepareCompute(const std::vector<Var>& outputs, bool) {
  std::vector<SlotPointer> pending = slots_of(outputs, "prepareCompute");
  for (const SlotPointer& slot : pending) require_type(*slot);
  std::erase_if(pending, [](const SlotPointer& slot) { return !slot->call; });
  while (!pending.empty()) {
    const Region region(pending, false);
    const auto evaluation = std::make_shared<Evaluation>(region, region.plan());
    evaluation->is_prepared = true;
    for (const SlotPointer& result : region.results()) {
      // Its sources would lack those of an argument that another plan has yet to compute.
      if (region.missing().empty() && !evaluation->sources.empty()) result->evaluation = evaluation;
      std::erase(pending, result);
    }
  }
}

Plan explain(const std::vector<Var>& outputs) {
  Plan plan;
  for (const Part& part : parts_for(slots_of(outputs, "explain"))) {
    const Region* region = std::get_if<Region>(&part);
    append(plan, region ? region->described_plan()->description()
                        : describe(*std::get<const Call*>(part)));
  }
  return plan;
}

Plan profile(const std::vector<Var>& outputs, int runs) {
  if (runs < 1) fail("profile: the number of runs is ", runs, " but must be positive");
  Plan plan;
  for (const Part& part : parts_for(slots_of(outputs, "profile"))) {
    const Region* region = std::get_if<Region>(&part);
    append(plan, region ? profile(*region, runs) : profile(*std::get<const Call*>(part), runs));
  }
  return plan;
}

}  // namespace ingot
