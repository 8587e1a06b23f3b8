// A case as one would write it for MNN, with none of Ingot's own names.
#include <MNN/expr/Expr.hpp>
#include <MNN/expr/ExprCreator.hpp>

#include "MNNTestSuite.h"
#include "TestUtils.h"

using namespace MNN::Express;

// The aliases must leave a program's own names free.
struct Shape {};
struct Options {};

class AliasTest : public MNNTestCase {
  bool run(int precision) override {
    [[maybe_unused]] const Shape own_shape;
    [[maybe_unused]] const Options own_options;
    const INTS dims = {1, 3};
    const halide_type_t type = halide_type_of<float>();
    const VARP x = _Input(dims, NHWC, type);
    const float data[] = {-1.5f, 0.1f, 2.5f};
    memcpy(x->writeMap<float>(), data, sizeof(data));
    x->unMap();

    const VARPS parts = {_Round(x), x * _Scalar(2.0f)};
    const VARP y = _Concat(parts, 1);
    const Variable::Info* info = y->getInfo();
    MNNTEST_ASSERT(info->dim == INTS({1, 6}) && info->order == NHWC && info->type == type);
    const float expected[] = {-2, 0, 3, -3, FP32Converter[precision](0.2f), 5};
    MNNTEST_ASSERT(checkVector<float>(y->readMap<float>(), expected, 6, 0));
    return checkVectorByRelativeError<float>(y->readMap<float>(), expected, 6, 1e-6f);
  }
};
MNNTestSuiteRegister(AliasTest, "op/mnn_aliases");
