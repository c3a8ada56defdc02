foreach(name IN ITEMS processes perf/proc stacks/address_spaces stacks/code_files stacks/definitions
		stacks/perf_map stacks/prologue stacks/unwinder)
	target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/runtime/recorder/${name}.c)
endforeach()
pkg_check_modules(UNWINDER REQUIRED IMPORTED_TARGET libdw)
target_link_libraries(${target} PRIVATE PkgConfig::UNWINDER ${CMAKE_DL_LIBS})
