#include <algorithm>

#include "tests/op/operands.h"

namespace ingot::testing {
namespace {

INGOT_TEST("registry/every_op_has_a_case") {
  const std::vector<std::string> checked = ops_checked_by("op/");
  std::string missing;
  for (const OpInfo& op : op_table()) {
    if (op.group != "Custom" && !std::ranges::binary_search(checked, op.name))
      missing += " " + op.name;
  }
  check(missing.empty(), "no case under op/ compares the values of:" + missing);
}

}  // namespace
}  // namespace ingot::testing
