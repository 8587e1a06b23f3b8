include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ingot)

install(TARGETS ingot ingot_mnn EXPORT ingot)
if(TARGET ingot_testing)
  install(TARGETS ingot_testing EXPORT ingot)
endif()
if(TARGET ingot_cli)
  # The installed command finds a shared Ingot beside it, under any prefix.
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(ingot_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
  install(TARGETS ingot_cli)
endif()

install(DIRECTORY include/ingot TYPE INCLUDE)
install(DIRECTORY include/mnn DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/ingot)
install(FILES LICENSE TYPE DOC)

install(EXPORT ingot NAMESPACE ingot:: FILE ingot-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(ingot-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/ingot-config.cmake ${PROJECT_BINARY_DIR}/ingot-config-version.cmake
  DESTINATION ${package_dir})
