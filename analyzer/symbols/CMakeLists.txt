pkg_check_modules(SYMBOL_LIBS REQUIRED IMPORTED_TARGET libdw)
find_library(LIBIBERTY NAMES iberty_pic iberty REQUIRED)

qp_sources(sources .)
add_library(qp_symbols STATIC ${sources})
target_link_libraries(qp_symbols PUBLIC qp_elf PRIVATE PkgConfig::SYMBOL_LIBS ${LIBIBERTY}
	${CMAKE_DL_LIBS})
