cmake_minimum_required(VERSION 3.21)
project(ingot VERSION 0.1.0 LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_package(absl REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)
find_package(xsimd REQUIRED)

file(GLOB_RECURSE ingot_sources CONFIGURE_DEPENDS backend/*.cpp expr/*.cpp formats/*.cpp)
add_library(ingot ${ingot_sources})
add_library(ingot::ingot ALIAS ingot)
target_compile_features(ingot PUBLIC cxx_std_20)
target_compile_options(ingot PRIVATE -Wall -Wextra -ffp-contract=off)
target_include_directories(ingot
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(ingot PRIVATE absl::flat_hash_map absl::flat_hash_set absl::hash
  absl::inlined_vector absl::str_format absl::strings OpenMP::OpenMP_CXX Threads::Threads)
add_subdirectory(cpu)
