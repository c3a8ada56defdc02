# What builds a program with patchable sites. GCC finds its part in one folder, through -B.
set(private_dir ${QPROF_PRIVATE_DIR}/compiler)

qp_sources(sources placer)
add_executable(qprof-place-sites ${sources})
target_link_libraries(qprof-place-sites PRIVATE qp_sanitizers)
set_target_properties(qprof-place-sites PROPERTIES
	RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${private_dir})
install(TARGETS qprof-place-sites DESTINATION ${private_dir} COMPONENT target)

foreach(name x86_64.specs aarch64.specs identify.h)
	configure_file(${name} ${PROJECT_BINARY_DIR}/${private_dir}/${name} COPYONLY)
	install(FILES ${name} DESTINATION ${private_dir} COMPONENT target)
endforeach()

if(QPROF_HOOKS_ONLY)
	return()
endif()
qp_sources(sources cc)
add_executable(qprof-cc ${sources})
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
target_compile_definitions(qprof-cc PRIVATE QPROF_INCLUDE_FROM_LIB="${include_from_lib}"
	QPROF_CLANG_FLAGS_X86_64="${QPROF_CLANG_FLAGS_x86_64}"
	QPROF_CLANG_FLAGS_AARCH64="${QPROF_CLANG_FLAGS_aarch64}")
target_link_libraries(qprof-cc PRIVATE qp_common)
install(TARGETS qprof-cc COMPONENT target)
