# An application's project, which knows bc635 only as it is installed.
cmake_minimum_required(VERSION 3.16)
project(consumer C CXX)
find_package(bc635 0.1 REQUIRED)

add_executable(in_c now.c)
target_link_libraries(in_c PRIVATE bc635::bc635)
add_executable(in_cpp source.cpp)
target_link_libraries(in_cpp PRIVATE bc635::bc635)
