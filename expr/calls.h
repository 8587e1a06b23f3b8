#pragma once

#include <memory>
#include <vector>

#include "backend/plan_cache.h"
#include "expr/op.h"
#include "expr/settings.h"

namespace ingot {

/// Calls a model: an op that is not in the table. `identity` stands for its definition in plans'
/// keys, and its outputs are computed together.
std::vector<Var> call_op(std::shared_ptr<const Op> op, const Fingerprint& identity,
                         const std::vector<Var>& inputs, Attributes attributes,
                         const Settings& settings);

}  // namespace ingot
