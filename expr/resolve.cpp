#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "expr/evaluation.h"
#include "expr/slot.h"

namespace ingot {
namespace {

// What tracing a definition showed: its result types, or else an operand whose contents it read
// first. In that case the search goes on with those contents added to the key.
struct Traced {
  std::vector<TensorType> types;
  int reads_operand = -1;
};

using Memo = absl::flat_hash_map<Fingerprint, Traced>;

Memo& memo() {
  constexpr size_t kMostEntries = 4096;
  thread_local Memo entries;
  if (entries.size() > kMostEntries) entries.clear();
  return entries;
}

// A change of sign or of a NaN's bits must change the key, so reals go in as their bytes.
void add_attribute(Fingerprint& key, const Attribute& attribute) {
  const auto add = [&]<typename T>(const T& value) {
    const auto bytes_of = [](const double* reals, size_t count) {
      return std::string_view(reinterpret_cast<const char*>(reals), count * sizeof(double));
    };
    if constexpr (std::is_same_v<T, double>) {
      key.add(bytes_of(&value, 1));
    } else if constexpr (std::is_same_v<T, std::vector<double>>) {
      key.add(bytes_of(value.data(), value.size()));
    } else {
      key.add(value);
    }
  };
  key.add(attribute.name, attribute.value.index());
  std::visit(add, attribute.value);
}

// Stops a trace at an operand whose contents are not at hand.
struct NeedsOperand {
  int position;
};

Traced trace_call(const Call& call) {
  Trace trace;
  trace.read_input = [&](int position) {
    const auto found =
        std::ranges::find(call.read_operands, position, &std::pair<int, Tensor>::first);
    if (found != call.read_operands.end()) return found->second;
    throw NeedsOperand{position};
  };
  Values inputs(call.operands.size());
  for (int position = 0; position < std::ssize(inputs); ++position) {
    const SlotPointer& operand = call.operands[position];
    if (!operand) continue;
    const Known known = operand->role == Slot::kConstant ? Known::AtBind : Known::AtRun;
    inputs[position] = {trace, trace.graph.add_input(operand->type, position, known)};
  }
  const SlotPointer first = call.model || call.results.empty() ? nullptr : call.results[0].lock();
  try {
    Traced traced;
    for (const Value& result :
         expand(*call.op, trace, inputs, call.attributes, first ? first->label : "")) {
      traced.types.push_back(result.type());
    }
    return traced;
  } catch (const NeedsOperand& needs) {
    return {{}, needs.position};
  }
}

void infer_types(Call& call) {
  Fingerprint key = call.model ? *call.model : Fingerprint().add(call.op.get());
  for (const Attribute& attribute : call.attributes) add_attribute(key, attribute);
  for (const SlotPointer& operand : call.operands) {
    if (operand) {
      key.add(operand->type, operand->role == Slot::kConstant);
    } else {
      key.add(0);
    }
  }
  while (true) {
    Memo& entries = memo();
    auto found = entries.find(key);
    if (found == entries.end()) found = entries.emplace(key, trace_call(call)).first;
    const Traced& traced = found->second;
    if (const int position = traced.reads_operand; position >= 0) {
      const Tensor contents = read_for_shape(call.operands[position]);
      call.read_operands.emplace_back(position, contents);
      key.add(contents.bytes());
      continue;
    }
    if (traced.types.size() != call.results.size()) {
      fail(call.op->name, ": it gives ", traced.types.size(), " results, not ",
           call.results.size());
    }
    for (size_t index = 0; index < call.results.size(); ++index) {
      if (const SlotPointer result = call.results[index].lock()) result->type = traced.types[index];
    }
    call.signature = key;
    return;
  }
}

std::string waiting_for(const Slot& slot) {
  if (slot.call) return slot.call->waiting_for;
  if (std::ranges::count(slot.type.shape, -1) == 0) return {};
  return text(slot.describe(), " has a free dimension; resize it first");
}

bool is_current(const Slot& slot) {
  return !slot.call || slot.call->resolved_at > slot.call->last_change();
}

}  // namespace

void resolve_call(Call& call) {
  call.read_operands.clear();
  call.waiting_for.clear();
  for (const SlotPointer& operand : call.operands) {
    if (!operand) continue;
    call.clock =
        ShapeClock::join(call.clock, operand->call ? operand->call->clock : operand->clock);
    if (call.waiting_for.empty()) call.waiting_for = waiting_for(*operand);
  }
  try {
    if (call.waiting_for.empty()) infer_types(call);
  } catch (const NotYetKnown& unknown) {
    call.waiting_for = unknown.what();
  }
  call.resolved_at = next_stamp();
}

std::string update_types(Slot& slot) {
  if (is_current(slot)) return waiting_for(slot);
  // Each entry is a call and the next of its operands to look at.
  std::vector<std::pair<std::shared_ptr<Call>, size_t>> path{{slot.call, 0}};
  while (!path.empty()) {
    auto& [call, next] = path.back();
    if (next == call->operands.size()) {
      resolve_call(*call);
      path.pop_back();
    } else if (const SlotPointer& operand = call->operands[next++];
               operand && !is_current(*operand)) {
      path.emplace_back(operand->call, 0);
    }
  }
  return waiting_for(slot);
}

const TensorType& require_type(Slot& slot) {
  const std::string reason = update_types(slot);
  if (!reason.empty()) throw NotYetKnown(reason);
  return slot.type;
}

}  // namespace ingot
