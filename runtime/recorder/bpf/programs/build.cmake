# Compiles the BPF programs, which loader.c then holds. They suit any kernel of the architecture.
find_program(BPF_COMPILER clang REQUIRED)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
	set(bpf_architecture x86)
else()
	set(bpf_architecture arm64)
endif()
# The BPF target has no headers of its own, so it gets the kernel's from the C compiler's folders.
set(bpf_includes ${RECORDER_INCLUDE_DIRS} ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM bpf_includes PREPEND -idirafter)
set(bpf_source ${CMAKE_CURRENT_LIST_DIR}/scheduler.bpf.c)
set(bpf_object ${CMAKE_CURRENT_BINARY_DIR}/scheduler.bpf.o)
add_custom_command(OUTPUT ${bpf_object}
	COMMAND ${BPF_COMPILER} -target bpf -mcpu=v3 -O2 -g -fno-stack-protector
		-Wall $<$<BOOL:${QPROF_WERROR}>:-Werror> -D__TARGET_ARCH_${bpf_architecture}
		-ffile-prefix-map=${PROJECT_SOURCE_DIR}=. -fdebug-compilation-dir=.
		-I${PROJECT_SOURCE_DIR} ${bpf_includes}
		-MD -MF ${bpf_object}.d -c ${bpf_source} -o ${bpf_object}
	DEPENDS ${bpf_source}
	DEPFILE ${bpf_object}.d
	COMMAND_EXPAND_LISTS VERBATIM)
set_source_files_properties(bpf/loader.c PROPERTIES
	OBJECT_DEPENDS ${bpf_object}
	COMPILE_DEFINITIONS QP_BPF_OBJECT="${bpf_object}")
