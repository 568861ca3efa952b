find_package(GTest REQUIRED)

if(BC635_SANITIZE STREQUAL "thread")
    # These are slow, and have one thread.
    set(left_out --gtest_filter=-CardClock.*:HistoryTest.*:Selftest.*:Alarm*:DueCheck.*:FirstContact.*)
elseif(BC635_SANITIZE)
    # These repeat the other tests' paths thousands of times, for a rate.
    set(left_out --gtest_filter=-*Verdicts.Are*:*8RoundsWith128Cpus:Days.That*:Days.Would*:Days.Fail*:CardClock.AMillion*)
endif()

# One program for each part. They are compiled without optimisation, which halves their build time.
bc635_subfolders(parts)
foreach(part IN LISTS parts)
    add_executable(unit_${part})
    bc635_sources(unit_${part} ${part})
    target_compile_options(unit_${part} PRIVATE -O0)
    target_compile_definitions(unit_${part} PRIVATE BC635_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    string(REPLACE libbc635 core library ${part})
    target_link_libraries(unit_${part} PRIVATE GTest::gtest_main bc635_${library})
    add_test(NAME ${part} COMMAND unit_${part} ${left_out})
endforeach()

add_library(unit_sources OBJECT sources.cpp)
target_include_directories(unit_sources PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(unit_sources PRIVATE bc635_engine)
foreach(part driver daemon cli)
    target_link_libraries(unit_${part} PRIVATE unit_sources bc635_source_list)
endforeach()
