#include <cmath>

#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

using Numbers = std::vector<double>;

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

/// A layer's operands, and ONNX's equations for it in plain loops.
struct Layer {
  Layer(const std::string& name, int64_t steps, int64_t batch, int64_t hidden)
      : op(name),
        gates(name == "lstm"  ? 4
              : name == "gru" ? 3
                              : 1),
        steps(steps),
        batch(batch),
        hidden(hidden) {
    const Shape state{2, batch, hidden};
    inputs = {random_tensor({steps, batch, kFeatures}, DType::Float32, 1),
              as_constant(random_tensor({2, gates * hidden, kFeatures}, DType::Float32, 2)),
              as_constant(random_tensor({2, gates * hidden, hidden}, DType::Float32, 3) * 0.3),
              as_constant(random_tensor({2, 2 * gates * hidden}, DType::Float32, 4)),
              nullptr,
              random_tensor(state, DType::Float32, 5)};
    if (op != "lstm") return;
    inputs.push_back(random_tensor(state, DType::Float32, 6));
    inputs.push_back(random_tensor({2, 3 * hidden}, DType::Float32, 7));
  }

  void check_bidirectional(const std::vector<int32_t>& lengths = {}, bool resets_late = false) {
    if (!lengths.empty()) inputs[4] = tensor<int32_t>({batch}, lengths);
    for (const Var& input : inputs) data.push_back(input ? values(input) : Numbers());
    Numbers all(steps * 2 * batch * hidden);
    for (int64_t row = 0; row < 2 * batch; ++row) {
      const int64_t length = lengths.empty() ? steps : lengths[row % batch];
      for (int64_t count = 0; count < length; ++count) {
        const int64_t time = row < batch ? count : length - 1 - count;
        advance(row / batch, &data[0][(time * batch + row % batch) * kFeatures], row * hidden,
                resets_late);
        std::copy_n(&data[5][row * hidden], hidden, &all[(time * 2 * batch + row) * hidden]);
      }
    }
    Attributes attributes{{"direction", "bidirectional"}};
    if (resets_late) attributes.emplace_back("linear_before_reset", 1);
    const std::vector<Var> results = call_multi(op, inputs, attributes);
    expect_shape(results[0], {steps, 2, batch, hidden});
    expect(results[0], all, 1e-5);
    for (size_t i = 1; i < results.size(); ++i) expect(results[i], data[4 + i], 1e-5);
  }

  void advance(int64_t direction, const double* x, int64_t state, bool resets_late) {
    const Numbers h(&data[5][state], &data[5][state] + hidden);
    const auto side = [&](int input, const double* vector, int64_t length, int64_t gate,
                          int64_t unit) {
      const int64_t row = (direction * gates + gate) * hidden + unit;
      double sum = data[3][row + (direction + input - 1) * gates * hidden];
      for (int64_t k = 0; k < length; ++k) sum += data[input][row * length + k] * vector[k];
      return sum;
    };
    const auto now = [&](int64_t gate, int64_t unit) { return side(1, x, kFeatures, gate, unit); };
    const auto both = [&](int64_t gate, int64_t unit) {
      return now(gate, unit) + side(2, h.data(), hidden, gate, unit);
    };
    Numbers reset_h = h;
    for (int64_t unit = 0; unit < hidden && op == "gru"; ++unit)
      reset_h[unit] *= sigmoid(both(1, unit));
    for (int64_t unit = 0; unit < hidden; ++unit) {
      double& next = data[5][state + unit];
      if (op == "rnn") next = std::tanh(both(0, unit));
      if (op == "gru") {
        const double past = resets_late
                                ? sigmoid(both(1, unit)) * side(2, h.data(), hidden, 2, unit)
                                : side(2, reset_h.data(), hidden, 2, unit);
        next = std::lerp(std::tanh(now(2, unit) + past), h[unit], sigmoid(both(0, unit)));
      }
      if (op != "lstm") continue;
      double& c = data[6][state + unit];
      const auto open = [&](int64_t gate) {
        return sigmoid(both(gate, unit) + data[7][(direction * 3 + gate) * hidden + unit] * c);
      };
      c = open(2) * c + open(0) * std::tanh(both(3, unit));
      next = open(1) * std::tanh(c);
    }
  }

  static constexpr int64_t kFeatures = 5;
  std::string op;
  int64_t gates;
  int64_t steps;
  int64_t batch;
  int64_t hidden;
  std::vector<Var> inputs;
  std::vector<Numbers> data;
};

INGOT_OP_TEST("op/recurrent/equations") {
  for (const char* op : {"rnn", "gru", "lstm"}) {
    Layer(op, 1, 1, 3).check_bidirectional();
    Layer(op, 4, 1, 19).check_bidirectional();
    Layer(op, 5, 3, 9).check_bidirectional({5, 1, 3});
    Layer(op, 0, 2, 4).check_bidirectional();
  }
  Layer("gru", 3, 2, 17).check_bidirectional({}, true);
}

INGOT_OP_TEST("op/recurrent/batch_first") {
  Layer layer("gru", 3, 2, 4);
  const std::vector<Var> plain = call_multi("gru", layer.inputs, {{"direction", "bidirectional"}});
  for (const int input : {0, 5}) layer.inputs[input] = _Transpose(layer.inputs[input], {1, 0, 2});
  const std::vector<Var> swapped =
      call_multi("gru", layer.inputs, {{"direction", "bidirectional"}, {"batch_first", 1}});
  expect_close(swapped[0], _Transpose(plain[0], {2, 0, 1, 3}), 1e-5);
  expect_close(swapped[1], _Transpose(plain[1], {1, 0, 2}), 1e-5);
}

INGOT_OP_TEST("op/recurrent/activations_and_clip") {
  const Var one = tensor<float>({1, 1, 1}, {1});
  const std::vector<Var> results =
      call_multi("rnn", {tensor<float>({3, 1, 1}, {-2, 1, 9}), one, one},
                 {{"activations", "Affine"},
                  {"activation_alpha", 2.0},
                  {"activation_beta", 1.0},
                  {"clip", 3.0},
                  {"direction", "reverse"}});
  expect(results[0], {7, 7, 7});
  expect(call_multi("rnn", {tensor<float>({2, 1, 1}, {-2, 3}), one, one},
                    {{"activations", "LeakyRelu"}, {"activation_alpha", 0.5}})[0],
         {-1, 2});
}

INGOT_TEST("op/recurrent/compiles_its_step_once") {
  const auto kernels = [](int64_t steps) {
    return explain(call_multi("lstm", Layer("lstm", steps, 2, 8).inputs,
                              {{"direction", "bidirectional"}}))
        .kernels.size();
  };
  check(kernels(500) == kernels(5), "the plan does not grow with the sequence");
}

INGOT_TEST("op/recurrent/errors") {
  const Layer layer("lstm", 2, 1, 3);
  expect_error([&] { call_multi("lstm", layer.inputs); }, {"lstm", "weight", "[1,12,5]"});
  expect_error(
      [&] {
        call_multi("lstm", layer.inputs, {{"activations", "Tanh,Cube,Tanh"}});
      },
      {"Cube"});
}

}  // namespace
}  // namespace ingot::testing
