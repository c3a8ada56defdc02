pkg_check_modules(ANALYZER_LIBS REQUIRED IMPORTED_TARGET GLOBAL babeltrace2 jansson)

# Objects, not an archive: dialects and views register themselves, and nothing else names them.
qp_sources(sources input model store query output)
list(FILTER sources EXCLUDE REGEX "/output/exports/[^/]*$")
add_library(qp_analyzer OBJECT ${sources})
target_link_libraries(qp_analyzer PUBLIC qp_common qp_symbols qp_perf_format
	$<TARGET_NAME_IF_EXISTS:qp_packed> PkgConfig::ANALYZER_LIBS)

# CTF 2 needs version 1 of the message protocol, which came with babeltrace2 2.1.
if(ANALYZER_LIBS_babeltrace2_VERSION VERSION_GREATER_EQUAL 2.1)
	target_compile_definitions(qp_analyzer PUBLIC QP_BT_NEWEST_MIP=1)
else()
	target_compile_definitions(qp_analyzer PUBLIC QP_BT_NEWEST_MIP=0)
endif()

qp_sources(sources cli)
add_executable(qprof_cli ${sources})
set_target_properties(qprof_cli PROPERTIES OUTPUT_NAME qprof)
target_link_libraries(qprof_cli PRIVATE qp_analyzer)
install(TARGETS qprof_cli COMPONENT analyzer)

# Each adds what it builds to qprof_cli.
add_subdirectory(output/exports)
qp_add_subdirectories()
