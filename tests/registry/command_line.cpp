#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <algorithm>
#include <iostream>

#include "tests/registry/runner.h"

namespace ingot::testing {
namespace {

constexpr std::string_view kUsage = R"(usage: PROGRAM [--list] [PREFIX...] [--dt-OPTION...]

Runs the cases whose names start with a PREFIX, or all of them. --list names them instead.
Options that start with --dt- go to doctest, such as --dt-reporters=junit.
)";

std::vector<const Case*> selected;
int passed = 0;
int failed = 0;
int skipped = 0;

// doctest's cases are plain functions, so all share this one, which finds its case by the address
// of the name.
void run_current_case() {
  const char* name = doctest::getContextOptions()->currentTest->m_name;
  const Case& test = **std::find_if(selected.begin(), selected.end(),
                                    [&](const Case* each) { return each->name.c_str() == name; });
  const Outcome outcome = run_case(test);
  for (const auto& [message, location] : outcome.failures) {
    DOCTEST_ADD_FAIL_CHECK_AT(location.file, location.line, doctest::String(message.c_str()));
  }
  if (!outcome.failures.empty()) {
    ++failed;
  } else if (outcome.skip_reason) {
    std::cout << "skipped " << name << ": " << *outcome.skip_reason << '\n';
    ++skipped;
  } else {
    ++passed;
  }
}

int run_selected(const std::vector<const char*>& doctest_arguments) {
  const doctest::detail::TestSuite suite = doctest::detail::TestSuite() * "";
  for (const Case* test : selected) {
    doctest::detail::TestCase entry(run_current_case, test->location.file, test->location.line,
                                    suite);
    doctest::detail::regTest(entry * test->name.c_str());
  }
  doctest::Context context;
  context.setOption("order-by", "name");
  context.setOption("minimal", true);
  context.setOption("no-breaks", true);
  context.applyCommandLine(static_cast<int>(doctest_arguments.size()), doctest_arguments.data());
  const int status = context.run();
  std::cout << passed << " passed, " << failed << " failed, " << skipped << " skipped\n";
  return status != 0 || failed > 0 ? 1 : 0;
}

}  // namespace

int run(int argc, const char* const* argv) {
  bool list = false;
  std::vector<std::string> prefixes;
  std::vector<const char*> doctest_arguments(argv, argv + std::min(argc, 1));
  for (int i = 1; i < argc; ++i) {
    const std::string_view argument = argv[i];
    if (argument == "--list") {
      list = true;
    } else if (argument.starts_with("--dt-")) {
      doctest_arguments.push_back(argv[i]);
    } else if (argument == "--help") {
      std::cout << kUsage;
      return 0;
    } else if (argument.starts_with("-")) {
      std::cerr << "unknown option " << argument << '\n' << kUsage;
      return 2;
    } else {
      prefixes.emplace_back(argument);
    }
  }
  if (prefixes.empty()) prefixes.emplace_back();
  for (const std::string& prefix : prefixes) {
    if (find_cases({prefix}).empty()) {
      std::cerr << "no case has a name that starts with \"" << prefix << "\"\n";
      return 1;
    }
  }
  selected = find_cases(prefixes);
  if (!list) return run_selected(doctest_arguments);
  for (const Case* test : selected) std::cout << test->name << '\n';
  return 0;
}

}  // namespace ingot::testing
