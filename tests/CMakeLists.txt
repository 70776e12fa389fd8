pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

function(add_c_test source)
  get_filename_component(name ${source} NAME_WE)
  if(source MATCHES "(^|/)(backend|integrate|estimate|infer|model)/test_")
    add_executable(${name} ${source} ${CHECKED_KERNEL_OBJECTS})
  else()
    add_executable(${name} ${source} ${KERNEL_OBJECTS})
  endif()
  target_include_directories(${name} PRIVATE . ../src ../include)
  target_link_libraries(${name} PRIVATE PkgConfig::CMOCKA ${ARGN})
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endfunction()

if(ODEFIT_KERNELS_ONLY)
  add_c_test(backend/test_kernels.c PkgConfig::sleef gomp m)
  target_sources(test_kernels PRIVATE ../src/backend/compile.c ../src/backend/network.c ../src/backend/mapping.c
                 ../src/backend/quad.c ../src/backend/schedule.c ../src/backend/dispatch.c
                 ../src/backend/native.c ../src/backend/registers.c
                 ../src/graph/graph.c ../src/graph/derivative.c ../src/graph/operators.c
                 ../src/graph/traversal.c ../src/base/arena.c ../src/base/error.c
                 ../src/base/random.c ../src/base/numbers.c)
  return()
endif()

# Each test links all the objects and OpenBLAS, which takes gold a third of the time.
find_program(GOLD ld.gold)
if(GOLD)
  set(CMAKE_LINKER_TYPE GOLD)
endif()

add_library(fixtures OBJECT fixtures.c)
target_link_libraries(fixtures PUBLIC internals PkgConfig::CMOCKA)
file(GLOB_RECURSE tests CONFIGURE_DEPENDS test_*.c)
foreach(test IN LISTS tests)
  add_c_test(${test} fixtures internals)
endforeach()

target_link_options(test_memory PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=free)

set_tests_properties(test_jobs PROPERTIES ENVIRONMENT OMP_NUM_THREADS=7)

set(locales ${CMAKE_CURRENT_BINARY_DIR}/locales)
add_custom_command(TARGET test_host POST_BUILD COMMAND ${CMAKE_COMMAND} -E make_directory ${locales}
                   COMMAND localedef -i de_DE -f ISO-8859-1 ${locales}/de_DE.ISO-8859-1)
set_tests_properties(test_host PROPERTIES ENVIRONMENT LOCPATH=${locales})

find_package(Python3 REQUIRED COMPONENTS Interpreter)
file(GLOB scripts CONFIGURE_DEPENDS cli/test_*.py)
foreach(script IN LISTS scripts)
  get_filename_component(name ${script} NAME_WE)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B ${script})
  set_tests_properties(${name} PROPERTIES LABELS command ENVIRONMENT
                       "ODEFIT=$<TARGET_FILE:odefit_cli>;ODEFIT_SANITIZE=$<BOOL:${ODEFIT_SANITIZE}>")
endforeach()
