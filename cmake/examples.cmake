# Builds the equations in examples/ into the library, as the table EXAMPLES. Sets EXAMPLES_SOURCE.
file(GLOB examples CONFIGURE_DEPENDS examples/*.ode)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${examples})
foreach(example IN LISTS examples)
  get_filename_component(name ${example} NAME_WE)
  file(READ ${example} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes ${bytes})
  string(APPEND rows "    {\"${name}\", \"${bytes}\"},\n")
endforeach()
set(EXAMPLES_SOURCE ${CMAKE_BINARY_DIR}/examples.c)
file(GENERATE OUTPUT ${EXAMPLES_SOURCE}
     CONTENT "#include \"study/lab.h\"\n\nconst Example EXAMPLES[] = {\n${rows}    {0}};\n")
