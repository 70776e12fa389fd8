# One source, compiled for each instruction set and precision. Sets KERNEL_OBJECTS, and
# CHECKED_KERNEL_OBJECTS for the tests that look closely at them.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(instruction_sets avx512 avx2 baseline)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(instruction_sets neon)
else()
  message(FATAL_ERROR "odefit has kernels for x86-64 and 64-bit Arm, not ${CMAKE_SYSTEM_PROCESSOR}")
endif()
set(flags_avx512 -mavx512f -mavx512dq -mfma)
set(flags_avx2 -mavx2 -mfma)

function(add_kernels objects prefix unchecked)
  foreach(set IN LISTS instruction_sets)
    foreach(bits 32 64)
      set(target ${prefix}_${set}_${bits})
      add_library(${target} OBJECT src/backend/kernels.c)
      target_compile_definitions(${target} PRIVATE REAL_BITS=${bits})
      target_include_directories(${target} PRIVATE src include)
      # -std=c23 would turn fused multiply-add off. The interpreter's branches predict better than a
      # jump table.
      target_compile_options(${target} PRIVATE ${flags_${set}} -ffp-contract=fast -fno-math-errno
                             -fno-jump-tables ${ARGN})
      set_target_properties(${target} PROPERTIES UNCHECKED ${unchecked})
      target_link_libraries(${target} PRIVATE PkgConfig::sleef)
      list(APPEND ${objects} $<TARGET_OBJECTS:${target}>)
    endforeach()
  endforeach()
  set(${objects} ${${objects}} PARENT_SCOPE)
endfunction()

# Clang takes minutes to optimise sanitized kernels.
add_kernels(CHECKED_KERNEL_OBJECTS kernels OFF $<$<BOOL:${ODEFIT_FUZZ}>:-O0>)
set(KERNEL_OBJECTS ${CHECKED_KERNEL_OBJECTS})
if(ODEFIT_SANITIZE) # Sanitized kernels make a whole search 15 times slower.
  unset(KERNEL_OBJECTS)
  add_kernels(KERNEL_OBJECTS unchecked ON)
endif()
