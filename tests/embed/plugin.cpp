#include "plugin.h"

#include <ingot/ingot.h>

#include <numeric>

using namespace ingot;

int sum_of_squares(int count) {
  const Var x = _Input({count});
  float* values = x->writeMap<float>();
  std::iota(values, values + count, 1.0f);
  const Var sum = _Cast<int32_t>(_ReduceSum(x * x));
  return sum->readMap<int32_t>()[0];
}
