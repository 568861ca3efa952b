#include <algorithm>
#include <array>

#include "libbc635/base/errors.hpp"
#include "libbc635/formats/json_threads.hpp"
#include "libbc635/formats/numbers.hpp"
#include "libbc635/formats/readers.hpp"
#include "libbc635/result/result_parts.hpp"

namespace bc635 {
namespace {

/// Cuts one JSON object out of the lines around it, and mends what rt-tests writes wrongly.
class JsonCutter {
public:
    explicit JsonCutter(Lines& lines) : lines_(lines) {}

    /// The lines stay on the piece, so that an error has their number.
    std::string_view next_piece() {
        if (is_closed_) {
            return "";
        }
        if (std::exchange(has_piece_, false)) {
            if (!lines_.goes_on()) {
                is_line_end_ = true;
                return "\n";
            }
            lines_.advance_piece();
        } else if (std::exchange(is_line_end_, false)) {
            in_string_ = is_escaped_ = false;
            lines_.advance();
        }
        has_piece_ = true;
        if (lines_.done() || mend(lines_.text())) {
            return lines_.done() ? std::string_view() : mended_;
        }
        used_ = measure(lines_.text());
        return used_ == 0 ? " " : lines_.text().substr(0, used_);
    }

    /// Leaves the lines after the object. The rest of a damaged one is passed over, since it holds no run.
    void finish() {
        while (!next_piece().empty()) {
        }
        if (is_closed_) {
            lines_.skip(used_);
        }
    }

private:
    /// The command line is written without escapes, and the mean of no samples as nan.
    bool mend(std::string_view line) {
        const auto command = after_label(line, R"("cmdline:": ")");
        if (command && command->ends_with("\",") && !has_text(*command, "\"rt_test_version:\"")) {
            mended_ = fmt::format(R"("cmdline:": {},)", to_json(command->substr(0, command->size() - 2)));
            return true;
        }
        const auto mean = after_label(line, R"("avg":)");
        if (mean == "nan," || mean == "-nan," || mean == "nan" || mean == "-nan") {
            mended_ = mean->ends_with(',') ? R"("avg": null,)" : R"("avg": null)";
            return true;
        }
        return false;
    }

    /// Up to the object's end or a remark.
    std::size_t measure(std::string_view line) {
        std::size_t length = 0;
        for (; length < line.size() && !is_closed_; ++length) {
            const char c = line[length];
            if (in_string_) {
                in_string_ = c != '"' || is_escaped_;
                is_escaped_ = c == '\\' && !is_escaped_;
            } else if (c == '#' || c == '<' || c == '(' || (c == '/' && line.substr(length, 2) == "//")) {
                break;
            } else {
                in_string_ = c == '"';
                depth_ += c == '{' ? 1 : c == '}' ? -1 : 0;
                is_closed_ = depth_ == 0;
            }
        }
        return length;
    }

    Lines& lines_;
    std::string mended_;
    std::size_t used_ = 0;
    std::int64_t depth_ = 0;
    bool in_string_ = false;
    bool is_escaped_ = false;
    bool has_piece_ = false;
    bool is_line_end_ = false;
    bool is_closed_ = false;
};

/// What no reader looks at need not be held.
bool is_unread_key(std::string_view key) {
    constexpr std::array<std::string_view, 12> kRead{"conditions", "warnings", "series", "figures", "events", "spikes",
                                                     "culprits",   "sysinfo",  "thread", "irq",     "cpu",    "result"};
    return std::ranges::find(kRead, key) == kRead.end();
}

class JsonFileReader {
public:
    bool take(JsonPath path, const Value& value) {
        // A reply that was saved straight from the daemon's socket wraps the result.
        return path.size() > 1 &&
               (path[0] == "result" ? wrapped_.take(path.subspan(1), value)
                                    : own_.take(path, value) || threads_.take(path, value) || is_unread_key(path[0]));
    }

    Result finish(const Value& file) {
        if (!file["format"].is_null()) {
            return own_.finish(file);
        }
        if (!file["file_version"].is_null()) {
            return read_rt_tests_json(file, threads_);
        }
        if (is_jitterdebugger_json(file)) {
            return read_jitterdebugger_json(file, threads_);
        }
        return wrapped_.finish(file["result"]);
    }

private:
    ResultParts own_;
    ResultParts wrapped_;
    JsonThreads threads_;
};

/// The parser counts lines from the start of the object, and not the blank ones.
Error at_file_line(const Error& error, std::size_t line) {
    const std::string_view message = error.what();
    const std::size_t place = message.find("parse error at line ");
    if (place == std::string_view::npos) {
        return in_context(fmt::format("line {}", line), error);
    }
    const std::string_view rest = message.substr(place);
    return bad_input("line {}: invalid JSON{}{}", line, has_text(rest, "end of input") ? ", which is cut short" : "",
                     rest.substr(std::min(rest.find(':'), rest.size())));
}

}  // namespace

bool starts_json(const Lines& lines) {
    const std::string_view line = lines.text();
    // A shell's "{ command; }" has no key after its brace.
    const auto rest = after_label(line, "{");
    if (!rest || !(rest->empty() || rest->starts_with('"') || is_remark(*rest))) {
        return false;
    }
    // A log may have a whole object on each line, and those are no runs.
    return !line.ends_with('}') || lines.goes_on() || has_text(line, "\"format\"") ||
           has_text(line, "\"file_version\"") || (has_text(line, "\"cpu\"") && has_text(line, "\"histogram\""));
}

Result read_json(Lines& lines, const Surroundings& /*around*/) {
    const std::size_t first_line = lines.number();
    JsonCutter cutter(lines);
    JsonFileReader reader;
    Value file;
    try {
        file = parse_json_pieces([&] { return cutter.next_piece(); },
                                 [&](JsonPath path, const Value& value) { return reader.take(path, value); });
    } catch (const Error& error) {
        const std::size_t line = lines.number();
        cutter.finish();
        throw at_file_line(error, line);
    }
    cutter.finish();
    return with_context(fmt::format("line {}", first_line), [&] { return reader.finish(file); });
}

}  // namespace bc635
