# One program for each unit/test_*.c (cmocka) or, in a fuzzing build, each fuzz/fuzz_*.c.

# A test of code that is in none of these libraries names its own in unit/test_TOPIC.cmake or
# fuzz/fuzz_TOPIC.cmake, where ${target} is the program.
set(libraries qp_common qp_elf qp_packed qp_perf_format qp_symbols qp_analyzer)

function(qp_test_program source)
	cmake_path(GET source STEM target)
	add_executable(${target} ${source})
	set_target_properties(${target} PROPERTIES
		RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
	target_compile_definitions(${target} PRIVATE
		QP_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
	target_link_libraries(${target} PRIVATE ${ARGN})
	foreach(library IN LISTS libraries)
		target_link_libraries(${target} PRIVATE $<TARGET_NAME_IF_EXISTS:${library}>)
	endforeach()
	cmake_path(REPLACE_EXTENSION source .cmake OUTPUT_VARIABLE additions)
	include(${additions} OPTIONAL)
endfunction()

if(QPROF_FUZZ)
	file(GLOB sources CONFIGURE_DEPENDS fuzz/fuzz_*.c)
	set(framework -fsanitize=fuzzer)
else()
	pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
	file(GLOB sources CONFIGURE_DEPENDS unit/test_*.c)
	set(framework PkgConfig::CMOCKA)
endif()

add_custom_target(test_programs)
foreach(source IN LISTS sources)
	qp_test_program(${source} ${framework})
	cmake_path(GET source STEM program)
	add_dependencies(test_programs ${program})
endforeach()
