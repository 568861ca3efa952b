#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "libbc635/base/file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace bc635::fuzz {

/// Ends the process, so that libFuzzer keeps the input.
inline void require(bool holds, const char* rule) {
    if (!holds) {
        std::fprintf(stderr, "broken rule: %s\n", rule);
        std::abort();
    }
}

inline void require_harmless(std::string_view text) {
    require(text.find_first_of("\x1b\r\a") == std::string_view::npos, "no output drives the terminal");
}

inline Fd file_with(std::string_view bytes) {
    Fd file(memfd_create("input", 0));
    require(write_all(file.get(), bytes) && lseek(file.get(), 0, SEEK_SET) == 0, "the input fits in a file");
    return file;
}

}  // namespace bc635::fuzz
