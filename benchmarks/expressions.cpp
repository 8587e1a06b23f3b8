// The benchmark's expressions, as a user would write them. formulas.py has the peers' versions,
// which take the same operands: the inputs and then the constants, in the order made here.

#include "benchmarks/expressions.h"

#include <algorithm>
#include <numbers>
#include <random>

#include "ingot/ingot.h"

namespace ingot::benchmarks {
namespace {

constexpr bool kKeepDims = true;
constexpr float kSqrtHalf = std::numbers::sqrt2_v<float> / 2;

/// Makes an expression's operands, with values spread evenly from `low` to `high`.
class Operands {
 public:
  explicit Operands(Size size) : size_(size) {}

  int64_t extent(int64_t full, int64_t small, int64_t odd) const {
    return size_ == Size::kFull ? full : size_ == Size::kSmall ? small : odd;
  }

  template <typename T = float>
  Var input(const Shape& shape, float low, float high) {
    return inputs_.emplace_back(random<T>(shape, low, high));
  }

  Var constant(const Shape& shape, float low, float high) {
    const Var values = random<float>(shape, low, high);
    values.fix(Var::CONSTANT);
    return constants_.emplace_back(values);
  }

  Expression finish(const Var& output) const { return {inputs_, constants_, output}; }

 private:
  template <typename T>
  Var random(const Shape& shape, float low, float high) {
    Var tensor = make_input(shape, dtype_of<T>());
    std::uniform_real_distribution<float> values(low, high);
    std::generate_n(tensor->writeMap<T>(), tensor->getInfo()->size,
                    [&] { return static_cast<T>(values(generator_)); });
    return tensor;
  }

  Size size_;
  std::minstd_rand generator_;
  std::vector<Var> inputs_;
  std::vector<Var> constants_;
};

Var normal_cdf(const Var& x) { return 0.5f * (1.0f + _Erf(x * kSqrtHalf)); }

// The values are in range, since the peers do not agree on what happens outside it.
Var cast(Operands& make) {
  return _Cast<int8_t>(make.input({make.extent(4 << 20, 1 << 16, 4'000'037)}, -127, 127));
}

Var normalize(Operands& make) {
  const Shape shape = {make.extent(1080, 120, 1079), make.extent(1920, 160, 1917), 3};
  const Var frame = make.input<uint8_t>(shape, 0, 255);
  const Var mean = make.constant({3}, 100, 130);
  const Var scale = make.constant({3}, 0.016f, 0.018f);
  return _Transpose((_Cast<float>(frame) - mean) * scale, {2, 0, 1});
}

Var requantize(Operands& make) {
  const int64_t channels = make.extent(96, 96, 91);
  const Var sums = make.input<int32_t>({make.extent(12544, 784, 12541), channels}, -4e4f, 4e4f);
  const Var scale = make.constant({channels}, 0.001f, 0.005f);
  const Var shifted = call("round", {_Cast<float>(sums) * scale}) + 3.0f;
  return _Cast<int8_t>(_Minimum(_Maximum(shifted, _Scalar(-128.0f)), _Scalar(127.0f)));
}

Var bias_gelu(Operands& make) {
  const int64_t width = make.extent(3072, 3072, 3067);
  const Var x = make.input({make.extent(512, 16, 509), width}, -3, 3);
  const Var biased = x + make.constant({width}, -1, 1);
  return biased * normal_cdf(biased);
}

Var softmax(Operands& make) {
  const int64_t tokens = make.extent(512, 64, 509);
  const Var scores = make.input({make.extent(12, 12, 11), tokens, tokens}, -30, 30);
  const Var mask = make.input({tokens, tokens}, -10, 0);
  const Var logits = scores * 0.125f + mask;
  const Var weights = _Exp(logits - _ReduceMax(logits, {-1}, kKeepDims));
  return weights / _ReduceSum(weights, {-1}, kKeepDims);
}

Var layernorm(Operands& make) {
  const Shape shape = {make.extent(2048, 32, 2039), make.extent(768, 768, 761)};
  const Var x = make.input(shape, -2, 2);
  const Var residual = make.input(shape, -1, 3);
  const Var gain = make.constant({shape[1]}, 0.5f, 1.5f);
  const Var bias = make.constant({shape[1]}, -1, 1);
  const Var sum = x + residual;
  const Var centred = sum - _ReduceMean(sum, {-1}, kKeepDims);
  const Var variance = _ReduceMean(centred * centred, {-1}, kKeepDims);
  return centred * _Rsqrt(variance + 1e-5f) * gain + bias;
}

Var black_scholes(Operands& make) {
  constexpr float kRate = 0.02f;
  constexpr float kVolatility = 0.3f;
  const Shape shape = {make.extent(1 << 20, 1 << 14, 1'000'003)};
  const Var spot = make.input(shape, 5, 30);
  const Var strike = make.input(shape, 1, 100);
  const Var years = make.input(shape, 0.25f, 10);
  const Var spread = kVolatility * _Sqrt(years);
  const Var d1 = (_Log(spot / strike) + (kRate + kVolatility * kVolatility / 2) * years) / spread;
  return spot * normal_cdf(d1) - strike * _Exp(-kRate * years) * normal_cdf(d1 - spread);
}

Var nearest(Operands& make) {
  const int64_t dimensions = make.extent(8, 8, 7);
  const Var points = make.input({make.extent(16384, 256, 16381), dimensions}, -1, 1);
  const Var centres = make.input({make.extent(64, 64, 61), dimensions}, -1, 1);
  const Var offsets = _Unsqueeze(points, {1}) - centres;  // [points, centres, dimensions]
  return _ArgMin(_ReduceSum(offsets * offsets, {2}), 1);
}

// A box is a row of left, top, right and bottom.
Var iou(Operands& make) {
  const auto boxes = [&](int64_t count) {
    Var corners = make.input({count, 4}, 0, 100);
    float* values = corners->writeMap<float>();
    for (float* box = values; box != values + 4 * count; box += 4) {
      box[2] += box[0];
      box[3] += box[1];
    }
    return corners;
  };
  const Var first = boxes(make.extent(1024, 128, 1021));
  const Var second = boxes(make.extent(1024, 128, 1019));
  const std::vector<Var> a = _Split(first, {4}, 1);                       // Each is [first, 1].
  const std::vector<Var> b = _Split(_Transpose(second, {1, 0}), {4}, 0);  // Each is [1, second].
  const Var width = _Relu(_Minimum(a[2], b[2]) - _Maximum(a[0], b[0]));
  const Var height = _Relu(_Minimum(a[3], b[3]) - _Maximum(a[1], b[1]));
  const Var overlap = width * height;
  return overlap / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - overlap);
}

struct Definition {
  std::string_view name;
  Var (*build)(Operands&);
};

constexpr Definition kDefinitions[] = {
    {"cast", cast},
    {"normalize", normalize},
    {"requantize", requantize},
    {"bias_gelu", bias_gelu},
    {"softmax", softmax},
    {"layernorm", layernorm},
    {"black_scholes", black_scholes},
    {"nearest", nearest},
    {"iou", iou},
};

}  // namespace

std::vector<std::string> expression_names() {
  std::vector<std::string> names;
  for (const Definition& definition : kDefinitions) names.emplace_back(definition.name);
  return names;
}

Expression make_expression(std::string_view name, Size size) {
  for (const Definition& definition : kDefinitions) {
    if (definition.name != name) continue;
    Operands make(size);
    return make.finish(definition.build(make));
  }
  throw Error("no benchmark expression is named \"" + std::string(name) + '"');
}

}  // namespace ingot::benchmarks
