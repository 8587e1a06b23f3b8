#pragma once

#include <stdlib.h>
#include <string.h>

#include <memory>

#include "MNN/expr/Expr.hpp"
#include "ingot/testing.h"

/// A case written for MNN. It runs on every back end, like an `INGOT_OP_TEST`.
class MNNTestCase {
 public:
  virtual ~MNNTestCase() = default;
  /// `precision` is an index into `FP32Converter`.
  virtual bool run(int precision) = 0;
};

namespace ingot::testing {

template <typename Case>
void run_mnn_case(Location location) {
  // This is MNN's number for full float32, the only precision that Ingot uses unasked.
  constexpr int kHighPrecision = 1;
  // The call goes through the base class, since `run` may be private.
  const std::unique_ptr<MNNTestCase> test = std::make_unique<Case>();
  check(test->run(kHighPrecision), "run() returned false", location);
}

template <typename Case>
bool add_mnn_case(const char* name, Location location = Location::here()) {
  const auto body = [location] { run_mnn_case<Case>(location); };
  return add_case(name, Runs::kOnEveryBackend, body, location);
}

}  // namespace ingot::testing

#define MNNTestSuiteRegister(Case, name)                       \
  [[maybe_unused]] static const bool ingot_case_added_##Case = \
      ::ingot::testing::add_mnn_case<Case>(name)

#define MNNTEST_ASSERT(x)                                        \
  {                                                              \
    if (!(x)) {                                                  \
      MNN_ERROR("%s:%d: %s is false\n", __FILE__, __LINE__, #x); \
      return false;                                              \
    }                                                            \
  }
