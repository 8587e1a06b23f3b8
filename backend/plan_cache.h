#pragma once

#include <memory>
#include <vector>

#include "backend/fingerprint.h"

namespace ingot {

class CompiledPlan;

// The process keeps the plans that it used most recently. Any thread may call these.

/// Null if there is none.
std::shared_ptr<const CompiledPlan> find_plan(const Fingerprint& key);

/// `models` are the identities of the models whose weights the plan holds.
void remember_plan(const Fingerprint& key, std::shared_ptr<const CompiledPlan> plan,
                   std::vector<Fingerprint> models);

/// Drops the plans of a model that is gone, and with them its weights.
void forget_plans(const Fingerprint& model);

}  // namespace ingot
