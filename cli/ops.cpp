#include "cli/ops.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <map>
#include <type_traits>
#include <variant>
#include <vector>

#include "formats/onnx/rules.h"
#include "formats/tflite/reader.h"
#include "ingot/call.h"

namespace ingot::cli {
namespace {

std::string spell(const Attribute::Value& value) {
  const auto spell_held = []<typename T>(const T& held) {
    if constexpr (std::is_same_v<T, std::string>) {
      return absl::StrCat("\"", held, "\"");
    } else if constexpr (std::is_arithmetic_v<T>) {
      return absl::StrCat(held);
    } else {
      return absl::StrCat("[", absl::StrJoin(held, ","), "]");
    }
  };
  return std::visit(spell_held, value);
}

std::string spell(const OpInfo::Input& input) {
  return absl::StrCat(input.sets_shape ? "#" : "", input.name, input.is_optional ? "?" : "",
                      input.repeats ? "..." : "");
}

std::string spell(const OpInfo::Setting& setting) {
  if (setting.fallback) return absl::StrCat(setting.name, "=", spell(*setting.fallback));
  return absl::StrCat(setting.name, setting.is_optional ? "?" : "");
}

template <typename Entry>
std::string cell(const std::vector<Entry>& entries) {
  if (entries.empty()) return " ";
  const auto append = [](std::string* list, const Entry& entry) { *list += spell(entry); };
  return absl::StrCat(" `", absl::StrJoin(entries, " ", append), "` ");
}

// A row for each initial. Those under '~' come last, as `others`.
std::string table_by_initial(const std::map<char, std::string>& rows, const std::string& others) {
  std::string table = "| | Ops |\n|---|---|\n";
  for (const auto& [initial, row] : rows)
    absl::StrAppend(&table, "| ", initial == '~' ? others : std::string(1, initial), " |", row,
                    " |\n");
  return table;
}

std::string onnx_table() {
  std::map<char, std::string> rows;
  for (const auto& [name, first_opset] : onnx::supported_ops()) {
    // The names of other domains are in lower case.
    std::string& row = rows[absl::ascii_isupper(name[0]) ? name[0] : '~'];
    absl::StrAppend(&row, " `", std::string(name), "` (", first_opset, ")");
  }
  return "\n## ONNX ops that load\n\nEach has the first opset in which it does.\n\n" +
         table_by_initial(rows, "Other domains");
}

std::string tflite_table() {
  std::map<char, std::string> rows;
  for (const std::string_view supported : tflite::supported_ops()) {
    const std::string name(supported);
    absl::StrAppend(&rows[name == absl::AsciiStrToUpper(name) ? name[0] : '~'], " `", name, "`");
  }
  return "\n## TFLite ops that load\n\n" + table_by_initial(rows, "Custom");
}

}  // namespace

std::string op_tables() {
  std::string page;
  std::string group;
  for (const OpInfo& op : op_table()) {
    if (op.group != group) {
      group = op.group;
      absl::StrAppend(&page, "\n## ", group,
                      "\n\n| Op | Inputs | Attributes | Meaning |\n|---|---|---|---|\n");
    }
    absl::StrAppend(&page, "| `", op.name, "` |", cell(op.inputs), "|", cell(op.attributes), "| ",
                    absl::StrReplaceAll(op.summary, {{"|", "\\|"}}), " |\n");
  }
  return page + onnx_table() + tflite_table();
}

}  // namespace ingot::cli
