// A run from a result in any format, or from captured packets. Each throws Error.
#pragma once

#include "engine/packets/packets.hpp"
#include "libbc635/formats/load.hpp"

namespace bc635::cli {

inline Result read_run_file(const Path& path, const ReadOptions& options) {
    std::optional<Result> arrivals = arrivals_in_file(path, options);
    return arrivals ? std::move(*arrivals) : read_result_file(path, options);
}

inline Result parse_run(std::string_view content, const ReadOptions& options) {
    std::optional<Result> arrivals = arrivals_in_bytes(content, options);
    return arrivals ? std::move(*arrivals) : parse_result(content, options);
}

}  // namespace bc635::cli
