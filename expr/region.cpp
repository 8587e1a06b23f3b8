#include "expr/region.h"

#include <algorithm>

#include "backend/plan_cache.h"
#include "expr/call_log.h"
#include "expr/evaluation.h"
#include "expr/residence.h"

namespace ingot {
namespace {

Value add_argument(Trace& trace, const Slot& slot, int index, const DeviceMemory* memory) {
  const Known known = slot.role == Slot::kConstant ? Known::AtBind : Known::AtRun;
  const Strided* strides = strides_of(slot, memory);
  if (strides == nullptr) return {trace, trace.graph.add_input(slot.type, index, known)};
  const auto [lowest, highest] = strides->bounds();
  const NodeId span =
      trace.graph.add_input({slot.type.dtype, {highest - lowest + 1}}, index, known);
  return view({trace, span}, {strides->shape, strides->strides, -lowest});
}

}  // namespace

Values inline_history(std::span<const SlotPointer> results, Trace& trace,
                      absl::FunctionRef<Value(const Slot&)> input_value) {
  absl::flat_hash_map<const Slot*, Value> values{{nullptr, Value()}};
  const auto is_done = [&](const SlotPointer& slot) { return values.contains(slot.get()); };
  for (std::vector<SlotPointer> pending(results.begin(), results.end()); !pending.empty();) {
    const SlotPointer slot = pending.back();
    if (is_done(slot)) {
      pending.pop_back();
    } else if (!slot->call) {
      values[slot.get()] = slot->role == Slot::kInput
                               ? input_value(*slot)
                               : constant(trace, {slot->type, slot->storage});
    } else if (const Call& call = *slot->call; !std::ranges::all_of(call.operands, is_done)) {
      pending.insert(pending.end(), call.operands.begin(), call.operands.end());
    } else {
      Values inputs;
      for (const SlotPointer& operand : call.operands) inputs.push_back(values[operand.get()]);
      const Values outputs = expand(*call.op, trace, inputs, call.attributes, "");
      for (size_t i = 0; i < outputs.size(); ++i) {
        if (const SlotPointer result = call.results[i].lock()) values[result.get()] = outputs[i];
      }
    }
  }
  Values inlined;
  for (const SlotPointer& result : results) inlined.push_back(values[result.get()]);
  return inlined;
}

Region::Region(std::span<const SlotPointer> wanted, bool reuse, const SlotSet& earlier)
    : settings_(wanted[0]->call->settings) {
  // Growing these step by step would be much of a small expression's cost.
  constexpr size_t kFew = 14;
  numbers_.reserve(kFew);
  calls_.reserve(kFew);
  arguments_.reserve(kFew);
  SlotSet is_result;
  for (const SlotPointer& slot : wanted) {
    if (!slot->call || !adopt_settings(slot->call->settings)) continue;
    if (is_result.insert(slot.get()).second) results_.push_back(slot);
  }
  wanted_count_ = results_.size();
  for (const SlotPointer& root : results_) add_history(root, reuse, earlier);

  // A model's outputs come together, so that reading them one by one runs it once.
  for (const std::shared_ptr<Call>& call : calls_) {
    if (!call->model || call->results.size() == 1) continue;
    for (const std::weak_ptr<Slot>& result : call->results) {
      SlotPointer sibling = result.lock();
      if (!sibling || number_of(*sibling) < 0 || (reuse && is_fresh(*sibling))) continue;
      if (is_result.insert(sibling.get()).second) results_.push_back(std::move(sibling));
    }
  }
  for (const SlotPointer& result : results_) key_.add(number_of(*result));
  key_.add(settings_.device, settings_.threads, settings_.fuse);
}

// A thread count that no one chose goes with any other.
bool Region::adopt_settings(const Settings& other) {
  if (other.device != settings_.device || other.fuse != settings_.fuse) return false;
  if (settings_.threads == 0) settings_.threads = other.threads;
  return other.threads == 0 || other.threads == settings_.threads;
}

int Region::number_of(const Slot& slot) const { return numbers_.at(&slot); }

void Region::add_history(const SlotPointer& root, bool reuse, const SlotSet& earlier) {
  if (numbers_.contains(root.get())) return;
  // Each entry is a call and the next of its operands to look at.
  absl::InlinedVector<std::pair<std::shared_ptr<Call>, size_t>, 16> path{{root->call, 0}};
  while (!path.empty()) {
    auto& [call, next] = path.back();
    if (next == call->operands.size()) {
      absl::InlinedVector<int, 4> operands;
      for (const SlotPointer& operand : call->operands) {
        if (operand) operands.push_back(number_of(*operand));
      }
      key_.add(call->signature, operands);
      for (const std::weak_ptr<Slot>& result : call->results) {
        if (const SlotPointer slot = result.lock()) numbers_.emplace(slot.get(), result_count_);
        ++result_count_;
      }
      calls_.push_back(std::move(call));
      path.pop_back();
      continue;
    }
    const SlotPointer& operand = call->operands[next++];
    if (!operand || numbers_.contains(operand.get())) continue;
    if (operand->is_eager()) {
      eager_.push_back(operand);
    } else if (operand->call && reuse && is_fresh(*operand)) {
      freeze_if_final(*operand);
    } else if (operand->call && !earlier.contains(operand.get())) {
      if (adopt_settings(operand->call->settings)) {
        path.emplace_back(operand->call, 0);
        continue;
      }
      missing_.push_back(operand);
    }
    numbers_.emplace(operand.get(), -1 - static_cast<int>(arguments_.size()));
    arguments_.push_back(operand);
    key_.add(operand->type, operand->role == Slot::kConstant);
    if (const Strided* strides = strides_of(*operand, settings_.memory())) key_.add(*strides);
  }
}

Graph Region::trace(bool with_labels, CallLog* log) const {
  Trace trace;
  trace.log = log;
  Values arguments;
  Values results;
  for (const SlotPointer& argument : arguments_) {
    arguments.push_back(
        add_argument(trace, *argument, static_cast<int>(arguments.size()), settings_.memory()));
  }
  const auto value_of = [&](const Slot& slot) {
    const int number = number_of(slot);
    return number < 0 ? arguments[-1 - number] : results[number];
  };
  for (const std::shared_ptr<Call>& call : calls_) {
    Values inputs;
    for (const SlotPointer& operand : call->operands) {
      inputs.push_back(operand ? value_of(*operand) : Value());
    }
    for (const auto& [position, contents] : call->read_operands) {
      const Value operand = std::exchange(inputs[position], constant(trace, contents));
      if (log != nullptr) log->identify(inputs[position], operand);
    }
    const SlotPointer named = with_labels && !call->model ? call->results[0].lock() : nullptr;
    const Values outputs =
        expand(*call->op, trace, inputs, call->attributes, named ? named->label : "");
    results.insert(results.end(), outputs.begin(), outputs.end());
  }
  Values outputs;
  for (const SlotPointer& result : results_)
    trace.graph.outputs.push_back(outputs.emplace_back(value_of(*result)).id());
  if (log != nullptr) log->note_ends(arguments, outputs);
  return std::move(trace.graph);
}

std::shared_ptr<const CompiledPlan> Region::plan() const {
  std::shared_ptr<const CompiledPlan> plan = find_plan(key_);
  if (plan) return plan;
  plan = std::make_shared<CompiledPlan>(trace(false), settings_);
  std::vector<Fingerprint> models;
  for (const std::shared_ptr<Call>& call : calls_) {
    if (call->model) models.push_back(*call->model);
  }
  remember_plan(key_, plan, std::move(models));
  return plan;
}

std::shared_ptr<const CompiledPlan> Region::described_plan() const {
  return std::make_shared<CompiledPlan>(trace(true), settings_, CompileOptions{.describe = true});
}

}  // namespace ingot
