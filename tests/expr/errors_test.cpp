#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

INGOT_TEST("expr/errors/no_silent_promotion") {
  expect_error([] { floats({1}) + ints({1, 2}); }, {"add", "float32[1]", "int32[2]", "cast"});
}

INGOT_OP_TEST("expr/errors/a_scalar_takes_the_tensors_type") {
  const Var bytes = ints({1, 2}, DType::UInt8);
  expect_identical(255 - bytes * 2.0, ints({253, 251}, DType::UInt8));
  expect(ints({0}, DType::Int64) + INT64_MAX, {INT64_MAX});
  expect(ints({1}, DType::Float64) * 0.1, {0.1});
  expect_error([&] { bytes + 256; }, {"uint8", "256"});
  expect_error([&] { bytes + -1; }, {"uint8", "-1"});
  expect_error([&] { bytes * 0.5; }, {"uint8", "0.5"});
}

INGOT_TEST("expr/errors/bad_calls") {
  const Var x = floats({1});
  expect_error([&] { call("frobnicate", {x}, {{"axis", 1}}); }, {"frobnicate", "axis=1"});
  expect_error([&] { call("relu", {x}, {{"alpha", 2}}); }, {"relu", "alpha"});
  expect_error([&] { call("relu", {x, x}); }, {"relu", "2"});
  expect_error([&] { call("softmax", {x}, {{"axis", "last"}}); }, {"axis", "integer"});
  expect_error([&] { call("split", {counting({2})}, {{"sections", 2}}); }, {"call_multi"});
  expect_error([&] { x + Var(); }, {"add", "null"});
  expect_error([] { Var()->shape(); }, {"null"});
}

INGOT_TEST("expr/errors/name_the_call") {
  const Var x = _Input({1, 3, -1, -1});
  const Var y = _Conv(_Input({32, 3, 3, 3}, NCHW, DType::Float16), nullptr, x);
  y->setName("stem");
  x->resize({1, 3, 224, 224});
  expect_error([&] { y->shape(); }, {"conv2d \"stem\": input is float32[1,3,224,224] but weight is "
                                     "float16[32,3,3,3]; cast one to match"});
}

// Whatever the operands, an op gives a result or an Error, and never crashes.
INGOT_OP_TEST("expr/errors/odd_operands_for_every_op") {
  const std::vector<Var> operands = {
      floats({}, {1}), counting({0}), counting({2, 0, 2}),         counting({1, 1, 2, 2}),
      ints({1}),       ints({0, -1}), tensor<bool>({2, 2}, {true})};
  for (const std::string& op : op_names()) {
    for (const Var& first : operands) {
      for (const Var& rest : operands) {
        for (std::vector<Var> inputs = {first}; inputs.size() <= 3; inputs.push_back(rest)) {
          try {
            compute(call_multi(op, inputs));
          } catch (const Error& error) {
            const std::string message = error.what();
            check(
                message.find(op) != std::string::npos || message.find("index") != std::string::npos,
                op + " gave an error that names neither it nor a bad index: " + message);
          }
        }
      }
    }
  }
}

}  // namespace
}  // namespace ingot::testing
