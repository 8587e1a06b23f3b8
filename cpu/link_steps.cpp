#include "cpu/link_steps.h"

namespace ingot::cpu {
namespace {

uint16_t cursor_offset(int stream) { return static_cast<uint16_t>(stream * sizeof(Cursor)); }

StepForms forms_of(Opcode opcode) {
  StepForms forms{};
  opcode(forms);
  return forms;
}

Opcode pair_of(const DraftStep& first, const DraftStep& second, const OpcodePair* pair) {
  for (; pair->both != nullptr && !second.keeps_accumulator; ++pair) {
    if (pair->first == first.opcode && pair->second == second.opcode) return pair->both;
  }
  return nullptr;
}

}  // namespace

void pair_steps(std::vector<DraftStep>& drafts, const OpcodePair* pairs) {
  std::vector<DraftStep> paired;
  for (DraftStep& draft : drafts) {
    paired.push_back(std::move(draft));
    while (paired.size() > 1) {
      DraftStep& first = paired.end()[-2];
      Opcode both = pair_of(first, paired.back(), pairs);
      if (both == nullptr) break;
      first.opcode = both;
      first.keeps_accumulator = false;
      first.streams.insert(first.streams.end(), paired.back().streams.begin(),
                           paired.back().streams.end());
      paired.pop_back();
    }
  }
  drafts = std::move(paired);
}

std::vector<Step> link_steps(const std::vector<DraftStep>& drafts, const StepTable& table,
                             bool whole_chunks) {
  Opcode load = table.load(DType::Float32, Operand::Vector);
  Opcode store = whole_chunks ? table.store(DType::Float32) : nullptr;
  std::vector<Step> steps;
  for (auto draft = drafts.begin(); draft != drafts.end(); ++draft) {
    const auto next = [&] { return draft + 1 != drafts.end() ? draft[1].opcode : nullptr; };
    Step step{};
    const bool loads =
        draft->opcode == load && next() != nullptr && forms_of(next()).code[1][0] != nullptr;
    if (loads) step.loads_from = cursor_offset(draft++->streams[0]);

    const StepForms all_forms = forms_of(draft->opcode);
    const auto& forms = all_forms.code[loads ? 1 : 0];
    const auto& sweeps = all_forms.sweeps[loads ? 1 : 0];
    step.function = draft->function;
    for (size_t index = 0; index < draft->streams.size(); ++index) {
      step.operands[index] = cursor_offset(draft->streams[index]);
    }
    const bool stores =
        next() != nullptr && (next() == store || next() == table.spill) && forms[1] != nullptr;
    if (stores) step.stores_to = cursor_offset((++draft)->streams[0]);
    step.loads = loads;
    step.stores = stores;
    step.code = forms[stores ? 1 : 0];
    if (steps.empty() && next() == nullptr) step.sweep = sweeps[stores ? 1 : 0];
    steps.push_back(step);
  }
  steps.back().is_last = true;
  return steps;
}

}  // namespace ingot::cpu
