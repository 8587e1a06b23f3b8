# What keeps the library small. docs/embedding.md has the limits, which CI holds it to.

set_target_properties(ingot PROPERTIES CXX_VISIBILITY_PRESET hidden DEFINE_SYMBOL "")

# A linker can then drop what a program does not use.
get_directory_property(kernel_targets DIRECTORY cpu BUILDSYSTEM_TARGETS)
set_property(TARGET ingot ${kernel_targets} APPEND PROPERTY
  COMPILE_OPTIONS -ffunction-sections -fdata-sections)
# The kernels never throw, nor call what does.
set_property(TARGET ${kernel_targets} APPEND PROPERTY COMPILE_OPTIONS
  "$<$<CONFIG:Release,MinSizeRel>:-fno-exceptions;-fno-unwind-tables;-fno-asynchronous-unwind-tables>")

# Most code runs only while a model is read or a plan is made, and is compiled for size. With no
# allowance, GCC then calls even the constructor of a string_view, which is larger than its body.
set(optimised $<NOT:$<CONFIG:Debug>>)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=[^ ]*(address|undefined|thread)")
  # Instrumented code keeps the level that it is given, since higher ones compile very slowly.
  set(optimised 0)
  set_property(TARGET ${kernel_targets} APPEND PROPERTY COMPILE_OPTIONS -O1 -foptimize-sibling-calls)
endif()
target_compile_options(ingot PRIVATE $<${optimised}:-Os>
  $<$<CXX_COMPILER_ID:GNU>:--param=max-inline-insns-size=2>)

# Compiles the files that the patterns match with `flags` instead.
function(ingot_compile_for_speed flags)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  set_property(SOURCE ${sources} PROPERTY COMPILE_OPTIONS "$<${optimised}:${flags}>")
endfunction()

# With these, GCC vectorises by -O3's cost model, in about a quarter less code.
set(vectorised -O2
  "$<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic;--param=vect-epilogues-nomask=0>")
if(INGOT_SMALL)
  # Only what runs with each read of a value, between a plan's kernels, or in a common routine.
  ingot_compile_for_speed(-O2
    backend/dtype.cpp backend/storage.cpp backend/tensor.cpp expr/evaluation.cpp expr/slot.cpp expr/var.cpp
    cpu/*_kernel.cpp cpu/epilogue.cpp cpu/product_input.cpp cpu/threads.cpp
    expr/ops/host/ranking.cpp expr/ops/host/scatter.cpp expr/ops/host/selection.cpp
    expr/ops/host/sort.cpp expr/ops/host/suppression.cpp)
  ingot_compile_for_speed("${vectorised}" cpu/loop_*.cpp expr/ops/host/scan.cpp)
else()
  # The passes set the time that a small expression takes to build.
  ingot_compile_for_speed(-O2 backend/*.cpp expr/*.cpp)
  ingot_compile_for_speed(-O3 cpu/*.cpp expr/ops/host/*.cpp)
endif()
ingot_compile_for_speed("${vectorised}" backend/scalar.cpp)
ingot_compile_for_speed(-O3 cpu/winograd_filters.cpp)

if(BUILD_SHARED_LIBS)
  # A static library holds plain objects, so that any linker can use it.
  set_target_properties(ingot PROPERTIES
    INTERPROCEDURAL_OPTIMIZATION ON INTERPROCEDURAL_OPTIMIZATION_DEBUG OFF)
  if(INGOT_SMALL)
    # One partition links more slowly, and saves 1%.
    target_link_options(ingot PRIVATE $<$<CXX_COMPILER_ID:GNU>:-flto-partition=one>)
  endif()
  if(NOT APPLE)
    set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
    set_target_properties(ingot PROPERTIES LINK_DEPENDS ${exports})
    target_link_options(ingot PRIVATE -ffunction-sections -fdata-sections
      LINKER:--version-script=${exports},--gc-sections,--as-needed,-Bsymbolic-functions)
    # Phones and boards have pages of 4 or 16 KiB. The default pads the file for those of 64.
    if(INGOT_SMALL AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
      target_link_options(ingot PRIVATE LINKER:-z,max-page-size=16384)
    endif()
  endif()
  # Folding identical functions saves 3%, and GNU's default linker cannot.
  include(CheckLinkerFlag)
  set(folding -fuse-ld=gold LINKER:--icf=all)
  check_linker_flag(CXX "${folding}" INGOT_LINKER_FOLDS)
  target_link_options(ingot PRIVATE "$<$<BOOL:${INGOT_LINKER_FOLDS}>:${folding}>")
endif()
