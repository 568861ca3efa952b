# The model links nothing of ours, so that it cannot share a mistake with the driver.
add_library(bc635_model STATIC)
bc635_sources(bc635_model model)

add_library(bc635_driver STATIC)
bc635_subfolders(folders)
list(REMOVE_ITEM folders model kernel)
bc635_sources(bc635_driver ${folders})
target_link_libraries(bc635_driver PUBLIC bc635_engine bc635_model PRIVATE PkgConfig::pci)
