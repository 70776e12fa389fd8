# Builds text files into the library, behind base/embedded.h. Sets EMBEDDED_SOURCE.
file(GLOB files CONFIGURE_DEPENDS examples/*.ode src/export/templates/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
foreach(file IN LISTS files)
  get_filename_component(name ${file} NAME)
  file(READ ${file} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes ${bytes})
  string(APPEND choices "        !strcmp(name, \"${name}\") ? \"${bytes}\" :\n")
endforeach()
set(EMBEDDED_SOURCE ${CMAKE_BINARY_DIR}/embedded.c)
file(GENERATE OUTPUT ${EMBEDDED_SOURCE} CONTENT "#include \"base/embedded.h\"

#include <string.h>

const char *embedded_text(const char *name) {
    return\n${choices}        NULL;
}
")
