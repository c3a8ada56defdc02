pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET GLOBAL libelf libdw liblzma zlib)
find_library(LIBIBERTY NAMES iberty_pic iberty REQUIRED)

qp_sources(sources .)
add_library(qp_elf STATIC ${sources})
target_link_libraries(qp_elf PUBLIC qp_common qp_symbol_names PkgConfig::LIBELF PRIVATE ${LIBIBERTY})
