cmake_minimum_required(VERSION 3.20)
project(qprof VERSION 0.1.0 LANGUAGES C
	DESCRIPTION "Latency profiler: running, ready and blocked time for every call")

option(QPROF_TARGET_ONLY "Build only what runs on the target: no analyzer, no babeltrace2" OFF)
option(QPROF_HOOKS_ONLY "Build only libqprof.so, which needs nothing but libc" OFF)
option(QPROF_SANITIZE "Build with ASan and UBSan" OFF)
option(QPROF_WERROR "Treat warnings as errors" OFF)

include(cmake/settings.cmake)

if(NOT QPROF_HOOKS_ONLY)
	add_subdirectory(common)
	add_subdirectory(tracepoints)
endif()
add_subdirectory(runtime)
if(NOT QPROF_TARGET_ONLY AND NOT QPROF_HOOKS_ONLY)
	add_subdirectory(analyzer)
	add_subdirectory(plugins)
endif()
