#pragma once

#include <optional>

#include "formats/tflite/frame.h"

namespace ingot::tflite {

/// How an op treats quantised tensors.
enum class Form : uint8_t {
  /// It works on the real numbers that they stand for.
  kReal,
  /// Likewise, but LiteRT takes the output's scale and zero point for the input's too.
  kSameScale,
  /// It works on the stored elements.
  kStored,
};

/// The fused activations, in the order of their codes.
enum Activation : uint8_t { kNone, kRelu, kReluToOne, kRelu6, kTanh, kSignBit };
Term activate(Term x, int activation);

Term dequantize(Term x, const Quantization& parameters, DType dtype);
Term quantize(Term x, const Quantization& parameters, DType dtype);

/// One operator on its way to becoming op calls. Its inputs are named by their positions.
class Node {
 public:
  Node(Frame& owner, const Operator& source, Form how)
      : frame(owner), builder(owner.builder), op(source), form(how) {}

  bool has(size_t input) const { return input < op.inputs.size() && op.inputs[input] >= 0; }
  /// What the file says of an input or an output, which must be there.
  const TensorDef& declared(size_t input) const;
  const TensorDef& output(size_t index = 0) const;

  // Each of these is absent where the input is.
  Content content(size_t input) const;
  Term stored(size_t input) const;
  /// As the op's form has it.
  Term operator[](size_t input);
  /// The input, of which `x` is a rearrangement, as real numbers.
  Term real(size_t input, Term x);
  /// `operator[]` for the weight of a product, with its last axis first if so asked.
  Term weight(size_t input, bool last_axis_first = false);
  /// A bias for the product of the inputs `x` and `weight`.
  Term bias(size_t input, size_t x, size_t weight);
  /// A bias whose integers count steps of `factor` times the scale of `weight`.
  Term scaled_bias(size_t input, float factor, size_t weight);
  Terms operands();

  /// The contents of an input, if it is a constant.
  std::optional<Shape> known_integers(size_t input) const;
  /// An input that must be one constant integer.
  int64_t axis(size_t input) const;

  /// The rule's op, with its attributes and any others.
  Term call(const Terms& inputs, const Attributes& others = {}) const;
  /// Gives a result the type of its output.
  Term store(Term result, const TensorDef& target) const;

  Frame& frame;
  Builder& builder;
  const Operator& op;
  Form form;
  /// Absent if they are not of the type that the op takes.
  Table options;
  std::string_view op_name;
  Attributes attributes;
  /// Whether the inputs are the imaginary halves of complex tensors.
  bool is_imaginary = false;

 private:
  Term real(size_t input, Term x, int axis_shift);

  bool has_dequantized_ = false;
};

}  // namespace ingot::tflite
