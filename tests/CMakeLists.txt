# Only ingot::testing needs doctest, so a project that does not use that target can do without.
find_package(doctest QUIET)
if(NOT doctest_FOUND)
  if(INGOT_BUILD_TESTS)
    message(FATAL_ERROR "The tests need doctest. Install it, or pass -DINGOT_BUILD_TESTS=OFF.")
  endif()
  return()
endif()

# It supplies main, so it is static in a shared build too.
file(GLOB registry_sources CONFIGURE_DEPENDS registry/*.cpp)
add_library(ingot_testing STATIC ${registry_sources})
add_library(ingot::testing ALIAS ingot_testing)
set_target_properties(ingot_testing PROPERTIES
  EXPORT_NAME testing
  EXCLUDE_FROM_ALL $<NOT:$<OR:$<BOOL:${INGOT_INSTALL}>,$<BOOL:${INGOT_BUILD_TESTS}>>>)
target_include_directories(ingot_testing PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(ingot_testing
  PUBLIC ingot
  PRIVATE ${ingot_abseil} $<BUILD_INTERFACE:doctest::doctest>)

if(NOT INGOT_BUILD_TESTS)
  return()
endif()

file(GLOB test_sources CONFIGURE_DEPENDS
  op/*.cpp expr/*.cpp backend/*.cpp c/*.cpp cpu/*.cpp formats/*.cpp)
if(INGOT_CUDA)
  file(GLOB cuda_tests CONFIGURE_DEPENDS cuda/*.cpp)
  list(APPEND test_sources ${cuda_tests})
  add_subdirectory(cuda/shim)
endif()
if(BUILD_SHARED_LIBS)
  # A shared library hides its insides, so the tests of those are left to the static one.
  foreach(source ${test_sources})
    file(STRINGS ${source} headers REGEX "^#include \"(backend|cpu|cuda|expr|formats|tests/cuda)/")
    list(FILTER headers EXCLUDE REGEX "backend/(fail|tensor).h")
    if(headers)
      list(REMOVE_ITEM test_sources ${source})
    endif()
  endforeach()
endif()
add_executable(ingot_tests ${test_sources} ../benchmarks/expressions.cpp)
# The time of a test is spent in the library, so optimising its own code would only slow the build.
target_compile_options(ingot_tests PRIVATE -O0)
target_compile_definitions(ingot_tests PRIVATE INGOT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_include_directories(ingot_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(ingot_tests SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR} ${FLATBUFFERS_INCLUDE_DIR})
target_link_libraries(ingot_tests PRIVATE
  ingot::testing ingot::mnn ${ingot_abseil} doctest::doctest Threads::Threads ${CMAKE_DL_LIBS}
  ${OpenMP_CXX_LIBRARIES})
set_source_files_properties(cpu/hosts_test.cpp PROPERTIES COMPILE_FLAGS "${OpenMP_CXX_FLAGS}")
add_test(NAME ingot_tests COMMAND ingot_tests)

# tests/express/test_against_mnn.py runs this.
add_executable(ingot_express_values express/values.cpp)
target_compile_options(ingot_express_values PRIVATE -O0)
target_link_libraries(ingot_express_values PRIVATE ingot::mnn)

# tests/arm/test_under_qemu.py runs this.
if(CMAKE_CROSSCOMPILING)
  add_executable(ingot_run_model arm/run_model.cpp ../cli/files.cpp ../cli/npy.cpp ../cli/tensors.cpp)
  target_compile_options(ingot_run_model PRIVATE -O0)
  target_include_directories(ingot_run_model PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(ingot_run_model PRIVATE ingot ${ingot_abseil})
endif()
