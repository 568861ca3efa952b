# The programs link the static library, private parts included; applications get the shared one.
add_library(bc635_core STATIC)
bc635_subfolders(folders)
bc635_sources(bc635_core ${folders})
bc635_embed(bc635_core libbc635/report/assets.hpp bc635::plots
    kPlotStyle report/plot.css kPageStyle report/page.css kPageScript report/page.js)
target_include_directories(bc635_core PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(bc635_core PUBLIC BC635_VERSION="${PROJECT_VERSION}")
target_link_libraries(bc635_core PUBLIC fmt::fmt Threads::Threads PRIVATE nlohmann_json::nlohmann_json CLI11::CLI11)
target_link_libraries(bc635_core PRIVATE PkgConfig::pcap PkgConfig::tracefs)

# Only the folders that define the public API are linked whole. The rest come from the archive as far as they are used,
# which keeps libpcap and libtracefs out of applications.
set(api_objects "bc635_core[.]dir/([.]/)?(Unity/unity_)?(base|client|clock|formats|result|timers)[_/]")
add_library(bc635 SHARED "$<FILTER:$<TARGET_OBJECTS:bc635_core>,INCLUDE,${api_objects}>")
add_library(bc635::bc635 ALIAS bc635)
target_include_directories(bc635 PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(bc635 INTERFACE cxx_std_20)
target_link_libraries(bc635 PRIVATE bc635_core)
target_link_options(bc635 PRIVATE "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(bc635 PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 LINKER_LANGUAGE CXX
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
