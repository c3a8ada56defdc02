# Compiler settings and the layout that the build tree shares with an installed one.
include(GNUInstallDirs)
find_package(PkgConfig)

if(NOT CMAKE_BUILD_TYPE)
	set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(QPROF_PRIVATE_DIR ${CMAKE_INSTALL_LIBDIR}/qprof)
set(QPROF_PLUGIN_DIR ${CMAKE_INSTALL_LIBDIR}/babeltrace2/plugins)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
file(RELATIVE_PATH QPROF_LIB_FROM_BIN ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

# What Clang is given, by `qprof cc`, pkg-config and CMake alike. The driver would link XRay's runtime
# if it saw the option.
set(xray_flags "-Xclang -fxray-instrument -Xclang -fxray-instruction-threshold=1")
# This makes an entry a no-op, where XRay's own is a taken jump.
set(QPROF_CLANG_FLAGS_x86_64 "-fpatchable-function-entry=5 ${xray_flags}")
set(QPROF_CLANG_FLAGS_aarch64 "${xray_flags}")
set(QPROF_CLANG_FLAGS "${QPROF_CLANG_FLAGS_${CMAKE_SYSTEM_PROCESSOR}}")

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE QPROF_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra $<$<BOOL:${QPROF_WERROR}>:-Werror>)

# Asked for by each target: libqprof.so is loaded into programs that have no sanitizer runtime.
add_library(qp_sanitizers INTERFACE)
if(QPROF_SANITIZE)
	set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
	target_compile_options(qp_sanitizers INTERFACE ${sanitizers})
	target_link_options(qp_sanitizers INTERFACE ${sanitizers})
	set(is_program $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
	target_sources(qp_sanitizers INTERFACE
		       $<${is_program}:${CMAKE_CURRENT_LIST_DIR}/sanitizer_options.c>)
endif()
if(QPROF_FUZZ)
	target_compile_options(qp_sanitizers INTERFACE -fsanitize=fuzzer-no-link)
endif()

# Sets `variable` to every C file in and below the given folders.
function(qp_sources variable)
	list(TRANSFORM ARGN APPEND "/*.c" OUTPUT_VARIABLE patterns)
	file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
	set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# Adds every folder below this one that has a CMakeLists.txt.
macro(qp_add_subdirectories)
	file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
	foreach(list IN LISTS lists)
		cmake_path(GET list PARENT_PATH folder)
		add_subdirectory(${folder})
	endforeach()
endmacro()
