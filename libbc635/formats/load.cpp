#include "libbc635/formats/load.hpp"

#include <array>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/formats/encoding.hpp"
#include "libbc635/formats/range_table.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

bool is_json(std::string_view text) {
    return trim(text).starts_with('{');
}

Result read_json_result(std::string_view text) {
    const Value value = parse_json(text);
    // A reply that was saved straight from the daemon's socket wraps the result.
    return result_from_value(value["format"].is_null() && value["result"].is_object() ? value["result"] : value);
}

struct Format {
    std::string_view description;
    bool (*recognises)(std::string_view text);
    Result (*read)(std::string_view text);
};

/// The first that recognises a text reads it.
constexpr std::array<Format, 2> kFormats{{
    {"a bc635 result in JSON", is_json, read_json_result},
    {"a table with rows such as '6us <= 751473 < 7us'", is_range_table, read_range_table},
}};

Error unknown_format(std::string_view text) {
    LineReader lines(text);
    while (lines.next() && trim(lines.line()).empty()) {
    }
    std::vector<std::string> known;
    known.reserve(kFormats.size());
    for (const Format& format : kFormats) {
        known.emplace_back(format.description);
    }
    constexpr std::size_t kLongestExcerpt = 60;
    return bad_input("line {}: {} starts no known format; give {}", lines.number(),
                     quote(trim(lines.line()).substr(0, kLongestExcerpt)), join(known, ", or "));
}

}  // namespace

Result parse_result(std::string_view text, const ReadOptions& options) {
    std::string converted;
    text = as_utf8(text, converted);
    if (trim(text).empty()) {
        throw bad_input("it is empty; 'bc635ctl measure --output FILE' writes a result");
    }
    for (const Format& format : kFormats) {
        if (format.recognises(text)) {
            Result result = format.read(text);
            if (result.label.empty() && result.source == "import") {
                result.label = options.label;
            }
            return result;
        }
    }
    throw unknown_format(text);
}

Result read_result_file(const Path& path, ReadOptions options) {
    const std::string text = read_file(path, kLargestResultFile);
    if (options.label.empty()) {
        options.label = path.stem();
    }
    try {
        return parse_result(text, options);
    } catch (const Error& error) {
        throw in_context(quote(path.native()), error);
    }
}

Result load_result(const std::filesystem::path& path) {
    return read_result_file(path);
}

}  // namespace bc635
