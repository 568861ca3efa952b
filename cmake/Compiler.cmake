if(CMAKE_SIZEOF_VOID_P LESS 8)
    message(FATAL_ERROR "bc635 needs a 64-bit system, such as amd64 or arm64: its sums are 128-bit integers.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_FLAGS_DEBUG "-g1 -D_GLIBCXX_ASSERTIONS")

# Designated initialisers that leave members at their defaults are meant. -Wrestrict in g++ 12 misfires on std::string.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffunction-sections -fdata-sections
                    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
# Later ones take a std::optional's value for uninitialised, and any reference from a call with a temporary for dangling.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
    add_compile_options(-Wno-maybe-uninitialized $<$<COMPILE_LANGUAGE:CXX>:-Wno-dangling-reference>)
endif()

# A new warning in a compiler other than those of Debian 12 and 13 must not stop a user's build.
set(tested_compiler OFF)
if("${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}" MATCHES "^(GNU (12|14)|Clang (14|19))[.]")
    set(tested_compiler ON)
endif()
option(BC635_WERROR "Treat warnings as errors" ${tested_compiler})
if(BC635_WERROR)
    add_compile_options(-Werror)
endif()

# Binding at start keeps the dynamic linker out of the sampler's first pass.
add_link_options(LINKER:--gc-sections,--as-needed,-z,now)

if(BC635_SANITIZE)
    add_compile_options(-fsanitize=${BC635_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${BC635_SANITIZE})
endif()
