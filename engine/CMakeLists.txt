add_library(bc635_engine STATIC)
bc635_subfolders(folders)
bc635_sources(bc635_engine ${folders})
target_link_libraries(bc635_engine PUBLIC bc635_core PRIVATE CLI11::CLI11 PkgConfig::dw PkgConfig::pcap
    PkgConfig::sqlite PkgConfig::tracefs PkgConfig::zstd)
