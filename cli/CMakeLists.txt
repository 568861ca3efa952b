add_library(bc635_cli STATIC)
bc635_subfolders(folders)
bc635_sources(bc635_cli ${folders})
target_link_libraries(bc635_cli PUBLIC bc635_analysis bc635_driver)

add_executable(bc635ctl main.cpp)
target_include_directories(bc635ctl PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(bc635ctl PRIVATE bc635_cli bc635_source_list)
add_custom_command(TARGET bc635ctl POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink bc635ctl $<TARGET_FILE_DIR:bc635ctl>/bc635-cyclictest)

# The shared libarchive loads libxml2 and ICU at every start. The few parts that are used need only what is loaded anyway.
find_library(BC635_LIBARCHIVE NAMES libarchive.a archive REQUIRED)
pkg_check_modules(unpackers REQUIRED IMPORTED_TARGET zlib liblzma libzstd)
target_link_libraries(bc635_cli PRIVATE ${BC635_LIBARCHIVE} PkgConfig::unpackers)
