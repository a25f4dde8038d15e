# What `cmake --install` gives a C user: libraries, headers, a pkg-config file and a CMake package.
include(CMakePackageConfigHelpers)

install(TARGETS wick wick_static EXPORT wick INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/wick TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/wick)
install(EXPORT wick NAMESPACE wick:: FILE wick-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(wick-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/wick-config-version.cmake DESTINATION ${package_folder})

# Its paths are relative to itself, so the prefix can be chosen late, or moved.
file(RELATIVE_PATH include_from_libdir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN wick_static_dependencies " " private_libraries)
configure_file(cmake/wick.pc.in wick.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/wick.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
