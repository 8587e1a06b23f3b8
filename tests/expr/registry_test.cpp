#include "tests/op/operands.h"
#include "tests/registry/runner.h"

namespace ingot::testing {
namespace {

Outcome outcome_of(const std::function<void()>& body, Runs runs = Runs::kOnce) {
  return run_case({"inner", runs, body, Location::here()});
}

void expect_failure(const std::function<void()>& body, const std::string& text,
                    Location location = Location::here()) {
  const std::vector<Failure> failures = outcome_of(body).failures;
  check(failures.size() == 1, "the case should have failed once", location);
  check(failures[0].message.find(text) != std::string::npos, failures[0].message, location);
}

INGOT_TEST("registry/a_failure_names_back_end_index_and_values") {
  const auto wrong = [] { expect(counting({2, 2}) + 1, {1, 2, 9, 9}); };
  const std::vector<Failure> failures = outcome_of(wrong, Runs::kOnEveryBackend).failures;
  check(failures.size() == backends().size(), "it should fail once on each back end");
  check(failures[0].message == "on reference: index 2 [1,0] of float32[2,2] is 3 but should be 9",
        failures[0].message);
  check(failures[0].location.line == __LINE__ - 5, "the failure is not at the expectation's line");
}

INGOT_TEST("registry/wrong_results_fail") {
  expect_failure([] { expect(floats({1, 2}), {1}); }, "should have 1");
  expect_failure([] { expect(floats({kNaN}), {1}, 100); }, "nan");
  expect_failure([] { expect(floats({1}), {kInf}, 100); }, "inf");
  expect_failure([] { expect(floats({1}), {1.00001}); }, "1.00001");
  expect_failure([] { expect(ints({INT64_MAX}, DType::Int64), {INT64_MAX - 1}, 1); }, "806");
  expect_failure([] { expect_identical(floats({0}), floats({-0.0})); }, "-0");
  expect_failure([] { expect_close(floats({1}), ints({1}), 1); }, "int32[1]");
  expect_failure([] { expect_close(floats({1, 5}), floats({1.1, 5}), 0.01); }, "index 0");
  expect_failure([] { expect_error([] {}, {}); }, "no ingot::Error");
  expect_failure([] { expect_error([] { throw Error("this"); }, {"that"}); }, "that");
  expect_failure([] { throw Error("stray"); }, "stray");
}

INGOT_TEST("registry/a_case_must_check_something") {
  expect_failure([] {}, "checked nothing");
  const Var x = floats({1});
  expect_failure([&] { expect_close(x, x, 0); }, "itself");
  const Outcome skipped = outcome_of([] { skip("no model"); });
  check(skipped.failures.empty() && skipped.skip_reason == "no model", "the skip was lost");
}

INGOT_TEST("registry/random_tensors_follow_their_seed") {
  expect_identical(random_tensor({9}, DType::Int8, 1), random_tensor({9}, DType::Int8, 1));
  check(values(random_tensor({9}, DType::Float32, 1)) != values(random_tensor({9})),
        "seeds are ignored");
}

}  // namespace
}  // namespace ingot::testing
