// Turns a camera frame into a network's int8 input. The ops become one pass over the frame.

#include <ingot/ingot.h>

#include <cstdint>
#include <iostream>
#include <numeric>

using namespace ingot;

int main() {
  const Var frame = _Input({1080, 1920, 3}, NHWC, dtype_of<uint8_t>());
  const Var quantized = _Cast<int8_t>(_Round(_Cast<float>(frame) * 0.5f - 3.0f));

  // Nothing has run so far. Each read computes the formula from what the frame holds then.
  uint8_t* pixels = frame->writeMap<uint8_t>();
  std::iota(pixels, pixels + frame->getInfo()->size, uint8_t{0});
  const int8_t* result = quantized->readMap<int8_t>();

  std::cout << "int8(round(float(frame) * 0.5 - 3)) on a 1080x1920x3 frame\n";
  for (const int index : {0, 101, 255}) {
    std::cout << "  " << int{pixels[index]} << " -> " << int{result[index]} << '\n';
  }
  std::cout << '\n' << explain({quantized}) << '\n';
}
