find_package(GTest REQUIRED)

# One program for each part. They are compiled without optimisation, which halves their build time.
bc635_subfolders(parts)
foreach(part IN LISTS parts)
    add_executable(unit_${part})
    bc635_sources(unit_${part} ${part})
    target_compile_options(unit_${part} PRIVATE -O0)
    target_compile_definitions(unit_${part} PRIVATE BC635_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    string(REPLACE libbc635 core library ${part})
    target_link_libraries(unit_${part} PRIVATE GTest::gtest_main bc635_${library})
    add_test(NAME ${part} COMMAND unit_${part})
endforeach()
