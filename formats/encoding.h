#pragma once

#include <optional>
#include <utility>

#include "formats/constant_values.h"

namespace ingot {

/// A quantised tensor's type, and the meaning of its integers.
struct Encoding : Quantization {
  DType dtype;

  bool is_per_tensor() const { return scale.size() == 1; }
  /// The least and the greatest integer of the type.
  std::pair<int64_t, int64_t> limits() const;
};

/// The encoding that the inputs `scale` and `zero_point` of a call give, if they are constants and
/// the scales are positive. `dtype` serves where there is no zero point.
std::optional<Encoding> read_encoding(const ConstantValues& constants, Program::ValueId scale,
                                      Program::ValueId zero_point, std::optional<DType> dtype);

/// The same for a call of `quantize`, or of `dequantize` on a tensor that may be known to have
/// `dtype`. There is none for scales by block.
std::optional<Encoding> read_encoding(const ConstantValues& constants,
                                      const Program::Statement& call, std::optional<DType> dtype);

/// The type of a constant or of an input of the program.
std::optional<DType> declared_dtype(const Program& program, const ConstantValues& constants,
                                    Program::ValueId id);

/// Whether it is a call of `quantize`, `dequantize` or a `qlinear_` op.
bool is_quantized_call(const Program::Statement& statement);

/// Fills in the `quantization` of the program, and of its inputs and outputs, from the scales that
/// its calls use. It serves formats whose tensors do not carry any.
void describe_quantization(Program& program);

}  // namespace ingot
