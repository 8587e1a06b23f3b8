#include <flatbuffers/flatbuffers.h>

#include <cstring>
#include <map>

#include "ingot/module.h"
#include "ingot/testing.h"

// These files are built by hand, so that the reader runs wherever the registry does. The tests of
// tests/tflite compare each op with LiteRT.
namespace ingot {
namespace {

using testing::check;
using testing::expect;
using testing::expect_error;
using testing::tensor;

using Bytes = std::vector<std::byte>;
using Indices = std::vector<int32_t>;
using Part = flatbuffers::Offset<void>;

enum Type : uint8_t { kFloat = 0, kInt32 = 2, kBool = 6, kInt8 = 9 };
enum Code : uint8_t {
  kAdd = 0,
  kDepthwise = 4,
  kMultiply = 18,
  kRnn = 24,
  kLess = 58,
  kWhile = 119,
  kRandom = 148
};

/// Fields are named by their places in the schema.
class File {
 public:
  Part table(const std::map<int, int32_t>& numbers, const std::map<int, Part>& parts = {}) {
    const auto start = builder_.StartTable();
    // The first byte of a small little-endian number serves for a narrower field too.
    for (const auto& [field, number] : numbers)
      builder_.AddElement(flatbuffers::FieldIndexToOffset(field), number, 0);
    for (const auto& [field, part] : parts)
      builder_.AddOffset(flatbuffers::FieldIndexToOffset(field), part);
    return {builder_.EndTable(start)};
  }

  template <typename T>
  Part list(const std::vector<T>& elements) {
    return builder_.CreateVector(elements).Union();
  }

  Part scales(const std::vector<float>& scale, int64_t zero_point, int axis = 0) {
    return table({{6, axis}}, {{2, list(scale)}, {3, list(std::vector(scale.size(), zero_point))}});
  }

  int add_tensor(Type type, const Indices& shape, Part quantization = {},
                 const std::map<int, int32_t>& more = {}) {
    std::map<int, int32_t> numbers = more;
    numbers[1] = type;
    tensors_.push_back(table(numbers, {{0, list(shape)}, {4, quantization}}));
    return static_cast<int>(tensors_.size()) - 1;
  }

  template <typename T>
  int add_constant(Type type, const Indices& shape, const std::vector<T>& values,
                   Part quantization = {}) {
    std::vector<uint8_t> bytes(values.size() * sizeof(T));
    std::memcpy(bytes.data(), values.data(), bytes.size());
    buffers_.push_back(table({}, {{0, list(bytes)}}));
    return add_tensor(type, shape, quantization, {{2, static_cast<int>(buffers_.size()) - 1}});
  }

  void add_op(Code code, const Indices& inputs, const Indices& outputs, int options_type = 0,
              const std::map<int, int32_t>& options = {}) {
    ops_.push_back(table({{0, static_cast<int>(codes_.size())}, {3, options_type}},
                         {{1, list(inputs)}, {2, list(outputs)}, {4, table(options)}}));
    codes_.push_back(table({{3, code}}));
  }

  void end_subgraph(const Indices& inputs, const Indices& outputs) {
    subgraphs_.push_back(
        table({}, {{0, list(tensors_)}, {1, list(inputs)}, {2, list(outputs)}, {3, list(ops_)}}));
    tensors_.clear();
    ops_.clear();
  }

  Bytes finish() {
    builder_.Finish(
        table({{0, 3}}, {{1, list(codes_)}, {2, list(subgraphs_)}, {4, list(buffers_)}}), "TFL3");
    const auto* const start = reinterpret_cast<const std::byte*>(builder_.GetBufferPointer());
    return {start, start + builder_.GetSize()};
  }

 private:
  flatbuffers::FlatBufferBuilder builder_;
  std::vector<Part> buffers_{table({})};
  std::vector<Part> codes_;
  std::vector<Part> subgraphs_;
  std::vector<Part> tensors_;
  std::vector<Part> ops_;
};

// Two pixels of two channels are summed by the weights [1, 3] and [0.5, -2], plus [1, 0], with a
// ReLU. The bias has its filter's axis, as in some files for microcontrollers.
Bytes quantized_depthwise() {
  File file;
  const int x = file.add_tensor(kInt8, {1, 1, 2, 2}, file.scales({0.5}, -1));
  const int weight =
      file.add_constant<int8_t>(kInt8, {1, 1, 2, 2}, {1, 2, 3, -8}, file.scales({1, 0.25}, 0, 3));
  const int bias = file.add_constant<int32_t>(kInt32, {2}, {2, 0}, file.scales({0.5, 0.125}, 0, 3));
  const int y = file.add_tensor(kInt8, {1, 1, 1, 2}, file.scales({0.25}, -100));
  file.add_op(kDepthwise, {x, weight, bias}, {y}, 2, {{0, 1}, {1, 1}, {2, 1}, {4, 1}});
  file.end_subgraph({x}, {y});
  return file.finish();
}

// Doubles a number while it is below 100.
Bytes doubling_loop() {
  File file;
  const int first = file.add_tensor(kFloat, {1});
  const int second = file.add_tensor(kFloat, {1});
  file.add_op(kWhile, {first}, {second}, 93, {{0, 1}, {1, 2}});
  file.end_subgraph({first}, {second});
  for (const Code code : {kLess, kMultiply}) {
    const int x = file.add_tensor(kFloat, {1});
    const int y = file.add_tensor(code == kLess ? kBool : kFloat, {1});
    file.add_op(code, {x, file.add_constant<float>(kFloat, {}, {code == kLess ? 100.0F : 2.0F})},
                {y});
    file.end_subgraph({x}, {y});
  }
  return file.finish();
}

// The state is 2 x + state / 2 + 1.
Bytes recurrent_cell() {
  File file;
  const int x = file.add_tensor(kFloat, {1, 1});
  const int y = file.add_tensor(kFloat, {1, 1});
  file.add_op(
      kRnn,
      {x, file.add_constant<float>(kFloat, {1, 1}, {2}),
       file.add_constant<float>(kFloat, {1, 1}, {0.5}), file.add_constant<float>(kFloat, {1}, {1}),
       file.add_tensor(kFloat, {1, 1}, {}, {{5, 1}})},
      {y});
  file.end_subgraph({x}, {y});
  return file.finish();
}

INGOT_OP_TEST("formats/tflite/quantized_convolution") {
  const Module net = Module::load(quantized_depthwise());
  // The pixels are [1, 2] and [3, 4], so the sums are 11 and -7.
  expect(net({tensor<int8_t>({1, 1, 2, 2}, {1, 3, 5, 7})})[0], {-56, -100});
  const Quantization q = net.outputs()[0].quantization.value_or(Quantization());
  check(q.scale == std::vector{0.25F} && q.zero_point == Shape{-100}, "the output has its scale");
  check(q.minimum == std::vector{-7.0F} && q.maximum == std::vector{56.75F}, "and its range");
}

INGOT_OP_TEST("formats/tflite/loop") {
  const Module net = Module::load(doubling_loop());
  expect(net({tensor<float>({1}, {3})})[0], {192});
  expect(net({tensor<float>({1}, {100})})[0], {100});
}

INGOT_OP_TEST("formats/tflite/variables_persist_only_in_a_stream") {
  const Module net = Module::load(recurrent_cell());
  const Var x = tensor<float>({1, 1}, {1.5});
  Stream step = net.stream();
  for (const int expected : {4, 6, 7}) {
    expect(step({x})[0], {expected});
    expect(net({x})[0], {4});
  }
  step.reset();
  expect(step({x})[0], {4});
}

INGOT_TEST("formats/tflite/bytes_may_be_unaligned") {
  Bytes bytes = doubling_loop();
  bytes.insert(bytes.begin(), std::byte());
  expect(Module::load(std::span(bytes).subspan(1))({tensor<float>({1}, {30})})[0], {120});
}

INGOT_TEST("formats/tflite/errors_name_the_cause") {
  const auto load = [](Code code, int input) {
    File file;
    const int x = file.add_tensor(kFloat, {1});
    const int y = file.add_tensor(kFloat, {1});
    file.add_op(code, {x, input}, {y});
    file.end_subgraph({x}, {y});
    return Module::load(file.finish());
  };
  expect_error([&] { load(kRandom, 0); }, {"not supported", "RANDOM_UNIFORM"});
  expect_error([&] { load(kAdd, 7); }, {"damaged", "no tensor 7"});
  expect_error([&] { load(kAdd, 1); }, {"ADD", "nothing defines it"});
  expect_error([&] { load(kAdd, 0).signature("train"); }, {"no signature \"train\"", "none"});
}

INGOT_TEST("formats/tflite/damage_gives_an_error") {
  for (const Bytes& whole : {quantized_depthwise(), doubling_loop(), recurrent_cell()}) {
    size_t refused = 0;
    for (size_t place = 0; place < whole.size(); ++place) {
      Bytes changed = whole;
      changed[place] ^= std::byte{0xff};
      for (const Bytes& bytes : {changed, Bytes(whole.data(), whole.data() + place)}) {
        try {
          Module::load(bytes);
        } catch (const Error&) {
          ++refused;
        }
      }
    }
    check(refused > whole.size(), "most damage is noticed, and the rest does no harm");
  }
}

}  // namespace
}  // namespace ingot
