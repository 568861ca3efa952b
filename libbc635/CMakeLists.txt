# The programs link these objects as an archive, private parts included; applications get the shared library.
add_library(bc635_objects OBJECT)
bc635_subfolders(folders)
bc635_sources(bc635_objects ${folders})
target_include_directories(bc635_objects PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(bc635_objects PUBLIC BC635_VERSION="${PROJECT_VERSION}")
target_link_libraries(bc635_objects PUBLIC fmt::fmt Threads::Threads PRIVATE Boost::headers nlohmann_json::nlohmann_json)

add_library(bc635_core STATIC)
target_link_libraries(bc635_core PUBLIC bc635_objects)

add_library(bc635 SHARED)
add_library(bc635::bc635 ALIAS bc635)
target_include_directories(bc635 PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(bc635 INTERFACE cxx_std_20)
target_link_libraries(bc635 PRIVATE bc635_objects)
target_link_options(bc635 PRIVATE "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(bc635 PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 LINKER_LANGUAGE CXX
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
