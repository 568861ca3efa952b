// A run from a result in any format, or from captured packets. Each throws Error.
#pragma once

#include <fstream>

#include "engine/packets/packets.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/formats/load.hpp"

namespace bc635::cli {

inline Result read_run_file(const Path& path, ReadOptions options) {
    // A look at a pipe would take from it.
    if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) {
        return read_result_file(path, options);
    }
    options.label = options.label.empty() ? path.stem().native() : options.label;
    std::ifstream file(path, std::ios::binary);
    const auto next = [&](char* buffer, std::size_t size) { return file.read(buffer, size).gcount(); };
    bool is_other = false;
    Result arrivals = with_context(quote(path.native()), [&] {
        return read_arrivals_or(next, options, [&](const NextBytes&, const ReadOptions&) {
            is_other = true;
            return Result{};
        });
    });
    return is_other ? read_result_file(path, options) : arrivals;
}

inline Result parse_run(std::string_view content, const ReadOptions& options) {
    std::size_t served = 0;
    const auto next = [&](char* buffer, std::size_t size) {
        const std::size_t more = content.copy(buffer, size, served);
        served += more;
        return more;
    };
    return read_arrivals_or(next, options,
                            [&](const NextBytes&, const ReadOptions&) { return parse_result(content, options); });
}

}  // namespace bc635::cli
