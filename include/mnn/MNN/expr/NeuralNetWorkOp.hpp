#pragma once

// One header declares all of the `_Name` functions.
#include "MNN/expr/Expr.hpp"
