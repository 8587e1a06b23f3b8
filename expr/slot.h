#pragma once

#include <absl/container/inlined_vector.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "backend/device.h"
#include "expr/op.h"

// The graph of op calls behind users' `Var`s. Edges point only from a result to its operands, so a
// constant can be in many threads' graphs at once. Nothing is pushed to dependants when an input
// changes: they compare the input's stamps with their own.
namespace ingot {

/// A moment, from one counter for the whole process.
using Stamp = uint64_t;
Stamp next_stamp();

/// When a shape or the structure last changed in a set of connected graphs. Calls that share an
/// input share a clock, which is a set of a union-find forest.
class ShapeClock {
 public:
  /// Either may be null.
  static std::shared_ptr<ShapeClock> join(const std::shared_ptr<ShapeClock>& a,
                                          const std::shared_ptr<ShapeClock>& b);
  /// For a change whose dependants have no clock in common: a constant has become an input.
  static void tick_all();
  static Stamp last_tick_of_all();

  void tick();
  Stamp last_tick() const;

 private:
  std::shared_ptr<ShapeClock> parent_;
  int rank_ = 0;
  Stamp last_tick_ = 0;
};

struct Call;
struct Evaluation;

/// A caller's buffer.
struct Borrowed {
  std::byte* data;
  /// In elements from `data`.
  Strided positions;
  /// Set where it lies on a device. The caller's own work on it is in `stream`.
  DeviceMemory* memory = nullptr;
  void* stream = nullptr;
};

/// An input, a constant, or one result of a call.
struct Slot : Variable, std::enable_shared_from_this<Slot> {
  enum Role : uint8_t { kInput, kConstant, kResult };

  // This and `Call`'s are not defaulted here, since `make_shared` would then clear all bytes first.
  Slot();

  Role role = kResult;
  TensorType type;
  Dimensionformat format = NCHW;
  std::string label;
  Info info;
  std::once_flag info_started;
  /// The `Var`s that point here. An input with none can no longer be written.
  std::atomic<int> handles = 0;

  std::shared_ptr<Storage> storage;
  std::optional<Borrowed> borrowed;
  /// A copy on the device whose plan last read or wrote it. A constant has none: see `shared_copy`.
  std::shared_ptr<Storage> mirror;
  // Which copies hold the value. A buffer that is borrowed on a device always does.
  bool is_on_host = true;
  bool is_in_mirror = false;

  // An input's state.
  std::shared_ptr<ShapeClock> clock;
  bool is_written = false;
  bool is_mapped = false;
  /// Whether some shape depends on its contents, so that a write counts as a resize.
  bool feeds_shape = false;
  /// Whether something found it unwritten, and must look again after the next write.
  bool is_awaited = false;
  Stamp written_at = 0;
  /// For a result, when it was last bound to a buffer.
  Stamp resized_at = 0;

  // A result's state.
  std::shared_ptr<Call> call;
  std::shared_ptr<Evaluation> evaluation;

  /// What `replace` has put in its place. Its call copies that, and writes go there.
  Var replacement;

  /// Whether it is a result of an eager op. One is computed whenever its type is worked out.
  bool is_eager() const;
  /// Such as `input "image" (float32[1,3,?,?])`.
  std::string describe() const;
  void update_info();
  /// Own storage of the present type's size.
  std::byte* own_data();
  /// Where the host has room for the value, dense: a borrowed buffer, or else own storage.
  std::byte* dense_data();
  /// Turns a computed result into a constant.
  void drop_history();
};

using SlotPointer = std::shared_ptr<Slot>;

inline Slot& slot_of(Variable& variable) { return static_cast<Slot&>(variable); }
inline SlotPointer slot_pointer(const Var& var) {
  return std::static_pointer_cast<Slot>(var.shared());
}

struct Call {
  Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  std::shared_ptr<const Op> op;
  /// Set for a model.
  std::optional<Fingerprint> model;
  /// Null where an input is absent.
  absl::InlinedVector<SlotPointer, 3> operands;
  Attributes attributes;
  Settings settings;
  absl::InlinedVector<std::weak_ptr<Slot>, 1> results;

  // What the operands' present shapes imply. It holds until the clock's next tick.
  std::shared_ptr<ShapeClock> clock;
  Stamp resolved_at = 0;
  /// Why the shapes are not known yet, or nothing if they are.
  std::string waiting_for;
  /// The operands whose contents the definition read, by position.
  std::vector<std::pair<int, Tensor>> read_operands;
  /// Equal for calls that expand to the same primitives.
  Fingerprint signature;

  Stamp last_change() const;
};

/// Thrown where an input's shape or contents are needed and not there. Building an op waits on it.
class NotYetKnown : public Error {
 public:
  using Error::Error;
};

/// The results of a call of an eager op, whose operands' types are up to date.
std::vector<Tensor> evaluate_eagerly(const Call& call);
/// Works out a call's result types from operands that are up to date.
void resolve_call(Call& call);
/// Brings the types of `slot` and its history up to date. Returns why that is not possible yet, or
/// nothing.
std::string update_types(Slot& slot);
/// `update_types`, but it throws `NotYetKnown`.
const TensorType& require_type(Slot& slot);

}  // namespace ingot
