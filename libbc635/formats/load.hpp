#pragma once

#include <bc635/result.hpp>

#include <optional>
#include <string>
#include <string_view>

#include "libbc635/base/file.hpp"
#include "libbc635/formats/encoding.hpp"

namespace bc635 {

inline constexpr std::size_t kMostRunsInFile = 10'000;

/// What a reader cannot learn from the text itself.
struct ReadOptions {
    std::string label;                    ///< For formats that hold no label.
    std::optional<std::int64_t> unit_ns;  ///< For numbers whose unit the file does not state.
    std::optional<std::size_t> run;       ///< Counted from 1. A text with several runs needs it.
    std::string column;                   ///< Of a table of samples: its heading, or its number from 1.
    char decimal_mark = 0;                ///< For numbers that do not show it.
    bool prefer_table = false;            ///< Takes the only histogram of a text that also has summaries.
    // For pcap files, which only the programs read.
    std::optional<std::int64_t> packet_period_ns;
    std::string packet_filter;
};

/// Reads a result in whichever format the input has, in one pass. Throws Error, with the line or the field.
Result read_result(const ReadBytes& read, const ReadOptions& options = {});
Result parse_result(std::string_view text, const ReadOptions& options = {});

/// Throws Error, naming the file, if it cannot be opened or is larger than the limit.
Fd open_result_file(const Path& path);
/// An import is labelled with the file's name unless the options give a label. Errors name the file.
Result read_result_file(const Path& path, ReadOptions options = {});

}  // namespace bc635
