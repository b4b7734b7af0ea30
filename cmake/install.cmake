include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/sennit)

install(TARGETS sennit sennit_c EXPORT sennit-targets)
install(DIRECTORY include/sennit TYPE INCLUDE)
install(EXPORT sennit-targets NAMESPACE sennit:: DESTINATION ${package_dir})
if(SENNIT_BUILD_COMMAND)
  install(TARGETS sennit_command)
endif()

configure_package_config_file(cmake/sennit-config.cmake.in sennit-config.cmake
                              INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(sennit-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/sennit-config.cmake
              ${PROJECT_BINARY_DIR}/sennit-config-version.cmake DESTINATION ${package_dir})

# The file finds the prefix from its own place, so that it holds for `cmake --install --prefix`.
file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(cmake/sennit.pc.in sennit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/sennit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
