qp_sources(sources .)
add_library(qp_perf_format STATIC ${sources})
target_link_libraries(qp_perf_format PUBLIC qp_common qp_packed)
