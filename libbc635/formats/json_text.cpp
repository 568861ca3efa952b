#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/formats/numbers.hpp"
#include "libbc635/formats/readers.hpp"

namespace bc635 {
namespace {

/// Cuts one JSON object out of the lines around it, and mends what rt-tests writes wrongly.
class JsonCutter {
public:
    /// Each line keeps its distance from the first.
    std::string cut(Lines& lines) {
        for (std::size_t number = lines.number(); !lines.done(); lines.advance()) {
            json_.append(lines.number() - number, '\n');
            number = lines.number();
            if (mend(lines.text())) {
                continue;
            }
            const std::size_t used = copy(lines.text());
            if (depth_ == 0) {
                lines.skip(used);
                break;
            }
        }
        return std::move(json_);
    }

private:
    /// The command line is written without escapes, and the mean of no samples as nan.
    bool mend(std::string_view line) {
        const auto command = after_label(line, R"("cmdline:": ")");
        if (command && command->ends_with("\",") && !has_text(*command, "\"rt_test_version:\"")) {
            json_ += fmt::format(R"("cmdline:": {},)", to_json(command->substr(0, command->size() - 2)));
            return true;
        }
        const auto mean = after_label(line, R"("avg":)");
        if (mean == "nan," || mean == "-nan,") {
            json_ += R"("avg": null,)";
            return true;
        }
        return false;
    }

    /// Up to the object's end or a remark. Returns the length.
    std::size_t copy(std::string_view line) {
        std::size_t length = 0;
        for (bool in_string = false; length < line.size() && (length == 0 || depth_ > 0); ++length) {
            const char c = line[length];
            if (in_string) {
                length += c == '\\' && length + 1 < line.size() ? 1 : 0;
                in_string = c != '"';
            } else if (c == '#' || c == '<' || c == '(' || line.substr(length, 2) == "//") {
                break;
            } else {
                in_string = c == '"';
                depth_ += c == '{' ? 1 : c == '}' ? -1 : 0;
            }
        }
        json_ += line.substr(0, length);
        return length;
    }

    std::string json_;
    std::int64_t depth_ = 0;
};

/// The parser counts lines from the start of the object.
Error at_file_line(const Error& error, std::size_t first_line) {
    constexpr std::string_view kPlace = "parse error at line ";
    const std::string_view message = error.what();
    const std::size_t place = message.find(kPlace);
    if (place == std::string_view::npos) {
        return in_context(fmt::format("line {}", first_line), error);
    }
    const std::string_view rest = message.substr(place + kPlace.size());
    const std::size_t line = first_line + to_integer(rest.substr(0, rest.find(','))).value_or(1) - 1;
    return bad_input("line {}: invalid JSON{}{}", line, has_text(rest, "end of input") ? ", which is cut short" : "",
                     rest.substr(std::min(rest.find(':'), rest.size())));
}

}  // namespace

bool starts_json(const Lines& lines) {
    const std::string_view line = lines.text();
    // A log may have a whole object on each line, and those are no runs.
    const bool is_other = line.ends_with('}') && !has_text(line, "\"format\"") && !has_text(line, "\"file_version\"");
    // A shell's "{ command; }" has no key after its brace.
    const auto rest = after_label(line, "{");
    return rest && (rest->empty() || rest->starts_with('"') || is_remark(*rest)) && !is_other;
}

Result read_json(Lines& lines, const Surroundings& /*around*/) {
    const std::size_t first_line = lines.number();
    try {
        const Value value = parse_json(JsonCutter().cut(lines));
        if (value["format"].is_null() && !value["file_version"].is_null()) {
            return read_rt_tests_json(value);
        }
        // A reply that was saved straight from the daemon's socket wraps the result.
        return result_from_value(value["format"].is_null() && value["result"].is_object() ? value["result"] : value);
    } catch (const Error& error) {
        throw at_file_line(error, first_line);
    }
}

}  // namespace bc635
