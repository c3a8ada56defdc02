# Needs only libc: libqprof.so compiles these files too.
qp_sources(sources .)
add_library(qp_symbol_names STATIC ${sources})
target_link_libraries(qp_symbol_names PUBLIC qp_sanitizers)
