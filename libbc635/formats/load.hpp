#pragma once

#include <bc635/result.hpp>

#include <optional>
#include <string>
#include <string_view>

#include "libbc635/base/file.hpp"

namespace bc635 {

inline constexpr std::size_t kMostRunsInFile = 10'000;

/// What a reader cannot learn from the text itself.
struct ReadOptions {
    std::string label;                    ///< For formats that hold no label.
    std::optional<std::int64_t> unit_ns;  ///< For numbers whose unit the file does not state.
    std::optional<std::size_t> run;       ///< Counted from 1. A text with several runs needs it.
    // For pcap files, which only the programs read.
    std::optional<std::int64_t> packet_period_ns;
    std::string packet_filter;
};

/// Reads a result in whichever format the text has. Throws Error, with the line or the field.
Result parse_result(std::string_view text, const ReadOptions& options = {});

/// The same for a file. An import is labelled with its name unless the options give a label. Errors name the file.
Result read_result_file(const Path& path, ReadOptions options = {});

}  // namespace bc635
