pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET GLOBAL glib-2.0)

qp_sources(sources .)
add_library(qp_common STATIC ${sources})
target_compile_definitions(qp_common PRIVATE QPROF_LIB_FROM_BIN="${QPROF_LIB_FROM_BIN}")
target_link_libraries(qp_common PUBLIC PkgConfig::GLIB qp_sanitizers m)
