#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/refusals.h"
#include "formats/tflite/table.h"
#include "ingot/module.h"

// The parts of a TFLite file that Ingot reads. They point into its bytes, and every index in them
// has been checked.
namespace ingot::tflite {

struct ElementType {
  std::string_view name;
  /// What holds one element. Types that Ingot lacks have none.
  std::optional<DType::Kind> dtype = {};
  /// Set where a file packs several elements into a byte.
  int packed_bits = 0;
};

struct TensorDef {
  std::string name;
  ElementType type;
  Shape shape;
  /// Like `shape`, with -1 for a free dimension.
  Shape signature;
  bool has_rank = true;
  /// Empty unless it is a constant.
  std::string_view data;
  Table sparsity;
  std::optional<Quantization> quantization;
  /// Where each block along the last axis has parameters of its own, the tensors that hold them.
  struct Blocks {
    int scales;
    int zero_points;
    int size;
  };
  std::optional<Blocks> blocks;
  bool is_variable = false;
  /// What Ingot lacks to read it, if anything.
  std::string_view obstacle;

  /// Throws `Unsupported` if there is none.
  DType dtype() const;
  int rank() const { return static_cast<int>(shape.size()); }
  /// -1 if the file does not fix it.
  int64_t extent(int axis) const { return axis >= 0 && axis < rank() ? signature[axis] : -1; }
  bool is_complex() const { return type.name.starts_with("complex"); }
  bool is_handle() const { return type.name == "resource"; }
  /// Wider integers are biases or plain numbers, whatever scale they carry.
  bool is_quantized() const { return (quantization || blocks) && dtype().bytes() <= 2; }
};

struct Operator {
  /// The builtin op's name, or the custom op's.
  std::string name;
  bool is_custom = false;
  /// Indices of tensors. An absent one is -1.
  Shape inputs;
  Shape outputs;
  Shape intermediates;
  /// The place of the options' type in their union. The second union counts from `kSecondUnion`.
  int options_type = 0;
  Table options;
  std::string_view custom_options;
};
inline constexpr int kSecondUnion = 256;

struct Subgraph {
  std::vector<TensorDef> tensors;
  Shape inputs;
  Shape outputs;
  std::vector<Operator> operators;
};

/// A subgraph, with names for its inputs and outputs.
struct Signature {
  struct Port {
    std::string name;
    int64_t tensor;
  };
  std::string name;
  int64_t subgraph = 0;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

struct Model {
  std::vector<Subgraph> subgraphs;
  std::vector<Signature> signatures;
};

Model parse_model(std::string_view file);

/// `list[index]`, where the index comes from the file.
template <typename T>
const T& entry(const std::vector<T>& list, int64_t index, std::string_view what) {
  if (index < 0 || index >= std::ssize(list)) fail_damaged("there is no ", what, " ", index);
  return list[index];
}

}  // namespace ingot::tflite
