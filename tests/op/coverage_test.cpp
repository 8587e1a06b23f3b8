#include <algorithm>

#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

INGOT_TEST("registry/every_op_has_a_case") {
  const std::vector<std::string> checked = ops_checked_by("op/");
  std::string missing;
  for (const std::string& op : op_names()) {
    if (!std::binary_search(checked.begin(), checked.end(), op)) missing += " " + op;
  }
  check(missing.empty(), "no case under op/ compares the values of:" + missing);
}

}  // namespace
}  // namespace ingot::testing
