#pragma once

#include <assert.h>
#include <stdio.h>

#define MNN_PRINT(...) printf(__VA_ARGS__)
#define MNN_ERROR(...) printf(__VA_ARGS__)

#define FUNC_PRINT(x) MNN_PRINT("%s=%d in %s, line %d\n", #x, (x), __func__, __LINE__);
#define FUNC_PRINT_ALL(x, type) \
  MNN_PRINT("%s=%" #type " in %s, line %d\n", #x, (x), __func__, __LINE__);

// A block, because programs written for MNN may leave out the semicolon.
#define MNN_ASSERT(x) \
  { assert(x); }
