# `./dev fuzz` builds these in a tree of their own. Elsewhere they are only declared, so that they are linted.
if(NOT BC635_SANITIZE MATCHES fuzzer)
    add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL readers.cpp requests.cpp)
    target_include_directories(fuzz_sources PRIVATE ${PROJECT_SOURCE_DIR})
    target_link_libraries(fuzz_sources PRIVATE bc635_core)
    return()
endif()

# Only the code that the input can reach, which builds in a fraction of the time.
add_library(fuzzed STATIC EXCLUDE_FROM_ALL)
bc635_sources(fuzzed ../../libbc635/base ../../libbc635/result ../../libbc635/formats ../../analysis/judge
              ../../analysis/views)
set(request_parser control/connection.cpp loop/event_loop.cpp service/reply.cpp service/router.cpp)
list(TRANSFORM request_parser PREPEND ${PROJECT_SOURCE_DIR}/daemon/)
target_sources(fuzzed PRIVATE ${request_parser})
target_include_directories(fuzzed PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_options(fuzzed PUBLIC -O1)
target_link_libraries(fuzzed PUBLIC fmt::fmt PRIVATE nlohmann_json::nlohmann_json)

foreach(name readers requests)
    add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cpp)
    target_link_libraries(fuzz_${name} PRIVATE fuzzed)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
