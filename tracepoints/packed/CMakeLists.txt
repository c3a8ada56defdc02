# Needs only libc: libqprof.so compiles these files too.
qp_sources(sources .)
add_library(qp_packed STATIC ${sources})
target_link_libraries(qp_packed PUBLIC qp_sanitizers)
