cmake_minimum_required(VERSION 3.16)
project(sorter CXX)
find_package(qprof 0.1 REQUIRED)

add_executable(sorter sorter.cc)
target_link_libraries(sorter m)
qprof_instrument(sorter EXCLUDE_FUNCTIONS left_out)
