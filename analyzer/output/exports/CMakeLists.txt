pkg_check_modules(EXPORT_LIBS REQUIRED IMPORTED_TARGET GLOBAL libprotobuf-c zlib)
find_program(PROTOC_C protoc-c REQUIRED)

qp_sources(sources .)
foreach(schema perfetto pprof)
	set(generated ${CMAKE_CURRENT_BINARY_DIR}/${schema}.pb-c)
	add_custom_command(OUTPUT ${generated}.c ${generated}.h
		COMMAND ${PROTOC_C} --c_out=${CMAKE_CURRENT_BINARY_DIR} ${schema}.proto
		DEPENDS ${schema}.proto WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)
	list(APPEND sources ${generated}.c)
endforeach()

add_library(qp_exports STATIC ${sources})
target_include_directories(qp_exports SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(qp_exports PRIVATE qp_symbols qp_gmon PkgConfig::ANALYZER_LIBS
	PkgConfig::EXPORT_LIBS)
target_link_libraries(qprof_cli PRIVATE qp_exports)
