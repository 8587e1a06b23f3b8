// A program written for MNN's Express API. Linking ingot::mnn is the only change that it needs.

#include <MNN/expr/Expr.hpp>
#include <MNN/expr/ExprCreator.hpp>

using namespace MNN::Express;

int main() {
  const float scores[] = {1.0f, 2.0f, 3.0f, 4.0f};
  VARP input = _Input({1, 4}, NCHW, halide_type_of<float>());
  memcpy(input->writeMap<float>(), scores, sizeof scores);
  input->unMap();

  VARP percent = _Cast<int32_t>(_Round(_Softmax(input) * _Scalar(100.0f)));
  const int32_t* values = percent->readMap<int32_t>();
  MNN_PRINT("%d%% %d%% %d%% %d%%\n", values[0], values[1], values[2], values[3]);
}
