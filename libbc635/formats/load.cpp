#include "libbc635/formats/load.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/cyclictest_unit.hpp"
#include "libbc635/formats/readers.hpp"
#include "libbc635/formats/run_list.hpp"
#include "libbc635/formats/samples.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

struct Format {
    enum Start {
        kHeading,
        kRow,         ///< It is not tried after a damaged run, whose other rows are no run of their own.
        kFirstRow,    ///< The same, and only a search of the rows below tells, so it is tried only at the first.
        kLastResort,  ///< Any log has lines that start with a number, so it counts only where there is nothing else.
    };

    std::string_view name;
    std::string_view initials;  ///< The characters that its first line can start with; empty for any.
    bool (*starts)(const Lines& lines);
    Result (*read)(Lines& lines, const Surroundings& around);
    Start start = kHeading;
    bool is_summary = false;  ///< Or anything else that a tool prints beside its histogram.
};

constexpr std::string_view kDigitInitials = "0123456789";

/// The first that starts at a line reads from there.
constexpr std::array<Format, 21> kFormats{{
    {"bc635 text", "", starts_printed_result, read_printed_result},
    {"JSON", "{", starts_json, read_json},
    {"cyclictest", "", starts_cyclictest, read_cyclictest},
    {"rtla", "ITU", starts_rtla_hist, read_rtla_hist},
    {"oslat", "Cc", starts_oslat, read_oslat},
    {"CSV", "", starts_csv, read_csv},
    {"rteval", "<", starts_rteval, read_rteval},
    {"hwlatdetect", "htM", starts_hwlatdetect, read_hwlatdetect, Format::kHeading, true},
    {"rttest", "", starts_rttest_summary, read_rttest_summary, Format::kHeading, true},
    {"cyclictest summary", "", starts_cyclictest_summary, read_cyclictest_summary, Format::kRow, true},
    {"cyclictest -v", kDigitInitials, starts_cyclictest_verbose, read_cyclictest_verbose, Format::kRow, true},
    {"cyclictest footer", "#", starts_cyclictest_footer, read_cyclictest, Format::kRow, true},
    {"rtla timerlat top", kDigitInitials, starts_timerlat_top, read_timerlat_top, Format::kRow, true},
    {"rtla osnoise top", kDigitInitials, starts_osnoise_top, read_osnoise_top, Format::kRow, true},
    {"Xenomai or RTAI", "RH", starts_xenomai, read_xenomai, Format::kRow, true},
    {"LinuxCNC", kDigitInitials, starts_linuxcnc, read_linuxcnc, Format::kRow, true},
    {"cyclictest", "0", starts_cyclictest_rows, read_cyclictest, Format::kRow},
    {"table", "+-0123456789", starts_range_table, read_range_table, Format::kRow},
    {"rtla", kDigitInitials, starts_rtla_rows, read_rtla_hist, Format::kFirstRow},
    {"samples", "", starts_sample_table, read_sample_table, Format::kLastResort},
    {"samples", "\"+,-.0123456789", starts_sample_list, read_sample_list, Format::kLastResort},
}};

/// A bit for each format that can start with the character, since every line of a log is tried.
constexpr auto kFormatsByInitial = [] {
    std::array<std::uint32_t, 256> bits{};
    for (std::size_t initial = 0; initial < bits.size(); ++initial) {
        for (std::size_t i = 0; i < kFormats.size(); ++i) {
            const std::string_view initials = kFormats[i].initials;
            bits[initial] |=
                initials.empty() || std::ranges::count(initials, static_cast<char>(initial)) > 0 ? 1U << i : 0;
        }
    }
    return bits;
}();

const Format* format_at(const Lines& lines, Format::Start weakest, Format::Start strongest = Format::kHeading) {
    std::uint32_t bits = lines.done() ? 0 : kFormatsByInitial[static_cast<unsigned char>(lines.text()[0])];
    for (; bits != 0; bits &= bits - 1) {
        const Format& format = kFormats[std::countr_zero(bits)];
        if (format.start >= strongest && format.start <= weakest && format.starts(lines)) {
            return &format;
        }
    }
    return nullptr;
}

/// Another program's lines may be passed over, but not its results.
bool holds_figures(const Lines& lines) {
    return starts_any_run(lines) || is_lone_sample(lines.text());
}

/// Output of a known tool that holds no figures gets a better message than a damaged list of samples would.
std::string_view why_no_table(std::string_view line) {
    if (line[0] != 'o' && line[0] != '#' && line[0] != 'C') {
        return "";
    }
    if (line.starts_with("oslat V")) {
        return "oslat printed no table; it was stopped, or the file is cut short";
    }
    if (line.starts_with("over:") || line.starts_with("# RTLA ")) {
        return "rtla's table has no rows; it recorded no samples, or the file is cut short";
    }
    if (after_label(line, "CPU Period Runtime") || after_label(line, "CPU COUNT |")) {
        return "rtla's summary has no whole row; the file is damaged or cut short";
    }
    return "";
}

/// Reads every run of a text, to list them, and keeps the one that is wanted.
class RunFinder {
public:
    RunFinder(const ReadBytes& read, const ReadOptions& options)
        : lines_(read), options_(options), runs_(options), lists_(options) {}

    Result find() {
        if (lines_.done()) {
            throw bad_input("it is empty; 'bc635ctl measure --output FILE' writes a result");
        }
        const std::string unknown = why_unknown();
        while (!lines_.done() && !(has_tools_run_ && runs_.has_enough())) {
            read_or_pass_line();
        }
        if (has_tools_run_) {
            return runs_.take();
        }
        if (!lists_.has_result() && !no_table_.empty()) {
            throw bad_input("{}", no_table_);
        }
        return lists_.empty() ? throw bad_input("{}", unknown) : lists_.take();
    }

private:
    std::string why_unknown() const {
        constexpr std::size_t kLongestExcerpt = 60;
        if (lines_.text().starts_with('{') && lines_.text().ends_with('}')) {
            return fmt::format("line {}: this JSON is not a result of bc635, rt-tests or jitterdebugger",
                               lines_.number());
        }
        return fmt::format(
            "line {}: {} starts no known format; give a bc635 result, the output of a tool such as cyclictest, oslat "
            "or rtla, rows such as '6us <= 751473 < 7us', CSV with a column of latencies, or one sample a line",
            lines_.number(), quote(lines_.text().substr(0, kLongestExcerpt)));
    }

    void read_or_pass_line() {
        using enum Format::Start;
        lines_.follow_speaker(holds_figures);
        const std::uint64_t start = lines_.offset();
        const bool was_after_row = std::exchange(
            after_row_, std::ranges::all_of(lines_.text(), [](char c) { return is_digit(c) || is_blank(c); }));
        const Format::Start weakest = runs_.ends_in_damage() ? kHeading : was_after_row ? kRow : kFirstRow;
        if (const Format* format = format_at(lines_, weakest)) {
            runs_.add(read_run(*format));
            has_tools_run_ = true;
            // The histogram below a summary shares its command.
            if (!format->is_summary) {
                above_.clear();
            }
        } else if (has_tools_run_ ? starts_latency_table(lines_) : !lists_.ends_in_damage() && !lists_.has_enough()) {
            if (const Format* list = format_at(lines_, kLastResort, kLastResort)) {
                read_samples(*list);
            }
        }
        const bool has_moved = lines_.offset() != start;
        after_row_ = after_row_ && !has_moved;
        lines_.follow_all();
        if (!has_moved) {
            pass_line();
        }
    }

    void pass_line() {
        if (const std::string_view cause = no_table_.empty() ? why_no_table(lines_.text()) : ""; !cause.empty()) {
            no_table_ = fmt::format("line {}: {}", lines_.number(), cause);
        }
        adjoins_summary_ = adjoins_summary_ && !announces_cyclictest(lines_.text()) && !is_prompt(lines_.text());
        above_.add(lines_);
        lines_.advance();
    }

    /// Beside a tool's output, only a table with a heading of latencies is a run.
    void read_samples(const Format& format) {
        const bool is_run = starts_latency_table(lines_);
        FoundRun run = read_run(format);
        if (is_run && !runs_.has_enough()) {
            runs_.add(run);
        }
        if (!has_tools_run_) {
            lists_.add(std::move(run));
        }
    }

    FoundRun read_run(const Format& format) {
        FoundRun run{.format = format.name,
                     .is_summary = format.is_summary,
                     .line = lines_.number(),
                     .adjoins = adjoins_summary_};
        try {
            run.result = format.read(lines_, {above_, options_});
            if (!options_.column.empty() && format.start != Format::kLastResort) {
                add_warning(*run.result, "--column was not used, since this is no table of samples");
            }
        } catch (const Error& error) {
            const bool has_line = std::string_view(error.what()).starts_with("line ");
            run.failure = has_line ? error.what() : fmt::format("line {}: {}", lines_.number(), error.what());
        }
        adjoins_summary_ = format.is_summary;
        return run;
    }

    Lines lines_;
    const ReadOptions& options_;
    LinesAbove above_;
    RunList runs_;
    RunList lists_;
    std::string no_table_;
    bool has_tools_run_ = false;
    bool after_row_ = false;
    bool adjoins_summary_ = false;
};

}  // namespace

bool starts_headed_run(const Lines& lines) {
    return format_at(lines, Format::kHeading) != nullptr;
}

bool starts_any_run(const Lines& lines) {
    return format_at(lines, Format::kRow) != nullptr;
}

Result read_result(const ReadBytes& read, const ReadOptions& options) {
    try {
        Result result = RunFinder(read, options).find();
        if (result.label.empty() && result.source == "import") {
            result.label = options.label;
        }
        return result;
    } catch (const InputFailure& failure) {
        throw Error(failure.error);
    } catch (const std::bad_alloc&) {
        throw environment_error("there is not enough memory to read it; raise the limit on memory, or split the file");
    }
}

Result parse_result(std::string_view text, const ReadOptions& options) {
    const auto read = [&text](char* buffer, std::size_t size) {
        const std::size_t copied = text.copy(buffer, size);
        text.remove_prefix(copied);
        return copied;
    };
    return read_result(read, options);
}

Fd open_result_file(const Path& path) {
    Fd file = open_to_read(path);
    struct stat status {};
    if (fstat(file.get(), &status) == 0 && static_cast<std::size_t>(status.st_size) > kLargestResultFile) {
        throw bad_input("{} is larger than the limit of {} MiB", quote(path.native()), kLargestResultFile >> 20);
    }
    return file;
}

Result read_result_file(const Path& path, ReadOptions options) {
    const Fd file = open_result_file(path);
    if (options.label.empty()) {
        options.label = path.stem();
    }
    const auto read_file_bytes = [&file](char* buffer, std::size_t size) -> std::size_t {
        const ssize_t got = TEMP_FAILURE_RETRY(read(file.get(), buffer, size));
        return got >= 0 ? got : throw bad_input("it cannot be read: {}", errno_text());
    };
    return with_context(quote(path.native()), [&] { return read_result(read_file_bytes, options); });
}

Result load_result(const std::filesystem::path& path) {
    // Its caller has no way to choose a run.
    return read_result_file(path, {.prefer_table = true});
}

}  // namespace bc635
