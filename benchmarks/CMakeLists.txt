find_package(benchmark REQUIRED)

add_library(bridge MODULE bridge.cpp expressions.cpp)
target_include_directories(bridge PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(bridge PRIVATE ingot::ingot)

add_library(machine MODULE machine.cpp)
# xsimd 8 leaves it to the compiler to fuse AVX-512's multiply-adds.
target_compile_options(machine PRIVATE -O2 -march=native -ffp-contract=fast)
target_include_directories(machine SYSTEM PRIVATE
  $<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>)

add_executable(overhead overhead.cpp)
target_link_libraries(overhead PRIVATE ingot::ingot benchmark::benchmark)

add_custom_target(benchmarks DEPENDS bridge machine overhead)
