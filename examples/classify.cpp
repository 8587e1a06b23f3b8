// Runs the digit network on a buffer that the program owns. The scaling before the model and the
// argmax after it are compiled together with it.
//
// Usage: example_classify examples/digits/digits.onnx

#include <ingot/ingot.h>

#include <cstdint>
#include <iostream>

using namespace ingot;

namespace {

// clang-format off
constexpr uint8_t kDrawing[8][8] = {
    {0, 0, 200, 255, 255, 255, 200, 0},
    {0, 0,   0,   0,   0, 255, 100, 0},
    {0, 0,   0,   0, 100, 255,   0, 0},
    {0, 0, 150, 255, 255, 255, 200, 0},
    {0, 0,   0, 100, 255,   0,   0, 0},
    {0, 0,   0, 255, 100,   0,   0, 0},
    {0, 0, 100, 255,   0,   0,   0, 0},
    {0, 0, 200, 150,   0,   0,   0, 0},
};
// clang-format on

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: " << argv[0] << " digits.onnx\n";
    return 2;
  }
  const Module network = Module::load(argv[1], {.threads = 1});
  const Scope scope({.threads = 1});

  const Var pixels = _Input({1, 1, 8, 8}, NCHW, dtype_of<uint8_t>());
  const Var probabilities = network({_Cast<float>(pixels) / 255.0f})[0];
  const Var best = _ArgMax(probabilities, 1);

  pixels->bind(kDrawing);
  compute({probabilities, best});
  const int32_t digit = best->readMap<int32_t>()[0];
  std::cout << "digit " << digit << ", probability " << probabilities->readMap<float>()[digit]
            << '\n';
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
