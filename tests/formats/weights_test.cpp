#include <filesystem>
#include <fstream>
#include <random>
#include <thread>

#include "ingot/testing.h"
#include "tests/formats/onnx_builder.h"

// Packing takes the memory of a model's weights, and anything else that reads them gets them back.
namespace ingot::onnx_builder {
namespace {

using testing::check;
using testing::expect_close;
using testing::random_tensor;

std::string weight(std::string_view name, const Shape& shape) {
  const Var values = random_tensor(shape, DType::Float32, 3);
  const float* data = values->readMap<float>();
  return floats(name, shape, {data, data + values->getInfo()->size});
}

struct Layer {
  const char* op;
  Shape input;
  Shape weights;
  Attributes attributes = {};

  Model model() const {
    Model built(13);
    built.input("x").output("y").weight(weight("w", weights));
    return built.node(op, {"x", "w"}, {"y"}, attributes);
  }
};

// Some are packed where they lie, and some into new memory.
const std::vector<Layer>& layers() {
  static const std::vector<Layer> all = {{"Conv", {1, 24, 5, 5}, {48, 24, 1, 1}},
                                         {"Conv", {1, 3, 9, 9}, {32, 3, 3, 3}},
                                         {"Conv", {1, 3, 9, 9}, {21, 3, 3, 3}},
                                         {"Conv", {1, 30, 4, 4}, {3, 30, 1, 1}},
                                         {"Conv", {1, 8, 6, 6}, {32, 4, 2, 2}, {{"group", 2}}},
                                         {"Conv", {1, 32, 6, 6}, {32, 1, 3, 3}, {{"group", 32}}},
                                         {"ConvTranspose", {1, 16, 3, 3}, {16, 16, 2, 2}},
                                         {"Gemm", {3, 300}, {160, 300}, {{"transB", 1}}},
                                         {"MatMul", {5, 300}, {300, 160}},
                                         {"MatMul", {2, 3, 5, 16}, {3, 16, 16}}};
  return all;
}

Var run_on(const Module& net, const Layer& layer) {
  Var y = net({random_tensor(layer.input)})[0];
  y->readMap<float>();
  return y;
}

Var expected_of(const Layer& layer) {
  const Scope scope({.device = "reference"});
  return run_on(layer.model().load(), layer);
}

INGOT_OP_TEST("formats/weights/come_back_after_packing") {
  for (const Layer& layer : layers()) {
    const Module net = layer.model().load();
    const Var expected = expected_of(layer);
    expect_close(run_on(net, layer), expected, 1e-5);
    check(net.to_text() == layer.model().load().to_text(), "the text has the weights of the file");
    // A new shape makes a new plan, which finds them packed.
    Layer other = layer;
    other.input[0] += 1;
    expect_close(run_on(net, other), expected_of(other), 1e-5);
  }
}

INGOT_OP_TEST("formats/weights/serve_two_products") {
  Model model(13);
  model.input("x").output("y").weight(weight("w", {32, 32}));
  model.node("Gemm", {"x", "w"}, {"a"}, {{"transB", 1}}).node("Gemm", {"a", "w"}, {"b"});
  model.node("Add", {"b", "w"}, {"y"});
  const Var expected = [&] {
    const Scope scope({.device = "reference"});
    return model.load()({random_tensor({32, 32})})[0];
  }();
  expect_close(model.load()({random_tensor({32, 32})})[0], expected, 1e-5);
}

INGOT_TEST("formats/weights/outlive_their_file") {
  const Layer layer{"Gemm", {3, 300}, {160, 300}, {{"transB", 1}}};
  const auto path = std::filesystem::temp_directory_path() /
                    ("ingot_weights_" + std::to_string(std::random_device()()) + ".onnx");
  std::ofstream(path, std::ios::binary) << layer.model().bytes();
  const Module net = Module::load(path);
  std::ofstream(path, std::ios::binary) << "written over";
  std::filesystem::remove(path);
  expect_close(run_on(net, layer), expected_of(layer), 1e-5);
}

INGOT_TEST("threads/weights_are_packed_while_they_are_read") {
  const Layer layer{"Gemm", {3, 300}, {160, 300}, {{"transB", 1}}};
  const Var expected = expected_of(layer);
  const std::string printed = layer.model().load().to_text();
  for (int round = 0; round < 20; ++round) {
    const Module net = layer.model().load();
    std::vector<Var> results(3);
    std::vector<std::thread> threads;
    threads.reserve(results.size());
    for (Var& result : results) threads.emplace_back([&] { result = run_on(net, layer); });
    std::this_thread::sleep_for(std::chrono::microseconds(50 * round));
    const bool is_whole = net.to_text() == printed;
    for (std::thread& thread : threads) thread.join();
    check(is_whole, "the text has the weights of the file");
    for (const Var& result : results) expect_close(result, expected, 1e-5);
  }
}

}  // namespace
}  // namespace ingot::onnx_builder
