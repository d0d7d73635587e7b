# Installs the command, the library, its headers, and the files that find_package(onnxc) reads.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/onnxc)

install(TARGETS onnxc_cli)
install(TARGETS onnxc EXPORT onnxc)
install(DIRECTORY include/onnxc TYPE INCLUDE)
install(EXPORT onnxc NAMESPACE onnxc:: FILE onnxcConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(onnxcConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/onnxcConfigVersion.cmake DESTINATION ${package_dir})
