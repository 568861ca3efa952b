set(fuzzers readers records requests settings)
list(TRANSFORM fuzzers APPEND .cpp OUTPUT_VARIABLE sources)

# `./dev fuzz` builds these in a tree of their own. Elsewhere they are only declared, so that they are linted.
if(NOT BC635_SANITIZE MATCHES fuzzer)
    add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${sources})
    target_include_directories(fuzz_sources PRIVATE ${PROJECT_SOURCE_DIR})
    target_link_libraries(fuzz_sources PRIVATE bc635_core)
    return()
endif()

# The file readers take most of the time. Optimising the rest would cost more to build than it saves.
target_compile_options(bc635_objects PRIVATE -O1)

add_library(fuzzed STATIC EXCLUDE_FROM_ALL ../../cli/cyclictest/flags.cpp)
bc635_sources(fuzzed ../../cli/common)
target_include_directories(fuzzed PUBLIC ${PROJECT_SOURCE_DIR})
pkg_check_modules(unpackers REQUIRED IMPORTED_TARGET zlib liblzma libzstd)
target_link_libraries(fuzzed PUBLIC bc635_daemon PRIVATE ${BC635_LIBARCHIVE} PkgConfig::unpackers)

add_custom_target(fuzzers)
foreach(name IN LISTS fuzzers)
    add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cpp)
    target_link_libraries(fuzz_${name} PRIVATE fuzzed bc635_source_list)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz_${name})
endforeach()
