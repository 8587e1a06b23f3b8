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

class SpellingTest : public MNNTestCase {
  bool run(int /*precision*/) override {
    const PaddingMode padding = PaddingMode::SAME;
    const INTS channels = {1, 2};
    std::vector<float> weight(18, 1.0f);
    std::vector<float> bias = {0.0f, 10.0f};
    VARP x = _Const(1.0f, {1, 1, 2, 2}, NC4HW4);
    // NOLINTNEXTLINE(performance-move-const-arg): MNN's programs must move these.
    x = _Conv(std::move(weight), std::move(bias), x, channels, {3, 3}, padding);
    x = _GridSample(x, _Const(0.0f, {1, 1, 1, 2}), InterpolationMethod::BILINEAR,
                    GridSamplePaddingMode::GRID_SAMPLE_PADDING_BORDER);
    const int amounts[] = {0, 0, 0, 0, 0, 0, 1, 0};
    x = _Pad(x, _Const(amounts, {4, 2}, NCHW, halide_type_of<int>()), PadValueMode::CONSTANT);
    MNNTEST_ASSERT(nullptr != x && x->getInfo()->size == 4);

    std::map<VARP, float> expected = {{x.sum({}), 18.0f}, {x.mean({1, 2, 3}), 4.5f}};
    for (const auto& entry : expected) {
      MNNTEST_ASSERT(checkVector(entry.first->readMap<float>(), &entry.second, 1, 1e-5f));
    }
    return expected.size() == 2;
  }
};
MNNTestSuiteRegister(SpellingTest, "op/mnn_spellings");
