# Needs no library: libqprof.so compiles these files too.
qp_sources(sources .)
add_library(qp_sites STATIC ${sources})
target_link_libraries(qp_sites PUBLIC qp_sanitizers)
