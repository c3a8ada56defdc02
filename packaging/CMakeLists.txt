# What is installed beside the programs, and the Debian packages. There are two components:
# "target" for what runs beside the profiled program, and "analyzer" for what reads traces.
include(CMakePackageConfigHelpers)

set(pkgconfig_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(qprof.pc.in ${PROJECT_BINARY_DIR}/${pkgconfig_dir}/qprof.pc @ONLY)

function(configure_sites_module compiler compile_flags link_flags)
	configure_file(qprof-sites.pc.in ${PROJECT_BINARY_DIR}/${pkgconfig_dir}/qprof-${compiler}.pc @ONLY)
endfunction()
# With -flto, GCC makes the code as it links.
set(gcc_driver "-B\${compilerdir}/ -specs=\${compilerdir}/${CMAKE_SYSTEM_PROCESSOR}.specs")
configure_sites_module(gcc "${gcc_driver}" "${gcc_driver}")
configure_sites_module(clang "${QPROF_CLANG_FLAGS}" "")
foreach(module qprof qprof-gcc qprof-clang)
	install(FILES ${PROJECT_BINARY_DIR}/${pkgconfig_dir}/${module}.pc
		DESTINATION ${pkgconfig_dir} COMPONENT target)
endforeach()

# AddressSanitizer refuses to start unless the path of the first library has "libasan.so" in it.
# A script can undo an option that turns this check off, so the recorder preloads this link.
set(preload_dir ${QPROF_PRIVATE_DIR}/before-libasan.so)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${preload_dir})
file(CREATE_LINK ../../libqprof.so.0 ${PROJECT_BINARY_DIR}/${preload_dir}/libqprof.so.0 SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/${preload_dir}/libqprof.so.0
	DESTINATION ${preload_dir} COMPONENT target)

set(cmake_dir ${CMAKE_INSTALL_LIBDIR}/cmake/qprof)
configure_package_config_file(qprof-config.cmake.in qprof-config.cmake
	INSTALL_DESTINATION ${cmake_dir}
	PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR
	NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(qprof-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES
	${CMAKE_CURRENT_BINARY_DIR}/qprof-config.cmake
	${CMAKE_CURRENT_BINARY_DIR}/qprof-config-version.cmake
	DESTINATION ${cmake_dir} COMPONENT target)

include(manual.cmake)

if(QPROF_HAS_ANALYZER)
	install(FILES qprof.bash RENAME qprof COMPONENT analyzer
		DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The qprof project" CACHE STRING "The Debian packages' maintainer")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
	OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

set(CPACK_DEBIAN_TARGET_PACKAGE_NAME qprof-target)
set(CPACK_DEBIAN_TARGET_DESCRIPTION
	"The library and the recorder: all that the profiled machine needs.")
set(CPACK_DEBIAN_TARGET_PACKAGE_DEPENDS "lttng-tools (>= 2.13)")
set(CPACK_DEBIAN_TARGET_PACKAGE_SUGGESTS lttng-modules-dkms)
set(CPACK_DEBIAN_TARGET_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/debian/triggers)

set(CPACK_DEBIAN_ANALYZER_PACKAGE_NAME qprof)
set(CPACK_DEBIAN_ANALYZER_DESCRIPTION
	"The qprof command with its reports and viewer, and the babeltrace2 plugin.")
set(CPACK_DEBIAN_ANALYZER_PACKAGE_DEPENDS "qprof-target (= ${PROJECT_VERSION}), babeltrace2")
set(CPACK_DEBIAN_ANALYZER_PACKAGE_SUGGESTS libdebuginfod1)
include(CPack)
