# What `cmake --install` and CPack give. odefit-mpi is a package of its own, as it needs MPI.
include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)

set_target_properties(odefit PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
file(RELATIVE_PATH to_library /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR})
set_target_properties(odefit_cli PROPERTIES INSTALL_RPATH $ORIGIN/${to_library})
install(TARGETS odefit EXPORT odefit FILE_SET HEADERS
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS odefit_cli)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)
foreach(file IN LISTS bundled_files)
  file(REAL_PATH ${file} file)
  execute_process(COMMAND dpkg-query --search ${file} OUTPUT_VARIABLE owner ERROR_QUIET)
  if(owner MATCHES "^[^:,]+")
    install(FILES /usr/share/doc/${CMAKE_MATCH_0}/copyright TYPE DOC RENAME LICENSE.${CMAKE_MATCH_0})
  endif()
endforeach()
if(TARGET odefit-mpi)
  set_target_properties(odefit-mpi PROPERTIES INSTALL_RPATH $ORIGIN/${to_library})
  install(TARGETS odefit-mpi COMPONENT mpi)
endif()

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/odefit)
install(EXPORT odefit NAMESPACE odefit:: FILE odefit-config.cmake DESTINATION ${package_directory})
write_basic_package_version_file(odefit-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_BINARY_DIR}/odefit-config-version.cmake DESTINATION ${package_directory})

file(RELATIVE_PATH to_headers /${CMAKE_INSTALL_LIBDIR}/pkgconfig /${CMAKE_INSTALL_INCLUDEDIR})
file(CONFIGURE OUTPUT odefit.pc @ONLY CONTENT [[
Name: odefit
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: -I${pcfiledir}/@to_headers@
Libs: -L${pcfiledir}/.. -lodefit
]])
install(FILES ${CMAKE_BINARY_DIR}/odefit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The command writes these two from its own tables, so they need a build that runs here.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(TARGET odefit_cli POST_BUILD BYPRODUCTS odefit.1 odefit.bash
                     COMMAND odefit_cli --man > odefit.1
                     COMMAND odefit_cli --completion > odefit.bash)
  install(FILES ${CMAKE_BINARY_DIR}/odefit.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${CMAKE_BINARY_DIR}/odefit.bash RENAME odefit
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The odefit developers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Depend on Debian's run-time libraries, even where the compiler has its own.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CMAKE_BINARY_DIR} /lib/${CMAKE_LIBRARY_ARCHITECTURE}
                                                /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
set(CPACK_DEBIAN_MAIN_PACKAGE_NAME odefit)
set(CPACK_DEBIAN_MAIN_PACKAGE_DEPENDS tzdata)
set(CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS gcc)
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "odefit (= ${PROJECT_VERSION})")
include(CPack)
