# Needs only libc: libqprof.so compiles these files too.
qp_sources(sources .)
add_library(qp_gmon STATIC ${sources})
target_link_libraries(qp_gmon PUBLIC qp_sanitizers)
