if(QPROF_HOOKS_ONLY)
	return()
endif()

pkg_check_modules(RECORDER REQUIRED IMPORTED_TARGET
	lttng-ctl libbpf>=1.0 libdw libtraceevent jansson)

qp_sources(sources .)
list(FILTER sources EXCLUDE REGEX "\\.bpf\\.c$")
add_executable(qprof-record ${sources} ../quick_daemon/one_buffer.c)
include(bpf/programs/build.cmake)

execute_process(COMMAND ${CMAKE_C_COMPILER} -dM -E -include sys/syscall.h -x c /dev/null
	OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "define SYS_[a-z0-9_]+" syscalls "${macros}")
list(SORT syscalls)
list(TRANSFORM syscalls REPLACE "define SYS_(.+)" "NAME(\\1)")
list(JOIN syscalls "\n" syscalls)
file(CONFIGURE OUTPUT syscall_names.h CONTENT "${syscalls}\n")
target_include_directories(qprof-record PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

target_link_libraries(qprof-record PRIVATE
	qp_common qp_elf qp_perf_format qp_packed qp_sites PkgConfig::RECORDER ${CMAKE_DL_LIBS})
# Probes decode the program's instructions. Those of AArch64 need no library.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
	find_library(ZYDIS_LIBRARY Zydis REQUIRED)
	target_link_libraries(qprof-record PRIVATE ${ZYDIS_LIBRARY})
endif()
if(RECORDER_lttng-ctl_VERSION VERSION_GREATER_EQUAL 2.15)
	target_compile_definitions(qprof-record PRIVATE QP_LTTNG_HAS_TRACE_FORMATS)
endif()
add_dependencies(qprof-record qprof-recorder-tracepoints quick-daemon)
install(TARGETS qprof-record COMPONENT target)
