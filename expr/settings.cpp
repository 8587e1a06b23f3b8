#include "expr/settings.h"

#include <absl/strings/match.h>

#include <cstdlib>
#include <string_view>
#include <vector>

#include "backend/fail.h"
#include "cpu/device.h"

namespace ingot {
namespace {

constexpr int kMostThreads = 1024;

// The settings, and the cap on instruction sets, which outlasts a change of device.
struct Level {
  Settings settings;
  std::string isa;
};

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

thread_local std::vector<Level> scopes;

const Level& current_level() {
  static const Level defaults{
      {cpu::device(environment("INGOT_ISA")), 0, environment("INGOT_FUSE") != "0"},
      std::string(environment("INGOT_ISA"))};
  return scopes.empty() ? defaults : scopes.back();
}

Level level_for(const Options& options) {
  Level level = current_level();
  if (options.threads < 0 || options.threads > kMostThreads) {
    fail("threads is ", options.threads, " but must be from 1 to ", kMostThreads,
         ", or 0 for the default");
  }
  if (options.threads > 0) level.settings.threads = options.threads;
  if (options.fuse) level.settings.fuse = *options.fuse;
  if (!options.isa.empty()) level.isa = options.isa;

  const std::string& device = options.device;
  if (device == "cuda" || absl::StartsWith(device, "cuda:")) {
    fail("the device \"", device, "\" is absent: this build of Ingot has no CUDA back end");
  }
  if (!device.empty() && device != "cpu" && device != "reference") {
    fail("there is no device \"", device, "\"; the choices are cpu and reference");
  }
  const bool on_cpu = device.empty() ? level.settings.device != nullptr : device == "cpu";
  const Device* processor = cpu::device(level.isa);
  level.settings.device = on_cpu ? processor : nullptr;
  return level;
}

}  // namespace

const Settings& current_settings() { return current_level().settings; }

Settings resolve(const Options& options) { return level_for(options).settings; }

Scope::Scope(const Options& options) { scopes.push_back(level_for(options)); }

Scope::~Scope() { scopes.pop_back(); }

std::vector<std::string> instruction_sets() { return cpu::instruction_sets(); }

}  // namespace ingot
