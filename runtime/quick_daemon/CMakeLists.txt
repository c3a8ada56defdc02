if(QPROF_HOOKS_ONLY)
	return()
endif()

add_library(quick-daemon MODULE quick_daemon.c one_buffer.c)
target_link_libraries(quick-daemon PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(quick-daemon PROPERTIES
	PREFIX ""
	LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${QPROF_PRIVATE_DIR})
install(TARGETS quick-daemon DESTINATION ${QPROF_PRIVATE_DIR} COMPONENT target)
