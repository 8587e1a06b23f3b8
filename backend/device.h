#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backend/stage.h"

namespace ingot {

/// A compiled kernel. It is immutable, so that any number of runs may share it.
class Executable {
 public:
  virtual ~Executable() = default;

  /// `addresses` has an entry for each of the plan's buffers. A device with memory of its own only
  /// queues the work, and gets two more entries: the scratch, and an `IndexFault`.
  virtual void run(std::byte* const* addresses) const = 0;

  /// Only a device with memory of its own is asked these.
  virtual int64_t scratch_bytes() const { return 0; }
  virtual bool may_fault() const { return false; }
};

/// Where a queued kernel reports a gather's index that is out of range. It starts as zeros.
struct IndexFault {
  int64_t index;
  int64_t extent_plus_one;
};

/// Rearranges constant weights into the form that a device's kernel reads.
struct Packer {
  /// Equal for packers that make the same of the same tensor, whatever the input's shape.
  Fingerprint recipe;
  /// Null where the kernel reads them as they are.
  std::function<std::shared_ptr<Storage>(const Tensor& weights, int threads)> pack;
  /// Where the packed form can stand in for weights of this type, how to go to it and back.
  std::function<std::optional<Storage::Rearrangement>(const TensorType& weights, int threads)>
      rearrange = nullptr;
};

/// The sizes that the passes fit their work to.
struct DeviceTraits {
  /// The points of a stage that one strip should cover.
  int64_t strip_points;
  /// The most scratch that a strip may use.
  int64_t most_local_bytes;
  /// The shortest run of neighbouring elements that a loop handles at full speed.
  int64_t run_length;
  /// Work of more than `parallel_points` needs at least `fewest_strips` to keep the device busy.
  int64_t parallel_points;
  int64_t fewest_strips;
};

/// All that the compiler knows of the hardware.
class Device {
 public:
  virtual ~Device() = default;

  /// Such as `cpu/avx2`.
  virtual std::string name() const = 0;
  virtual DeviceTraits traits() const = 0;
  /// Null for a device that works in the host's memory.
  virtual DeviceMemory* memory() const { return nullptr; }
  /// The device that folds constants and runs routines for it.
  virtual const Device& host() const { return *this; }

  /// Whether it wants this convolution, pool or matrix product for a kernel of its own. Any other
  /// becomes views, maps and a reduction.
  virtual bool accepts(const Node& product, const Node& input, const Node& weights) const = 0;
  /// Whether a product's input is worth storing with its last axis innermost.
  virtual bool prefers_channels_last(const Product& product) const = 0;
  virtual Packer packer(const Product& product) const = 0;
  /// Whether it wants a block of stages that has products as one kernel of so many strips. With 0
  /// strips, whether it might.
  virtual bool accepts_block(std::span<const Stage* const> /*stages*/, int64_t /*strips*/) const {
    return false;
  }
  /// A chain is convolutions and pools that each read the picture of the one before. If the device
  /// wants these as one kernel, the rows that each picture but the last needs in memory at once,
  /// and then the rows of a strip of the last. Otherwise nothing.
  virtual Shape chain_rows(std::span<const Stage* const> /*chain*/, int /*threads*/) const {
    return {};
  }

  /// `threads` is 0 for as many as there are processors.
  virtual std::unique_ptr<Executable> compile(const Kernel& kernel,
                                              const std::vector<Buffer>& buffers,
                                              int threads) const = 0;
};

/// `Options`, resolved.
struct Settings {
  /// Null for the reference evaluator.
  const Device* device = nullptr;
  /// 0 where no one has chosen.
  int threads = 0;
  bool fuse = true;

  DeviceMemory* memory() const { return device != nullptr ? device->memory() : nullptr; }
};

}  // namespace ingot
