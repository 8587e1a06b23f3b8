#include "expr/slot.h"

#include <algorithm>

#include "expr/evaluation.h"

namespace ingot {
namespace {

std::atomic<Stamp> latest_stamp = 0;
std::atomic<Stamp> latest_tick_of_all = 0;

}  // namespace

Stamp next_stamp() { return latest_stamp.fetch_add(1, std::memory_order_relaxed) + 1; }

std::shared_ptr<ShapeClock> ShapeClock::join(const std::shared_ptr<ShapeClock>& a,
                                             const std::shared_ptr<ShapeClock>& b) {
  if (!a || !b || a == b) return a ? a : b;
  const auto root_of = [](const std::shared_ptr<ShapeClock>* clock) {
    while ((*clock)->parent_) clock = &(*clock)->parent_;
    return *clock;
  };
  std::shared_ptr<ShapeClock> root = root_of(&a);
  std::shared_ptr<ShapeClock> other = root_of(&b);
  if (root == other) return root;
  if (root->rank_ < other->rank_) std::swap(root, other);
  root->rank_ = std::max(root->rank_, other->rank_ + 1);
  root->last_tick_ = std::max(root->last_tick_, other->last_tick_);
  other->parent_ = root;
  return root;
}

void ShapeClock::tick_all() { latest_tick_of_all = next_stamp(); }

Stamp ShapeClock::last_tick_of_all() { return latest_tick_of_all.load(std::memory_order_relaxed); }

void ShapeClock::tick() {
  if (parent_) return parent_->tick();
  last_tick_ = next_stamp();
}

Stamp ShapeClock::last_tick() const { return parent_ ? parent_->last_tick() : last_tick_; }

Slot::Slot() = default;

std::string Slot::describe() const {
  constexpr const char* kRoles[] = {"input", "constant", "computed value"};
  return text(kRoles[role], label.empty() ? "" : text(" \"", label, "\""), " (", to_string(type),
              ")");
}

bool Slot::is_eager() const { return call && call->op->is_eager; }

void Slot::update_info() {
  const bool is_free = std::ranges::count(type.shape, -1) > 0;
  info = {format,
          {type.shape.begin(), type.shape.end()},
          type.dtype,
          static_cast<size_t>(is_free ? 0 : type.size())};
}

std::byte* Slot::own_data() {
  const int64_t bytes = type.bytes();
  if (!storage || storage->bytes() != bytes) {
    storage.reset();
    storage = std::make_shared<Storage>(bytes);
  }
  return storage->data();
}

std::byte* Slot::dense_data() {
  const bool is_lent = borrowed && !borrowed->memory && borrowed->positions.is_contiguous();
  return is_lent ? borrowed->data : own_data();
}

void Slot::drop_history() {
  role = kConstant;
  mirror.reset();
  is_on_host = true;
  is_in_mirror = false;
  replacement = nullptr;
  if (call) {
    for (std::weak_ptr<Slot>& result : call->results) {
      if (result.lock().get() == this) result.reset();
    }
  }
  call.reset();
  evaluation.reset();
}

Call::Call() = default;

// Taking over the operands of each call that is about to die keeps a long chain off the stack.
Call::~Call() {
  while (!operands.empty()) {
    const SlotPointer operand = std::move(operands.back());
    operands.pop_back();
    if (operand.use_count() != 1 || operand->call.use_count() != 1) continue;
    for (SlotPointer& inherited : operand->call->operands) operands.push_back(std::move(inherited));
    operand->call->operands.clear();
  }
}

Stamp Call::last_change() const {
  return std::max(clock ? clock->last_tick() : 0, ShapeClock::last_tick_of_all());
}

}  // namespace ingot
