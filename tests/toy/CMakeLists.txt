# The programs' own objects, linked with one more file and a list that has one more line.
set(list ${PROJECT_SOURCE_DIR}/sources/list.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${list})
file(READ ${list} text)
string(REPLACE "    return types;" "    BC635_SOURCE(add_toy);\n    return types;" text "${text}")
file(GENERATE OUTPUT list.cpp CONTENT "${text}")

add_library(toy OBJECT toy_source.cpp ${CMAKE_CURRENT_BINARY_DIR}/list.cpp)
target_include_directories(toy PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(toy PRIVATE -O0)
target_link_libraries(toy PUBLIC bc635_driver bc635_analysis)

add_executable(toy_bc635ctl $<TARGET_OBJECTS:bc635ctl>)
target_link_libraries(toy_bc635ctl PRIVATE toy bc635_cli)
add_executable(toy_bc635d $<TARGET_OBJECTS:bc635d>)
target_link_libraries(toy_bc635d PRIVATE toy bc635_daemon)
