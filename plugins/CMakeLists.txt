qp_sources(sources .)
add_library(qprof_plugin MODULE ${sources})
set_target_properties(qprof_plugin PROPERTIES PREFIX "" OUTPUT_NAME babeltrace-plugin-qprof
	LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${QPROF_PLUGIN_DIR})
target_link_libraries(qprof_plugin PRIVATE qp_analyzer $<TARGET_NAME_IF_EXISTS:qp_exports>)
# GLib keeps pointers to our static strings, so the plugin must stay loaded.
target_link_options(qprof_plugin PRIVATE LINKER:-z,defs LINKER:-z,nodelete)
install(TARGETS qprof_plugin LIBRARY DESTINATION ${QPROF_PLUGIN_DIR} COMPONENT analyzer)
target_compile_definitions(qprof_plugin PRIVATE QPROF_VERSION_MAJOR=${PROJECT_VERSION_MAJOR}
	QPROF_VERSION_MINOR=${PROJECT_VERSION_MINOR} QPROF_VERSION_PATCH=${PROJECT_VERSION_PATCH})
