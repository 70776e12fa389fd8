# Finds the libraries, as the target `dependencies`. One message names all that are missing.
# A file that is compiled in goes on the list bundled_files, and the packages carry its licence.
macro(need found package)
  if(NOT ${found})
    string(APPEND missing " ${package}")
  endif()
endmacro()

macro(need_module module package)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${module} QUIET IMPORTED_TARGET ${module})
  endif()
  need(${module}_FOUND ${package})
  list(APPEND libraries PkgConfig::${module})
endmacro()

find_package(PkgConfig QUIET)
need(PKG_CONFIG_FOUND pkg-config)
need_module(sleef libsleef-dev)
if(NOT ODEFIT_KERNELS_ONLY)
  find_package(OpenMP QUIET COMPONENTS C)
  need(OpenMP_C_FOUND libomp-22-dev)
  # A private copy: the shared one starts threads as it loads, and they belong to the host too.
  find_library(OPENBLAS_ARCHIVE libopenblas.a)
  find_path(OPENBLAS_HEADERS openblas_config.h PATH_SUFFIXES openblas)
  need(OPENBLAS_ARCHIVE libopenblas-dev)
  list(APPEND bundled_files ${OPENBLAS_ARCHIVE})
  need_module(jansson libjansson-dev)
  find_library(KLU_LIBRARY klu)
  need(KLU_LIBRARY libsuitesparse-dev)
  list(APPEND libraries ${KLU_LIBRARY})
  include(${CMAKE_CURRENT_LIST_DIR}/readers.cmake)
  list(APPEND bundled_files ${UDUNITS_DATABASE}/udunits2-base.xml)
  need_module(minizip libminizip-dev) # libzip would bring OpenSSL into the wheel.
  need_module(zlib zlib1g-dev)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    find_file(XBYAK_HEADER xbyak/xbyak.h)
    need(XBYAK_HEADER libxbyak-dev)
    list(APPEND bundled_files ${XBYAK_HEADER})
  endif()
  find_path(LAPACK_HEADER lapack.h) # Only its prototypes: OpenBLAS has the code.
  need(LAPACK_HEADER liblapacke-dev)
endif()
if(missing)
  message(FATAL_ERROR "odefit needs some packages that are not installed. On Debian or Ubuntu:\n"
                      "  sudo apt-get install${missing}")
endif()
if(ODEFIT_KERNELS_ONLY)
  return()
endif()

add_library(dependencies INTERFACE)
target_include_directories(dependencies SYSTEM INTERFACE ${OPENBLAS_HEADERS})
target_link_libraries(dependencies INTERFACE ${libraries} ${OPENBLAS_ARCHIVE} -l:libgfortran.so.5
                                             OpenMP::OpenMP_C m)
target_link_options(dependencies INTERFACE LINKER:--wrap=openblas_num_threads_env) # base/linear.c

if(ODEFIT_MPI)
  find_package(MPI QUIET COMPONENTS C)
  if(NOT MPI_C_FOUND)
    message(STATUS "Without MPI (libopenmpi-dev), there will be no odefit-mpi")
  endif()
endif()
