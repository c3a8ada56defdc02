if(QPROF_HOOKS_ONLY)
	return()
endif()

add_executable(perf-release main.c)
set_target_properties(perf-release PROPERTIES
	RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${QPROF_PRIVATE_DIR})
install(TARGETS perf-release DESTINATION ${QPROF_PRIVATE_DIR} COMPONENT target)
