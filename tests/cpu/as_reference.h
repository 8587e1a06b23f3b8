#pragma once

#include <functional>

#include "ingot/testing.h"

namespace ingot::testing {

/// The reference is computed once, and each instruction set runs on one thread and on three.
inline void expect_as_reference(const std::function<Var()>& build, double tolerance,
                                Location location = Location::here()) {
  const Var expected = [&] {
    const Scope scope({.device = "reference"});
    return build();
  }();
  for (Options options : backends()) {
    if (options.device == "reference" || options.fuse == false) continue;
    for (const int threads : {1, 3}) {
      options.threads = threads;
      const Scope scope(options);
      expect_close(build(), expected, tolerance, location);
    }
  }
}

}  // namespace ingot::testing
