# The provider `qprof`, which libqprof.so opens in the user's program. So it is never sanitized.
pkg_check_modules(LTTNG_UST REQUIRED IMPORTED_TARGET lttng-ust)

qp_sources(sources .)
add_library(qprof-function-tracepoints MODULE ${sources})
target_link_libraries(qprof-function-tracepoints PRIVATE PkgConfig::LTTNG_UST ${CMAKE_DL_LIBS})
set_target_properties(qprof-function-tracepoints PROPERTIES
	PREFIX ""
	LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${QPROF_PRIVATE_DIR})
install(TARGETS qprof-function-tracepoints DESTINATION ${QPROF_PRIVATE_DIR} COMPONENT target)
