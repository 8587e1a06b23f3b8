#include "cli/bench_report.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <nlohmann/json.hpp>
#include <set>

#include "ingot/module.h"

namespace ingot::cli {
namespace {

double milliseconds(double seconds) { return seconds * 1e3; }

double billions_a_second(double amount, double seconds) {
  return seconds > 0 ? amount / seconds / 1e9 : 0;
}

double percentile_ms(const Measurement& measurement, size_t percent) {
  return milliseconds(measurement.runs[measurement.runs.size() * percent / 100]);
}

std::string devices(const Plan& plan) {
  std::set<std::string> names;
  for (const Plan::Kernel& kernel : plan.kernels) names.insert(kernel.device);
  return absl::StrJoin(names, ", ");
}

std::string profile_table(const Plan& plan) {
  double total = 0;
  for (const Plan::Kernel& kernel : plan.kernels) total += kernel.seconds;
  std::string table = absl::StrFormat("\n%4s %9s %6s %8s %7s  %-9s  %-24s  %s\n", "#", "ms",
                                      "share", "GFLOP/s", "GB/s", "kind", "results", "ops");
  int number = 0;
  for (const Plan::Kernel& kernel : plan.kernels) {
    absl::StrAppendFormat(&table, "%4d %9.4f %5.1f%% %8.1f %7.1f  %-9s  %-24s  %s\n", number++,
                          milliseconds(kernel.seconds),
                          total > 0 ? 100 * kernel.seconds / total : 0,
                          billions_a_second(kernel.flops, kernel.seconds),
                          billions_a_second(kernel.bytes, kernel.seconds), kernel.kind,
                          absl::StrJoin(kernel.results, " "), absl::StrJoin(kernel.ops, ", "));
  }
  return table + absl::StrFormat("%4s %9.4f\n", "all", milliseconds(total));
}

}  // namespace

std::string to_table(const Measurement& measurement) {
  std::string table = absl::StrFormat("model         %s\n", measurement.model);
  for (const Measurement::Input& input : measurement.inputs) {
    absl::StrAppendFormat(&table, "input         %s: %s\n", input.name,
                          to_string(TensorInfo{{}, input.dtype, input.shape, {}}));
  }
  const Plan& plan = measurement.plan;
  absl::StrAppendFormat(&table, "device        %s\n", devices(plan));
  absl::StrAppendFormat(&table, "plan          %d kernels, %d bytes of arena\n",
                        plan.kernels.size(), plan.arena_bytes);
  absl::StrAppendFormat(&table, "first result  %.3f ms, of which %.3f ms is loading\n",
                        milliseconds(measurement.first_result), milliseconds(measurement.load));
  absl::StrAppendFormat(&table,
                        "median        %.4f ms of %d runs (fastest %.4f, 90%% within %.4f)\n",
                        percentile_ms(measurement, 50), measurement.runs.size(),
                        percentile_ms(measurement, 0), percentile_ms(measurement, 90));
  return measurement.profiled ? table + profile_table(plan) : table;
}

std::string to_json(const Measurement& measurement) {
  using Json = nlohmann::ordered_json;
  Json report = {{"model", measurement.model},
                 {"inputs", Json::array()},
                 {"device", devices(measurement.plan)},
                 {"kernel_count", measurement.plan.kernels.size()},
                 {"arena_bytes", measurement.plan.arena_bytes},
                 {"load_ms", milliseconds(measurement.load)},
                 {"first_result_ms", milliseconds(measurement.first_result)},
                 {"runs", measurement.runs.size()},
                 {"median_ms", percentile_ms(measurement, 50)},
                 {"min_ms", percentile_ms(measurement, 0)},
                 {"p90_ms", percentile_ms(measurement, 90)}};
  for (const Measurement::Input& input : measurement.inputs) {
    report["inputs"].push_back(
        {{"name", input.name}, {"dtype", input.dtype.name()}, {"shape", input.shape}});
  }
  if (measurement.profiled) {
    Json& kernels = report["kernels"] = Json::array();
    for (const Plan::Kernel& kernel : measurement.plan.kernels) {
      kernels.push_back({{"kind", kernel.kind},
                         {"device", kernel.device},
                         {"ops", kernel.ops},
                         {"results", kernel.results},
                         {"ms", milliseconds(kernel.seconds)},
                         {"gflops_per_s", billions_a_second(kernel.flops, kernel.seconds)},
                         {"gb_per_s", billions_a_second(kernel.bytes, kernel.seconds)}});
    }
  }
  // A model's names need not be UTF-8, which JSON must be.
  return report.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

}  // namespace ingot::cli
