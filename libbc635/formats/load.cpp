#include "libbc635/formats/load.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/formats/readers.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

struct Format {
    std::string_view name;
    bool (*starts)(const Lines& lines);
    Result (*read)(Lines& lines, const Surroundings& around);
    bool has_heading = true;
};

/// The first that starts at a line reads from there.
constexpr std::array<Format, 8> kFormats{{
    {"bc635 text", starts_printed_result, read_printed_result},
    {"JSON", starts_json, read_json},
    {"cyclictest", starts_cyclictest, read_cyclictest},
    {"rtla timerlat", starts_timerlat, read_timerlat},
    {"oslat", starts_oslat, read_oslat},
    {"CSV", starts_csv, read_csv},
    {"cyclictest", starts_cyclictest_rows, read_cyclictest, false},
    {"table", starts_range_table, read_range_table, false},
}};

/// Any log has lines that start with a number, so this is tried only where there is nothing else.
constexpr std::array<Format, 1> kLastResort{{{"samples", starts_sample_list, read_sample_list, false}}};

const Format* format_at(const Lines& lines, std::span<const Format> formats, bool needs_heading) {
    const auto found = std::ranges::find_if(
        formats, [&](const Format& format) { return (format.has_heading || !needs_heading) && format.starts(lines); });
    return found == formats.end() ? nullptr : &*found;
}

std::string summarise_run(const Result& result) {
    __uint128_t count = 0;
    for (const Series& series : result.series) {
        count += series.count();
    }
    return fmt::format("{}{} series, {} samples", result.label.empty() ? "" : quote(result.label) + ", ",
                       result.series.size(), format_count(std::min<__uint128_t>(count, kUnbounded)));
}

/// Reads every run of a text, to list them, and keeps the one that is wanted.
class RunFinder {
public:
    explicit RunFinder(const ReadOptions& options) : options_(options) {}

    bool found_any() const { return !listing_.empty(); }
    bool has_result() const { return result_.has_value(); }

    void search(Lines lines, std::span<const Format> formats) {
        Lines above = lines;
        // The rows after a damaged one are not a run of their own.
        bool after_damage = false;
        while (!lines.done() && listing_.size() != options_.run.value_or(kMostRunsInFile + 1)) {
            const Lines start = lines;
            const Format* format = format_at(lines, formats, after_damage);
            if (format != nullptr) {
                after_damage = !read(*format, lines, above.until(start));
            }
            if (lines.is_at(start)) {
                lines.advance();
            }
            above = format != nullptr ? lines : above;
        }
    }

    Result take() {
        if (listing_.size() > kMostRunsInFile) {
            throw bad_input("it holds more than the limit of {} runs; split it", format_count(kMostRunsInFile));
        }
        if (options_.run && *options_.run > listing_.size()) {
            throw bad_input("there is no run {}; it holds {}:{}", *options_.run, listing_.size(), list());
        }
        if (!options_.run && listing_.size() > 1) {
            throw bad_input("it holds {} runs; choose one with --run N, or as FILE@N:{}", listing_.size(), list());
        }
        if (!result_) {
            throw bad_input("{}", failure_);
        }
        return std::move(*result_);
    }

private:
    bool read(const Format& format, Lines& lines, const Lines& above) {
        const bool is_wanted = listing_.size() + 1 == options_.run.value_or(1);
        std::string& entry = listing_.emplace_back(fmt::format("line {}: {}, ", lines.number(), format.name));
        try {
            Result result = format.read(lines, {above, options_.unit_ns});
            entry += summarise_run(result);
            if (is_wanted) {
                result_ = std::move(result);
            }
            return true;
        } catch (const Error& error) {
            const bool has_line = std::string_view(error.what()).starts_with("line ");
            const std::string cause =
                has_line ? error.what() : fmt::format("line {}: {}", lines.number(), error.what());
            entry += "which cannot be read: " + cause;
            failure_ = is_wanted ? cause : failure_;
            return false;
        }
    }

    std::string list() const {
        constexpr std::size_t kMostListed = 50;
        std::string text;
        for (std::size_t i = 0; i < std::min(listing_.size(), kMostListed); ++i) {
            text += fmt::format("\n  {}. {}", i + 1, listing_[i]);
        }
        return listing_.size() > kMostListed ? fmt::format("{}\n  and {} more", text, listing_.size() - kMostListed)
                                             : text;
    }

    const ReadOptions& options_;
    std::vector<std::string> listing_;
    std::optional<Result> result_;
    std::string failure_;
};

/// Output of a known tool that holds no histogram gets a better message than a damaged list of samples would.
void refuse_output_without_table(Lines lines) {
    for (; !lines.done(); lines.advance()) {
        const std::string_view line = lines.text();
        std::string_view cause;
        if (line.starts_with("T:") && has_text(line, "Max:")) {
            cause = "cyclictest printed no histogram; run it with -h 1000, and let it end";
        } else if (line.starts_with("oslat V")) {
            cause = "oslat printed no table; it was stopped, or the file is cut short";
        } else if (line.starts_with("over:") || line.starts_with("# RTLA ")) {
            cause = "there are no column headings such as IRQ-001; run 'rtla timerlat hist' without --no-header";
        }
        if (!cause.empty()) {
            throw bad_input("line {}: {}", lines.number(), cause);
        }
    }
}

Error unknown_format(const Lines& lines) {
    constexpr std::size_t kLongestExcerpt = 60;
    return bad_input(
        "line {}: {} starts no known format; give a bc635 result, the histogram of cyclictest, oslat or rtla timerlat, "
        "rows such as '6us <= 751473 < 7us', CSV with low_us, high_us and count, or one sample a line",
        lines.number(), quote(lines.text().substr(0, kLongestExcerpt)));
}

}  // namespace

bool starts_headed_run(const Lines& lines) {
    return format_at(lines, kFormats, true) != nullptr;
}

Result parse_result(std::string_view text, const ReadOptions& options) {
    std::string storage;
    const Lines lines(as_plain_text(text, storage));
    if (lines.done()) {
        throw bad_input("it is empty; 'bc635ctl measure --output FILE' writes a result");
    }
    RunFinder finder(options);
    finder.search(lines, kFormats);
    if (!finder.found_any() && lines.text().starts_with('{') && lines.text().ends_with('}')) {
        throw bad_input("line {}: this JSON is not a result of bc635, cyclictest or oslat", lines.number());
    }
    if (!finder.found_any()) {
        finder.search(lines, kLastResort);
        if (!finder.has_result()) {
            refuse_output_without_table(lines);
        }
    }
    if (!finder.found_any()) {
        throw unknown_format(lines);
    }
    Result result = finder.take();
    if (result.label.empty() && result.source == "import") {
        result.label = options.label;
    }
    return result;
}

Result read_result_file(const Path& path, ReadOptions options) {
    const std::string text = read_file(path, kLargestResultFile);
    if (options.label.empty()) {
        options.label = path.stem();
    }
    return with_context(quote(path.native()), [&] { return parse_result(text, options); });
}

Result load_result(const std::filesystem::path& path) {
    return read_result_file(path);
}

}  // namespace bc635
