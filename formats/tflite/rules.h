#pragma once

#include <span>
#include <string_view>

#include "formats/tflite/node.h"

namespace ingot::tflite {

/// What an adapter gives: one result, several, or none where it has set the outputs itself.
struct Outputs {
  Outputs() = default;
  Outputs(Term one) : terms{one} {}
  Outputs(Terms several) : terms(std::move(several)) {}

  Terms terms;
};

/// How one TFLite op becomes calls of the op table.
struct Rule {
  std::string_view name;
  Form form;
  std::string_view op;
  /// The place of its options in their union, or 0 if none are read.
  int options_type = 0;
  /// Attributes, between spaces. `name=value` is fixed. `name:i2,1` lists the options' fields 2 and
  /// 1, which are of the kind `i` (`int32`), `d` (the same, but 1 by default), `b` (a byte), `f`
  /// (`float32`), `v` (a vector) or `p` (a padding). `activation` is applied to the result.
  std::string_view attributes = {};
  /// Null calls `op` on all the inputs.
  Outputs (*adapt)(Node&) = nullptr;
};
using Rules = std::span<const Rule>;

// Each file has the rules for one family of ops, beside their adapters.
Rules layer_rules();
Rules indexing_rules();
Rules recurrent_rules();
Rules control_rules();
Rules detection_rules();
Rules mediapipe_rules();

/// Adds the calls that `op` stands for, and sets its outputs. Throws `Unsupported` if none fit.
void apply_rule(Frame& frame, const Operator& op);

}  // namespace ingot::tflite
