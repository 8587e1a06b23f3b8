#pragma once

// Programs written for MNN count on these standard headers.
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "MNN/MNNDefine.h"
#include "ingot/express.h"
#include "ingot/express_int8.h"

using halide_type_t = ingot::DType;

template <typename T>
constexpr halide_type_t halide_type_of() {
  return ingot::dtype_of<T>();
}

namespace MNN::Express {

using namespace ingot::express;

using ingot::Dimensionformat;
using ingot::NC4HW4;
using ingot::NCHW;
using ingot::NHWC;
using ingot::Variable;

using VARP = ingot::Var;
using VARPS = std::vector<VARP>;
using INTS = std::vector<int>;

}  // namespace MNN::Express
