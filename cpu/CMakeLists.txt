file(GLOB portable_sources CONFIGURE_DEPENDS *.cpp)
target_sources(ingot PRIVATE ${portable_sources})

# The same kernel sources are compiled once for each instruction set. They are always optimised,
# because their steps rely on inlining and tail calls.
file(GLOB kernel_sources CONFIGURE_DEPENDS kernels/*.cpp)
function(ingot_add_kernels isa vector_bits)
  set(target ingot_kernels_${isa})
  # A set that only adds dot products takes its other kernels from the set that it extends.
  if(-DINGOT_DOT IN_LIST ARGN)
    set(kernel_sources kernels/integer_panel.cpp)
    if(vector_bits GREATER 128)
      list(APPEND kernel_sources kernels/dot/byte_window.cpp)
    endif()
  endif()
  add_library(${target} OBJECT ${kernel_sources})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${target} PRIVATE xsimd)
  target_compile_definitions(${target} PRIVATE
    INGOT_ISA=${isa} INGOT_VECTOR_BITS=${vector_bits} xsimd=xsimd_${isa})
  target_compile_options(${target} PRIVATE -O3 -fvisibility=hidden -fno-math-errno -fno-stack-protector ${ARGN})
  # Without these, GCC undoes the interleaving of several vectors' long formulas.
  set_source_files_properties(kernels/unary_steps.cpp kernels/paired_steps.cpp PROPERTIES
    COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fno-tree-ter;-fschedule-insns;-fsched-pressure>")
  target_sources(ingot PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  ingot_add_kernels(generic 128)
  ingot_add_kernels(avx2 256 -mavx2 -mfma -mf16c)
  if(INGOT_EMULATE_AVX512)
    find_path(SIMDE_INCLUDE_DIR simde/x86/avx512.h REQUIRED)
    set(avx512 -mavx2 -mfma -mf16c -O1 -w -Wno-psabi -DINGOT_EMULATE_AVX512
      -I${SIMDE_INCLUDE_DIR} -include ${PROJECT_SOURCE_DIR}/tests/cpu/emulated_avx512.h)
    set(avxvnni ${avx512})
    set(avx512vnni ${avx512})
    set_source_files_properties(device.cpp TARGET_DIRECTORY ingot PROPERTIES
      COMPILE_DEFINITIONS INGOT_EMULATE_AVX512)
  else()
    # GCC's own AVX-512 headers set off its warnings about uninitialised values.
    set(avx512 -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl -mfma -mf16c
      $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized -Wno-maybe-uninitialized>)
    set(avxvnni -mavx2 -mfma -mf16c -mavxvnni)
    set(avx512vnni ${avx512} -mavx512vnni)
  endif()
  ingot_add_kernels(avxvnni 256 ${avxvnni} -DINGOT_DOT)
  ingot_add_kernels(avx512 512 ${avx512})
  ingot_add_kernels(avx512vnni 512 ${avx512vnni} -DINGOT_DOT)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  ingot_add_kernels(neon 128)
  ingot_add_kernels(neondot 128 -march=armv8.2-a+dotprod -DINGOT_DOT)
else()
  message(FATAL_ERROR "Ingot needs an x86-64 or arm64 processor, not ${CMAKE_SYSTEM_PROCESSOR}")
endif()
