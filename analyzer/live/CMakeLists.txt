pkg_check_modules(CURSES REQUIRED IMPORTED_TARGET GLOBAL ncursesw)

qp_sources(sources .)
target_sources(qprof_cli PRIVATE ${sources})
target_link_libraries(qprof_cli PRIVATE PkgConfig::CURSES)
