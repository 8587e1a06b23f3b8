#include "cli/labels.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "cli/files.h"
#include "cli/tensors.h"

namespace ingot::cli {
namespace {

std::vector<std::string> parse_labels(const std::string& contents) {
  if (contents.find('\0') != std::string::npos) {
    throw Error("the labels are in UTF-16, or are not text; save them as UTF-8");
  }
  const std::string text = absl::StrReplaceAll(absl::StripPrefix(contents, "\xef\xbb\xbf"),
                                               {{"\r\n", "\n"}, {"\r", "\n"}});
  std::vector<std::string> labels;
  int number = 0;
  for (const auto line : absl::StrSplit(absl::StripTrailingAsciiWhitespace(text), '\n')) {
    ++number;
    const auto label = absl::StripAsciiWhitespace(line);
    if (!label.empty()) {
      labels.emplace_back(label);
    } else if (!labels.empty()) {
      // It may be a class without a name or a stray line, and a wrong guess shifts all that follow.
      throw Error(absl::StrFormat("line %d is blank; remove it, or name its class", number));
    }
  }
  if (labels.empty()) throw Error("the file holds no labels");
  return labels;
}

std::string rank(std::span<const double> scores, std::span<const std::string> labels, int top) {
  std::vector<size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](size_t a, size_t b) {
    return std::isnan(scores[b]) ? !std::isnan(scores[a]) : scores[a] > scores[b];
  });
  order.resize(std::min<size_t>(top, order.size()));
  std::string lines;
  for (const size_t i : order) absl::StrAppendFormat(&lines, "%s\t%.6g\n", labels[i], scores[i]);
  return lines;
}

}  // namespace

std::vector<std::string> read_labels(const std::filesystem::path& path) {
  return about_file(path, [&] { return parse_labels(read_file(path)); });
}

std::string best_classes(const std::vector<Var>& outputs, const std::vector<std::string>& labels,
                         int top) {
  std::vector<std::string> types;
  for (const Var& output : outputs) {
    types.push_back(absl::StrFormat("\"%s\" is %s", output->name(), type_of(output)));
    const size_t size = output->getInfo()->size;
    if (size == 0) continue;
    // In [N], [1,N] and [N,1] alike there is one sample.
    const bool is_batch =
        output->shape().size() > 1 && size > static_cast<size_t>(output->shape()[0]);
    const size_t classes = is_batch ? size / output->shape()[0] : size;
    if (labels.size() != classes && labels.size() != classes + 1) continue;

    const std::vector<double> scores = to_doubles(output);
    std::vector<std::string> samples;
    for (size_t start = 0; start < size; start += classes) {
      samples.push_back(
          rank(std::span(scores).subspan(start, classes), std::span(labels).last(classes), top));
    }
    return absl::StrJoin(samples, "\n");
  }
  throw Error(absl::StrFormat("--labels lists %d classes, but no output has that many scores: %s",
                              labels.size(), absl::StrJoin(types, ", ")));
}

}  // namespace ingot::cli
