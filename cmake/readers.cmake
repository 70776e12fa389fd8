# The libraries that read tables.
need_module(libmagic libmagic-dev)
need_module(expat libexpat1-dev)
need_module(udunits libudunits2-dev)

# UDUNITS-2's database goes into the library as one document, so that no package has to install it.
find_path(UDUNITS_DATABASE udunits2-base.xml HINTS ${udunits_PREFIX} /usr
          PATH_SUFFIXES share/xml/udunits share/udunits)
need(UDUNITS_DATABASE libudunits2-data)
if(UDUNITS_DATABASE)
  block()
    foreach(part prefixes base derived accepted common)
      file(READ ${UDUNITS_DATABASE}/udunits2-${part}.xml text)
      string(REGEX REPLACE "<\\?xml[^>]*>|</?unit-system>" "" text "${text}")
      string(APPEND units "${text}")
    endforeach()
    file(CONFIGURE OUTPUT units/udunits2.xml CONTENT "<unit-system>@units@</unit-system>" @ONLY)
  endblock()
  set_property(SOURCE src/data/units.c APPEND PROPERTY COMPILE_OPTIONS
               --embed-dir=${CMAKE_CURRENT_BINARY_DIR}/units)
endif()
