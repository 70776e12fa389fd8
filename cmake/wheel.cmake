# The wheel's native part: the library, the command, and all that they load but the C and C++ runtimes.
# RPATH, unlike RUNPATH, also serves the libraries' own dependencies.
set_target_properties(odefit odefit_cli PROPERTIES INSTALL_RPATH $ORIGIN)
target_link_options(odefit PUBLIC LINKER:--disable-new-dtags)
install(TARGETS odefit odefit_cli DESTINATION odefit/native)
install(FILES python/odefit_command.py DESTINATION .)
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES LIBRARIES $<TARGET_FILE:odefit> RESOLVED_DEPENDENCIES_VAR needed
       PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|z))\\.so")
  foreach(library IN LISTS needed)
    get_filename_component(name ${library} NAME)
    get_filename_component(file ${library} REALPATH)
    file(INSTALL ${file} DESTINATION ${CMAKE_INSTALL_PREFIX}/odefit/native RENAME ${name})
  endforeach()
]])
