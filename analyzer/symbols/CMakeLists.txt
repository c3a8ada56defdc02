qp_sources(sources .)
add_library(qp_symbols STATIC ${sources})
target_link_libraries(qp_symbols PUBLIC qp_elf PRIVATE ${CMAKE_DL_LIBS})
