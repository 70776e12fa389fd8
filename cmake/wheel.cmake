# The wheel's native part. python/backend/odefit_backend.py then adds the shared libraries that it
# loads, and the licences of those and of the files named in bundled.txt.
set_target_properties(odefit_cli PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS odefit odefit_cli DESTINATION odefit/native FILE_SET HEADERS EXCLUDE_FROM_ALL)
install(FILES python/odefit_command.py DESTINATION .)

file(GENERATE OUTPUT bundled.txt CONTENT "$<JOIN:${bundled_files},\n>")
install(FILES ${CMAKE_BINARY_DIR}/bundled.txt DESTINATION . COMPONENT listing)
