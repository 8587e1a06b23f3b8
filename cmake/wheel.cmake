# What goes into the wheel besides the Python sources. Paths are relative to site-packages.
install(TARGETS ingot_core LIBRARY DESTINATION ingot)
install(FILES ${package}/ops.pyi DESTINATION ingot)
install(TARGETS ingot_cli RUNTIME DESTINATION ingot/bin)

# Debian's static Abseil is not position-independent, so the wheel carries the shared libraries.
# Unlike a RUNPATH, an RPATH also serves the libraries that those need in turn.
set_target_properties(ingot_core PROPERTIES INSTALL_RPATH $ORIGIN/libs)
set_target_properties(ingot_cli PROPERTIES INSTALL_RPATH $ORIGIN/../libs)
set_property(TARGET ingot_core ingot_cli APPEND PROPERTY
  LINK_OPTIONS LINKER:--disable-new-dtags LINKER:--as-needed)
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES
    MODULES "$<TARGET_FILE:ingot_core>"
    EXECUTABLES "$<TARGET_FILE:ingot_cli>"
    PRE_INCLUDE_REGEXES "^lib(absl_|stb|exif)"
    PRE_EXCLUDE_REGEXES "."
    RESOLVED_DEPENDENCIES_VAR libraries)
  # A wheel cannot hold links, so each library is copied under the name that it is loaded by.
  foreach(library ${libraries})
    cmake_path(GET library FILENAME name)
    file(REAL_PATH "${library}" contents)
    file(INSTALL "${contents}" DESTINATION "${CMAKE_INSTALL_PREFIX}/ingot/libs" RENAME "${name}")
  endforeach()
]])
