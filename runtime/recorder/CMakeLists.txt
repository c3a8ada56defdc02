if(QPROF_HOOKS_ONLY)
	return()
endif()

pkg_check_modules(RECORDER REQUIRED IMPORTED_TARGET
	lttng-ctl libdw libtracefs libtraceevent jansson)

qp_sources(sources .)
add_executable(qprof-record ${sources})
target_link_libraries(qprof-record PRIVATE
	qp_common qp_elf qp_perf_format $<TARGET_NAME_IF_EXISTS:qp_packed> PkgConfig::RECORDER ${CMAKE_DL_LIBS})
add_dependencies(qprof-record qprof-recorder-tracepoints quick-daemon)
install(TARGETS qprof-record COMPONENT target)
