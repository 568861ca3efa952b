set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# With frame pointers, so that the kernel can walk its stack.
add_executable(planted support/planted.cpp)
target_compile_options(planted PRIVATE -fno-omit-frame-pointer)
target_link_libraries(planted PRIVATE Threads::Threads)

# Applications with a loop of their own. They use the shared library.
foreach(source ${PROJECT_SOURCE_DIR}/examples/control_loop.cpp support/scripted_loop.cpp arm64/clock_reader.cpp)
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE bc635)
endforeach()

add_subdirectory(unit)
add_subdirectory(toy)
add_subdirectory(bench)
add_subdirectory(fuzz)
if(NOT BC635_SANITIZE)
    add_subdirectory(guest)
endif()
