pkg_check_modules(VIEWER_LIBS REQUIRED IMPORTED_TARGET GLOBAL libmicrohttpd)

# The assembler reads each asset into the binary: see assets.h.
file(GLOB assets CONFIGURE_DEPENDS assets/*)
list(FILTER assets EXCLUDE REGEX "\\.ts$")
set(code "#include \"analyzer/viewer/assets.h\"\n")
foreach(path IN LISTS assets)
	cmake_path(GET path FILENAME name)
	string(MAKE_C_IDENTIFIER "qp_asset_${name}" symbol)
	string(APPEND code "QP_ASSET(${symbol}, \"${name}\", \"${path}\");\n")
endforeach()
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded.c)
file(CONFIGURE OUTPUT ${embedded} CONTENT "${code}" @ONLY)
set_source_files_properties(${embedded} TARGET_DIRECTORY qprof_cli
	PROPERTIES OBJECT_DEPENDS "${assets}")

qp_sources(sources .)
target_sources(qprof_cli PRIVATE ${sources} ${embedded})
target_link_libraries(qprof_cli PRIVATE PkgConfig::VIEWER_LIBS)
