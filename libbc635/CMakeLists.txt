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

add_library(bc635 SHARED $<TARGET_OBJECTS:bc635_core>)
target_include_directories(bc635 PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(bc635 PRIVATE bc635_core)
set_target_properties(bc635 PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 LINKER_LANGUAGE CXX)
