# What `cmake --install` puts where. debian/ divides the same files among the packages.
include(CMakePackageConfigHelpers)
set(generated ${PROJECT_BINARY_DIR}/generated)

# Calls a function of InstallText.cmake at install time, when the prefix is known.
function(bc635_at_install function source destination)
    install(CODE "${function}([[${source}]] [[${destination}]])")
endfunction()

foreach(folder BINDIR SBINDIR DATADIR DOCDIR SYSCONFDIR)
    install(CODE "set(BC635_${folder} [[${CMAKE_INSTALL_${folder}}]])")
endforeach()
install(SCRIPT cmake/InstallText.cmake)

## The programs

install(TARGETS bc635ctl)
install(FILES $<TARGET_FILE_DIR:bc635ctl>/bc635-cyclictest TYPE BIN)
install(TARGETS bc635d DESTINATION ${CMAKE_INSTALL_SBINDIR})
foreach(program bc635ctl bc635d bc635-cyclictest)
    install(FILES cli/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME ${program})
endforeach()

## The service

bc635_at_install(bc635_install_config ${PROJECT_SOURCE_DIR}/conf/bc635d.toml bc635/bc635d.toml)

# bc635_install_conf(PATTERN FOLDER)
function(bc635_install_conf pattern folder)
    file(GLOB files CONFIGURE_DEPENDS conf/${pattern})
    foreach(file IN LISTS files)
        cmake_path(GET file FILENAME name)
        string(REGEX REPLACE "[.]sysusers$" ".conf" name ${name})
        bc635_at_install(bc635_install_service_file ${file} ${folder}/${name})
    endforeach()
endfunction()

# systemd and udev read lib/, whatever the libraries' folder is.
bc635_install_conf(*.service lib/systemd/system)
bc635_install_conf(*.path lib/systemd/system)
bc635_install_conf(*.socket lib/systemd/system)
bc635_install_conf(*.sysusers lib/sysusers.d)
bc635_install_conf(*.rules lib/udev/rules.d)
bc635_install_conf(*.yml ${CMAKE_INSTALL_DATADIR}/bc635)
install(FILES conf/bc635-dashboard.json DESTINATION ${CMAKE_INSTALL_DATADIR}/bc635)

## The manual

find_program(SCDOC scdoc REQUIRED)
set(man_pages)
file(GLOB man_sources CONFIGURE_DEPENDS docs/man/*.scd)
foreach(source IN LISTS man_sources)
    cmake_path(GET source STEM LAST_ONLY page)
    add_custom_command(OUTPUT ${generated}/${page} DEPENDS ${source}
        COMMAND sh -c [["$0" <"$1" >"$2"]] ${SCDOC} ${source} ${generated}/${page} VERBATIM)
    list(APPEND man_pages ${generated}/${page})
    string(REGEX MATCH "[0-9]$" section ${page})
    bc635_at_install(bc635_install_text ${generated}/${page} ${CMAKE_INSTALL_MANDIR}/man${section}/${page})
endforeach()
add_custom_target(man_pages ALL DEPENDS ${man_pages})

install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR} PATTERN man EXCLUDE)

## The library

install(TARGETS bc635 EXPORT bc635 INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/bc635 TYPE INCLUDE)

install(EXPORT bc635 NAMESPACE bc635:: FILE bc635Config.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/bc635)
write_basic_package_version_file(${generated}/bc635ConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/bc635ConfigVersion.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/bc635)

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/bc635.pc.in ${generated}/bc635.pc @ONLY)
install(FILES ${generated}/bc635.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

## The kernel module's source, for DKMS

file(GLOB module_sources CONFIGURE_DEPENDS driver/kernel/*.h driver/kernel/*.c)
list(FILTER module_sources EXCLUDE REGEX "[.]mod[.]c$")
configure_file(driver/kernel/dkms.conf.in ${generated}/dkms.conf @ONLY)
install(FILES ${module_sources} driver/kernel/Kbuild ${generated}/dkms.conf DESTINATION src/bc635-${PROJECT_VERSION})
