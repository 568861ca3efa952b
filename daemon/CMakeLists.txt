add_library(bc635_daemon STATIC)
bc635_subfolders(folders)
bc635_sources(bc635_daemon ${folders})
# All that includes Asio is compiled as one.
set_source_files_properties(control/connection.cpp metrics/http_server.cpp PROPERTIES UNITY_GROUP loop)
target_link_libraries(bc635_daemon PUBLIC bc635_analysis bc635_driver PRIVATE Boost::headers spdlog::spdlog PkgConfig::systemd
    PkgConfig::toml)

add_executable(bc635d main.cpp)
target_include_directories(bc635d PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(bc635d PRIVATE bc635_daemon bc635_source_list)
