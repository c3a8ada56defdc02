# The recorder's providers. LTTng-UST looks for its daemon as it loads, so they are a module that
# qprof-record opens once the daemon is up.
pkg_check_modules(LTTNG_UST REQUIRED IMPORTED_TARGET lttng-ust)

qp_sources(sources .)
add_library(qprof-recorder-tracepoints MODULE ${sources})
target_link_libraries(qprof-recorder-tracepoints PRIVATE PkgConfig::LTTNG_UST)
set_target_properties(qprof-recorder-tracepoints PROPERTIES
	PREFIX ""
	LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${QPROF_PRIVATE_DIR})
install(TARGETS qprof-recorder-tracepoints DESTINATION ${QPROF_PRIVATE_DIR} COMPONENT target)
