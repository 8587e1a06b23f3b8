#include "cli/tensors.h"

#include <algorithm>

#include "ingot/module.h"

namespace ingot::cli {

Var input_from(std::string_view data, const Shape& shape, DType dtype) {
  Var input = make_input(shape, dtype);
  std::ranges::copy(data, static_cast<char*>(input->writeMap<void>()));
  return input;
}

std::vector<double> to_doubles(const Var& x) {
  return visit_dtype(x->dtype(), [&]<typename T>(T) {
    const T* const data = x->readMap<T>();
    return std::vector<double>(data, data + x->getInfo()->size);
  });
}

std::string type_of(const Var& x) { return to_string(TensorInfo{{}, x->dtype(), x->shape(), {}}); }

}  // namespace ingot::cli
