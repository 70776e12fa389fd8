# Stops unless the compilers know C23 and C++23. Clang serves the linter, the fuzzer and Arm.
set(oldest_GNU 16)
set(oldest_Clang 22)

function(require_compiler language)
  set(id ${CMAKE_${language}_COMPILER_ID})
  set(version ${CMAKE_${language}_COMPILER_VERSION})
  if(NOT DEFINED oldest_${id} OR version VERSION_LESS oldest_${id})
    message(FATAL_ERROR "odefit needs GCC ${oldest_GNU} or newer, but ${CMAKE_${language}_COMPILER} "
                        "is ${id} ${version}. Name another:\n"
                        "  CC=gcc-${oldest_GNU} CXX=g++-${oldest_GNU} cmake --fresh -B build")
  endif()
endfunction()

require_compiler(C)
if(NOT ODEFIT_KERNELS_ONLY)
  enable_language(CXX)
  require_compiler(CXX)
endif()

# Left alone, clang would take the C++ library of the distribution's GCC, which may be older.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  execute_process(COMMAND g++ -print-libgcc-file-name OUTPUT_VARIABLE libgcc COMMAND_ERROR_IS_FATAL ANY)
  cmake_path(GET libgcc PARENT_PATH gcc_directory)
  string(APPEND CMAKE_CXX_FLAGS " --gcc-install-dir=${gcc_directory}")
endif()
