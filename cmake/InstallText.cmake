# Runs at install time. The files in conf/ and the man pages name the paths of the Debian packages; these functions
# install them with the paths of the chosen prefix.
cmake_policy(VERSION 3.25)

# CMake gives the prefix / as an empty one.
get_filename_component(bc635_prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)

function(bc635_full_path result path)
    cmake_path(ABSOLUTE_PATH path BASE_DIRECTORY "${bc635_prefix}" NORMALIZE)
    set(${result} "${path}" PARENT_SCOPE)
endfunction()

bc635_full_path(bc635_bin "${BC635_BINDIR}")
bc635_full_path(bc635_sbin "${BC635_SBINDIR}")
bc635_full_path(bc635_share "${BC635_DATADIR}")
bc635_full_path(bc635_doc "${BC635_DOCDIR}")
bc635_full_path(bc635_etc "${BC635_SYSCONFDIR}")
if(bc635_etc STREQUAL "/usr/etc")
    set(bc635_etc /etc)
endif()

# Units and udev rules each give other characters a meaning.
set(bc635_plain_paths TRUE)
if("${bc635_bin}${bc635_sbin}${bc635_share}${bc635_etc}" MATCHES "[] \t\n\"'$%*?;[]")
    set(bc635_plain_paths FALSE)
    message(WARNING "The service's files are left out, because '${bc635_prefix}' has a space, a quote or one of "
                    "$ % * ? ; [ ]. To have them, choose another prefix.")
endif()

function(bc635_install_text source destination)
    file(READ "${source}" text)
    # In two passes, since a new path may contain an old one.
    set(old_paths /usr/bin/bc635 /usr/sbin/bc635 /usr/share/bc635 /usr/share/doc/bc635 /etc/bc635)
    set(markers @bc635_bin@/bc635 @bc635_sbin@/bc635 @bc635_share@/bc635 @bc635_doc@ @bc635_etc@/bc635)
    foreach(old marker IN ZIP_LISTS old_paths markers)
        string(REPLACE ${old} ${marker} text "${text}")
    endforeach()
    string(CONFIGURE "${text}" text @ONLY)

    bc635_full_path(destination "${destination}")
    set(staged "$ENV{DESTDIR}${destination}")
    message(STATUS "Installing: ${staged}")
    file(WRITE "${staged}" "${text}")
    file(CHMOD "${staged}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${destination}")
    return(PROPAGATE CMAKE_INSTALL_MANIFEST_FILES)
endfunction()

function(bc635_install_service_file source destination)
    if(bc635_plain_paths)
        bc635_install_text("${source}" "${destination}")
    endif()
    return(PROPAGATE CMAKE_INSTALL_MANIFEST_FILES)
endfunction()

# The file is the operator's: it is never replaced, and stays out of the list of what to uninstall.
function(bc635_install_config source name)
    if(EXISTS "$ENV{DESTDIR}${bc635_etc}/${name}")
        message(STATUS "Keeping: $ENV{DESTDIR}${bc635_etc}/${name}")
    else()
        bc635_install_text("${source}" "${bc635_etc}/${name}")
    endif()
endfunction()
