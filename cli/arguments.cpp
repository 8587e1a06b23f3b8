#include "cli/arguments.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <filesystem>

#include "ingot/error.h"

namespace ingot::cli {
namespace {

std::string list_inputs(const std::vector<TensorInfo>& inputs) {
  std::string list = inputs.empty() ? "the model takes no inputs" : "the model takes";
  for (const TensorInfo& input : inputs) {
    absl::StrAppend(&list, &input == inputs.data() ? " \"" : ", \"", input.name, "\" (",
                    to_string(input), ")");
  }
  return list;
}

}  // namespace

std::vector<std::optional<std::string>> assign_to_inputs(
    const std::vector<TensorInfo>& inputs, const std::vector<std::string>& arguments) {
  std::vector<std::optional<std::string>> values(inputs.size());
  std::vector<std::string> unnamed;
  for (const std::string& argument : arguments) {
    // Both an input's name and a file's may hold an equals sign.
    const auto named = std::ranges::find_if(
        inputs, [&](const TensorInfo& input) { return argument.starts_with(input.name + "="); });
    const size_t equals = argument.find('=');
    if (named != inputs.end()) {
      std::optional<std::string>& value = values[named - inputs.begin()];
      if (value) throw Error(absl::StrCat("input \"", named->name, "\" is given twice"));
      value = argument.substr(named->name.size() + 1);
    } else if (std::error_code ignored;
               equals == std::string::npos || std::filesystem::exists(argument, ignored)) {
      unnamed.push_back(argument);
    } else {
      throw Error(absl::StrCat("there is no input \"", argument.substr(0, equals), "\"; ",
                               list_inputs(inputs)));
    }
  }
  for (const std::string& argument : unnamed) {
    const auto open = std::find(values.begin(), values.end(), std::nullopt);
    if (open == values.end()) {
      throw Error(absl::StrCat("no input is left for \"", argument, "\"; ", list_inputs(inputs)));
    }
    *open = argument;
  }
  return values;
}

}  // namespace ingot::cli
