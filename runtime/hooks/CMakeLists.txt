# libqprof.so lives in other people's programs: it needs only libc and is never sanitized.
qp_sources(sources . ${PROJECT_SOURCE_DIR}/tracepoints/packed
	${PROJECT_SOURCE_DIR}/tracepoints/gmon ${PROJECT_SOURCE_DIR}/tracepoints/symbols
	${PROJECT_SOURCE_DIR}/tracepoints/sites)
add_library(qprof-hooks SHARED ${sources})
set_target_properties(qprof-hooks PROPERTIES
	OUTPUT_NAME qprof
	EXPORT_NAME qprof
	VERSION ${PROJECT_VERSION}
	SOVERSION 0
	LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/qprof.map)
target_include_directories(qprof-hooks INTERFACE
	$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
	$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# Fortified headers rename longjmp(), which this library defines.
target_compile_options(qprof-hooks PRIVATE -O2 -U_FORTIFY_SOURCE -fno-plt)
# The compiler would turn the loops of these functions into calls of themselves.
set_source_files_properties(system/bytes.c PROPERTIES COMPILE_OPTIONS -ffreestanding)
# A site's trampoline saves no vector register before it calls this file's quick path.
set_source_files_properties(entry/site_hooks.c PROPERTIES COMPILE_OPTIONS -mgeneral-regs-only)
# An ifunc resolver can reach these before the library is relocated, so they must not use the GOT.
set_property(SOURCE entry/loader.c entry/sandbox.c entry/wrappers.c system/bytes.c system/dynamic.c
	system/link_maps.c APPEND PROPERTY COMPILE_OPTIONS -fplt -fno-stack-protector)
target_link_options(qprof-hooks PRIVATE
	LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/qprof.map
	LINKER:-z,nodelete LINKER:-z,now LINKER:-z,defs LINKER:--as-needed)
target_link_libraries(qprof-hooks PRIVATE ${CMAKE_DL_LIBS} pthread)

# With its header the build tree serves as a prefix too.
configure_file(qprof.h ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_INCLUDEDIR}/qprof.h COPYONLY)

install(TARGETS qprof-hooks EXPORT qprof LIBRARY COMPONENT target)
install(FILES qprof.h TYPE INCLUDE COMPONENT target)
