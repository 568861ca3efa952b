# One small program for each source file. Only `./dev bench` builds them.
add_custom_target(benchmarks)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    add_executable(${name} EXCLUDE_FROM_ALL ${source})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
    if(name MATCHES "^(clock_reads|loop_calls)$")
        target_link_libraries(${name} PRIVATE bc635)  # The shared library, as applications have it.
    else()
        target_link_libraries(${name} PRIVATE bc635_driver)
    endif()
    add_dependencies(benchmarks ${name})
endforeach()
