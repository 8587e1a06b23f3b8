#include "expr/model_inputs.h"

#include "backend/fail.h"

namespace ingot {
namespace {

std::string list_names(const std::vector<TensorInfo>& list) {
  std::string names;
  for (const TensorInfo& info : list) names += text(names.empty() ? "\"" : ", \"", info.name, "\"");
  return list.empty() ? "none" : names;
}

[[noreturn]] void fail_input(std::string_view who, const TensorInfo& input,
                             std::string_view fault) {
  fail(who, ": input \"", input.name, "\" is ", fault, "; it takes ", to_string(input));
}

}  // namespace

size_t position_of(std::string_view who, std::string_view role, const std::vector<TensorInfo>& list,
                   std::string_view name) {
  for (size_t i = 0; i < list.size(); ++i) {
    if (list[i].name == name) return i;
  }
  fail(who, ": there is no ", role, " \"", name, "\"; the ", role, "s are ", list_names(list));
}

void check_inputs(std::string_view who, const std::vector<TensorInfo>& declared,
                  const std::vector<Var>& given) {
  if (given.size() > declared.size()) {
    fail(who, ": ", given.size(), " inputs were given, but it takes ", declared.size(), ": ",
         list_names(declared));
  }
  for (size_t i = 0; i < declared.size(); ++i) {
    if (i >= given.size()) fail_input(who, declared[i], "missing");
    if (!given[i]) fail_input(who, declared[i], "null");
  }
}

std::vector<Var> order_inputs(std::string_view who, const std::vector<TensorInfo>& declared,
                              const std::map<std::string, Var>& given) {
  std::vector<Var> ordered(declared.size());
  for (const auto& [name, value] : given) {
    ordered[position_of(who, "input", declared, name)] = value;
  }
  for (const TensorInfo& input : declared) {
    if (!given.contains(input.name)) fail_input(who, input, "missing");
  }
  return ordered;
}

}  // namespace ingot
