#include <algorithm>

#include "formats/tflite/rules.h"

// The layers that keep their state in variable tensors. The table's own recurrent ops lack the
// clipping, projection and normalisation that these have, so each is a loop.
namespace ingot::tflite {
namespace {

using enum Form;

constexpr size_t kNoInput = SIZE_MAX;

Term times_transposed(Term x, Term weight, Term bias = {}) {
  return emit("gemm", {x, weight, bias}, {{"transpose_b", 1}});
}

// The nearest number that `tensor` can hold.
Term rounded_as(Term x, const TensorDef& tensor) {
  if (!tensor.quantization) return x;
  return dequantize(quantize(x, *tensor.quantization, tensor.dtype()), *tensor.quantization,
                    tensor.dtype());
}

// A state as [batch, width], for the batch of a time-major `sequence`.
Term read_state(Node& node, size_t input, int64_t width, Term sequence) {
  const Term shape = concat({extent_of(sequence, 1), node.builder.list({1})}, 0);
  return emit("expand", {reshape(node[input], {-1, width}), shape});
}

void write_state(Node& node, size_t input, Term value) {
  const TensorDef& state = node.declared(input);
  if (!state.is_variable) fail_damaged("its state \"", state.name, "\" is not a variable");
  node.frame.set(node.op.inputs[input], {node.store(value, state)});
}

/// Where one direction of a layer finds its inputs.
struct Direction {
  size_t x;
  size_t weights;
  size_t state;
  /// A second sequence, and its weights.
  size_t extra = kNoInput;
  size_t extra_weights = kNoInput;
  bool is_backward = false;
};

/// Runs a layer over [steps, batch, features], with a second sequence that may be absent.
using Layer = Term (*)(Node& node, const Direction& direction, Term x, Term extra, int activation);

// The weights are those for the input and for the state, and then the bias.
Term rnn(Node& node, const Direction& direction, Term x, Term extra, int activation) {
  const size_t first = direction.weights;
  Term projected = times_transposed(x, node.weight(first), node[first + 2]);
  if (extra) projected = projected + times_transposed(extra, node.weight(direction.extra_weights));
  const Term recurrence = node.weight(first + 1);
  const Term start = read_state(node, direction.state, node.declared(first).extent(0), x);
  const Terms results = scan({start}, projected, [&](const Terms& states, Term slice) {
    const Term h = activate(times_transposed(states[0], recurrence) + slice, activation);
    return Terms{h, h};
  });
  write_state(node, direction.state, results[0]);
  return results[1];
}

/// The full LSTM. With integers it computes in floats, and rounds its state as LiteRT does.
class Lstm {
 public:
  Lstm(Node& node, const Direction& direction, int activation)
      : node_(node),
        direction_(direction),
        activation_(activation),
        first_gate_(node.has(at(kInputWeights)) ? kInput : kForget),
        is_integer_(node.declared(direction.x).is_quantized()),
        is_normalized_(node.op.inputs.size() == kNorms + kGates && node.has(kNorms + kForget)) {
    if (node.declared(at(kStateWeights) + kForget).rank() != 2)
      throw Unsupported("diagonal weights for the state");
  }

  Term run(Term x, Term extra) {
    Term projected =
        times_transposed(x, stacked(at(kInputWeights)), is_normalized_ ? Term() : biases());
    if (extra) projected = projected + times_transposed(extra, stacked(direction_.extra_weights));
    const Term recurrence = stacked(at(kStateWeights));
    const TensorDef& sizes = node_.declared(at(kStateWeights) + kForget);
    const Terms start{read_state(node_, direction_.state, sizes.extent(1), x),
                      read_state(node_, direction_.state + 1, sizes.extent(0), x)};
    const Terms results = scan(start, projected, [&](const Terms& states, Term slice) {
      return step(times_transposed(states[0], recurrence) + slice, states[1]);
    });
    write_state(node_, direction_.state, results[0]);
    write_state(node_, direction_.state + 1, results[1]);
    return results[2];
  }

 private:
  enum Gate : uint8_t { kInput, kForget, kCandidate, kOutput, kGates };
  // From the direction's first weight. The candidate has no peephole.
  enum Place : uint8_t {
    kInputWeights = 0,
    kStateWeights = 4,
    kPeepholes = 8,
    kBiases = 11,
    kProjection = 15,
    kProjectionBias
  };
  enum Option : uint8_t { kCellClip = 1, kProjectionClip };
  static constexpr size_t kNorms = 20;

  size_t at(int place) const { return direction_.weights + place; }

  // Without an input gate of its own, a cell takes in as much as it forgets.
  Term stacked(size_t first) {
    Terms parts;
    for (int gate = first_gate_; gate < kGates; ++gate) parts.push_back(node_.weight(first + gate));
    return concat(parts, 0);
  }

  Term biases() {
    Terms parts;
    for (int gate = first_gate_; gate < kGates; ++gate)
      parts.push_back(node_.bias(at(kBiases) + gate, direction_.x, at(kInputWeights + gate)));
    return concat(parts, 0);
  }

  Term clipped(Term x, Option option) const {
    const auto limit = node_.options.get<float>(option);
    return limit > 0 ? clip(x, -limit, limit) : x;
  }

  Term open(const Terms& sums, Gate gate, Term cell) {
    Term sum = sums[gate - first_gate_];
    const size_t peephole = at(kPeepholes) + std::min(gate, kCandidate);
    if (gate != kCandidate && node_.has(peephole)) sum = sum + node_.weight(peephole) * cell;
    if (is_normalized_) {
      // The integer kernel keeps ten bits after the point of what it has normalised.
      const Term bias = node_.scaled_bias(at(kBiases) + gate, 0x1p-10F, kNorms + gate);
      sum = emit("layer_norm", {sum, node_[kNorms + gate], bias}, {{"epsilon", 1e-8}});
    }
    // Its gates take numbers with three bits before the point.
    if (is_integer_) sum = clip(sum, -8, 8);
    return gate == kCandidate ? squash(sum) : emit("sigmoid", {sum});
  }

  Term squash(Term x) const { return activate(x, is_integer_ ? kTanh : activation_); }

  Term project(Term hidden) {
    constexpr size_t kHidden = 4;
    Term bias = node_[at(kProjectionBias)];
    if (is_integer_) {
      if (node_.op.intermediates.size() != kHidden + 1)
        throw Unsupported("this integer form with a projection");
      const TensorDef& stored =
          entry(node_.frame.graph.tensors, node_.op.intermediates[kHidden], "tensor");
      if (!stored.quantization) fail_damaged("\"", stored.name, "\" has no scale");
      hidden = rounded_as(hidden, stored);
      bias = node_.scaled_bias(at(kProjectionBias), stored.quantization->scale[0], at(kProjection));
    }
    return clipped(times_transposed(hidden, node_.weight(at(kProjection)), bias), kProjectionClip);
  }

  // Gives the next output and cell, and the output again.
  Terms step(Term all, Term cell) {
    const int gates = kGates - first_gate_;
    const Terms sums = emit_several(gates, "split", {all}, {{"sections", gates}, {"axis", 1}});
    const Term forget = open(sums, kForget, cell);
    const Term input =
        first_gate_ == kInput ? open(sums, kInput, cell) : number_like(forget, 1) - forget;
    cell = clipped(forget * cell + input * open(sums, kCandidate, cell), kCellClip);
    cell = rounded_as(cell, node_.declared(direction_.state + 1));
    Term h = open(sums, kOutput, cell) * squash(cell);
    if (node_.has(at(kProjection))) h = project(h);
    h = rounded_as(h, node_.declared(direction_.state));
    return {h, cell, h};
  }

  Node& node_;
  const Direction& direction_;
  int activation_;
  Gate first_gate_;
  bool is_integer_;
  bool is_normalized_;
};

Term lstm(Node& node, const Direction& direction, Term x, Term extra, int activation) {
  return Lstm(node, direction, activation).run(x, extra);
}

Term run_sequence(Node& node, Layer layer, const Direction& direction, int activation_field,
                  bool is_time_major) {
  const auto reversed = [&](Term x) {
    return direction.is_backward ? emit("flip", {x}, {{"axes", 0}}) : x;
  };
  const auto swapped = [&](Term x) { return is_time_major ? x : move_axis(x, 1, 0); };
  const Term extra = node.has(direction.extra) ? reversed(swapped(node[direction.extra])) : Term();
  const int activation = node.options.get<uint8_t>(activation_field);
  return swapped(
      reversed(layer(node, direction, reversed(swapped(node[direction.x])), extra, activation)));
}

// An input of rank 2 is one step.
Term run_step(Node& node, Layer layer, const Direction& direction) {
  if (node.declared(0).rank() == 3) return run_sequence(node, layer, direction, 0, true);
  return squeeze(layer(node, direction, unsqueeze(node[0], 0), {}, node.options.get<uint8_t>(0)),
                 0);
}

// A second sequence that has no weights of its own is the backward direction's input.
Terms run_both_ways(Node& node, Layer layer, Direction forward, Direction backward,
                    int activation_field, bool is_time_major, bool merges) {
  backward.is_backward = true;
  if (node.has(backward.extra) && !node.has(backward.extra_weights) &&
      !node.has(backward.extra_weights + 1)) {
    backward.x = backward.extra;
    forward.extra = backward.extra = kNoInput;
  }
  const Terms both{run_sequence(node, layer, forward, activation_field, is_time_major),
                   run_sequence(node, layer, backward, activation_field, is_time_major)};
  return merges ? Terms{concat(both, -1)} : both;
}

constexpr Direction kPlainRnn{0, 1, 4};
constexpr Direction kPlainLstm{0, 1, 18};

Outputs rnn_step(Node& node) { return run_step(node, rnn, kPlainRnn); }
Outputs rnn_sequence(Node& node) {
  return run_sequence(node, rnn, kPlainRnn, 1, node.options.flag(0));
}
Outputs rnn_both_ways(Node& node) {
  return run_both_ways(node, rnn, {0, 1, 4, 9, 10}, {0, 5, 8, 9, 11}, 1, node.options.flag(0),
                       node.options.flag(2));
}

Outputs lstm_step(Node& node) {
  if (node.options.flag(3)) throw Unsupported("its basic kernel");
  return run_step(node, lstm, kPlainLstm);
}
Outputs lstm_sequence(Node& node) {
  return run_sequence(node, lstm, kPlainLstm, 0, node.options.flag(3));
}
Outputs lstm_both_ways(Node& node) {
  return run_both_ways(node, lstm, {0, 1, 35, 39, 40}, {0, 18, 37, 39, 44}, 0,
                       node.options.get<uint8_t>(4, 1) != 0, node.options.flag(3));
}

// Each filter remembers its last responses, and each unit sums `rank` filters over that memory.
Outputs svdf(Node& node) {
  enum : uint8_t { kX, kFeatureWeights, kTimeWeights, kBias, kState };
  const int64_t filters = node.declared(kTimeWeights).extent(0);
  const int64_t length = node.declared(kTimeWeights).extent(1);
  const int64_t rank = node.options.get<int32_t>(0);
  if (rank < 1 || filters % rank != 0) fail_damaged("it has ", filters, " filters of rank ", rank);

  const Term responses = times_transposed(node[kX], node.weight(kFeatureWeights));
  const Term past = read_state(node, kState, filters * length, unsqueeze(responses, 0));
  const Term memory = concat({between(reshape(past, {-1, filters, length}), 2, 1),
                              unsqueeze(rounded_as(responses, node.declared(kState)), 2)},
                             2);
  write_state(node, kState, reshape(memory, {-1, filters * length}));
  const Term terms =
      reshape(memory * node.weight(kTimeWeights), {-1, filters / rank, rank * length});
  Term y = emit("reduce_sum", {terms}, {{"axes", 2}});
  if (node.has(kBias)) y = y + node.bias(kBias, kState, kTimeWeights);
  // The integer kernel leaves the activation to the result's range.
  return node.output().is_quantized() ? y : activate(y, node.options.get<uint8_t>(1));
}

constexpr Rule kRules[] = {
    {"BIDIRECTIONAL_SEQUENCE_LSTM", kReal, "", 69, "", lstm_both_ways},
    {"BIDIRECTIONAL_SEQUENCE_RNN", kReal, "", 70, "", rnn_both_ways},
    {"LSTM", kReal, "", 14, "", lstm_step},
    {"RNN", kReal, "", 7, "", rnn_step},
    {"SVDF", kReal, "", 6, "", svdf},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", kReal, "", 71, "", lstm_sequence},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", kReal, "", 31, "", rnn_sequence},
};

}  // namespace

Rules recurrent_rules() { return kRules; }

}  // namespace ingot::tflite
