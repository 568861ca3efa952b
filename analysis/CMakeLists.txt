add_library(bc635_analysis STATIC)
bc635_subfolders(folders)
bc635_sources(bc635_analysis ${folders})
bc635_embed(bc635_analysis analysis/report/assets.hpp bc635::plots
    kPlotStyle report/plot.css kPageStyle report/page.css kPageScript report/page.js)
target_link_libraries(bc635_analysis PUBLIC bc635_core)
