if(QPROF_HOOKS_ONLY)
	return()
endif()

add_library(private-relay MODULE private_relay.c)
set_target_properties(private-relay PROPERTIES
	PREFIX ""
	LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${QPROF_PRIVATE_DIR})
install(TARGETS private-relay DESTINATION ${QPROF_PRIVATE_DIR} COMPONENT target)
