#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backend/stage.h"

namespace ingot {

/// A compiled kernel. It is immutable, so that any number of runs may share it.
class Executable {
 public:
  virtual ~Executable() = default;

  /// `addresses` has an entry for each of the plan's buffers.
  virtual void run(std::byte* const* addresses) const = 0;
};

/// Rearranges constant weights into the form that a device's kernel reads.
struct Packer {
  /// Equal for packers that make the same of the same tensor, whatever the input's shape.
  Fingerprint recipe;
  /// Null where the kernel reads them as they are.
  std::function<std::shared_ptr<Storage>(const Tensor& weights)> pack;
};

/// The sizes that the passes fit their work to.
struct DeviceTraits {
  /// The points of a stage that one strip should cover.
  int64_t strip_points;
  /// The most scratch that a strip may use.
  int64_t most_local_bytes;
  /// The shortest run of neighbouring elements that a loop handles at full speed.
  int64_t run_length;
};

/// All that the compiler knows of the hardware.
class Device {
 public:
  virtual ~Device() = default;

  /// Such as `cpu/avx2`.
  virtual std::string name() const = 0;
  virtual DeviceTraits traits() const = 0;

  /// Whether it wants this convolution, pool or matrix product for a kernel of its own. Any other
  /// becomes views, maps and a reduction.
  virtual bool accepts(const Node& product, const Node& input, const Node& weights) const = 0;
  /// Whether a product's input is worth storing with its last axis innermost.
  virtual bool prefers_channels_last(const Product& product) const = 0;
  virtual Packer packer(const Product& product) const = 0;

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
};

}  // namespace ingot
