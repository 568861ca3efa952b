#include <algorithm>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/numbers.hpp"
#include "libbc635/formats/readers.hpp"
#include "libbc635/formats/summary.hpp"
#include "libbc635/result/result_format.hpp"

/// rteval's summary.xml. It needs only tags and the numbers between them, so it is read without an XML library, on
/// which every application that links libbc635 would then depend.
namespace bc635 {
namespace {

struct XmlTag {
    std::string text;    ///< Between the angle brackets.
    std::string before;  ///< The text since the tag before it.

    std::string_view name() const { return std::string_view(text).substr(0, text.find_first_of(" \t/", 1)); }

    std::string_view attribute(std::string_view key) const {
        for (std::size_t at = text.find(key, 1); at != std::string::npos; at = text.find(key, at + 1)) {
            const auto rest = after_label(std::string_view(text).substr(at + key.size()), " =");
            if (rest && !rest->empty() && is_blank(text[at - 1])) {
                return rest->substr(1, rest->find(rest->front(), 1) - 1);
            }
        }
        return "";
    }
};

/// Moves on to just after the next tag. False at the end.
bool read_xml_tag(Lines& lines, XmlTag& tag) {
    constexpr std::size_t kLongestKept = 4096;
    tag.text.clear();
    tag.before.clear();
    std::string* kept = &tag.before;
    for (char open_quote = 0; !lines.done(); lines.advance_piece()) {
        const std::string_view line = lines.text();
        for (std::size_t at = 0; at < line.size(); ++at) {
            const char c = line[at];
            const bool is_comment = tag.text.starts_with("!--");
            if (kept == &tag.before && c == '<') {
                kept = &tag.text;
            } else if (kept == &tag.text && c == '>' && open_quote == 0 &&
                       (!is_comment || line.substr(0, at).ends_with("--"))) {
                lines.skip(at + 1);
                return true;
            } else {
                if (kept == &tag.text && !tag.text.starts_with('!') && (c == '"' || c == '\'')) {
                    open_quote = open_quote == 0 ? c : open_quote == c ? '\0' : open_quote;
                }
                kept->append(kept->size() < kLongestKept ? 1 : 0, c);
            }
        }
        kept->append(lines.goes_on() || kept->size() >= kLongestKept ? "" : " ");
    }
    return false;
}

bool is_rteval_module(std::string_view name) {
    return name == "cyclictest" || name == "timerlat";
}

/// A `core`, or the `system`, which is their sum.
struct RtevalPart {
    Series series;
    std::optional<std::uint64_t> samples;
    std::int64_t unit_ns = kMicrosecond;

    void read(const XmlTag& tag) {
        const std::string_view name = tag.name();
        const auto number = [&] { return parse_number(trim(tag.before), 0, 1e18); };
        if (name == "bucket") {
            const std::int64_t low_ns = scaled_ns(parse_integer(tag.attribute("index"), 0, kUnbounded), kMicrosecond);
            const auto count = static_cast<std::uint64_t>(parse_integer(tag.attribute("value"), 0, kUnbounded));
            if (series.count() > 0 && low_ns <= series.histogram.buckets().back().low_ns) {
                throw bad_input("the bucket is repeated or out of order");
            }
            series.histogram.add({low_ns, low_ns + kMicrosecond, count});
        } else if (name == "/samples") {
            samples = parse_integer(tag.before, 0, kUnbounded);
        } else if (samples == 0U) {
            return;
        } else if (name == "/minimum" || name == "/maximum") {
            (name == "/minimum" ? series.min_ns : series.max_ns) = scaled_ns(number(), unit_ns);
        } else if (name == "/mean" || name == "/standard_deviation") {
            (name == "/mean" ? series.mean_ns : series.stddev_ns) = scaled_ns(number(), unit_ns);
        } else if (!name.starts_with('/')) {
            unit_ns = unit_named(tag.attribute("unit")).value_or(kMicrosecond);
        }
    }

    void add_to(Result& result) {
        if (series.count() == 0 && series.max_ns) {
            add_summary(result, {std::move(series), samples, kMicrosecond});
            return;
        }
        add_series(result, std::move(series), {.in_rows = samples, .resolution_ns = kMicrosecond});
    }
};

/// Reads a module's element, after its opening tag.
void read_rteval_module(Lines& lines, const std::string& module, Result& result) {
    const std::size_t series_before = result.series.size();
    std::optional<RtevalPart> part;
    std::optional<RtevalPart> system;
    for (XmlTag tag; tag.name() != "/" + module;) {
        if (!read_xml_tag(lines, tag)) {
            throw bad_input("the XML is cut short before </{}>; copy it again", module);
        }
        const std::string_view name = tag.name();
        if (name == "core" || name == "system") {
            part = RtevalPart{{.stage = module == "cyclictest" ? "user" : "unknown"}};
            if (name == "core") {
                part->series.cpu = static_cast<int>(parse_integer(tag.attribute("id"), 0, kLargestCpuInFile));
                system.reset();
            }
        } else if (part && name == "/core") {
            std::exchange(part, std::nullopt)->add_to(result);
        } else if (part && name == "/system") {
            system = std::exchange(part, std::nullopt);
        } else if (name == "abort_report") {
            add_warning(result, "rteval stopped early, at its limit for a trace");
        } else if (part) {
            part->read(tag);
        }
    }
    if (system && result.series.size() == series_before) {
        system->add_to(result);
    }
    if (module == "timerlat") {
        add_warning(result, "rteval adds up the stages of timerlat, so each wake-up counts once for each");
    }
}

}  // namespace

bool starts_rteval(const Lines& lines) {
    const std::string_view line = lines.text();
    return line.starts_with('<') &&
           (after_inner_label(line.substr(0, 256), "<rteval version=") || line.starts_with("<rteval>") ||
            line == "<rteval" || after_label(line, "<cyclictest command_line") ||
            after_label(line, "<timerlat command_line"));
}

Result read_rteval(Lines& lines, const Surroundings& /*around*/) {
    Result result = imported_result("rteval");
    bool is_whole_report = false;
    for (XmlTag tag; read_xml_tag(lines, tag) && tag.name() != "/rteval";) {
        is_whole_report = is_whole_report || tag.name() == "rteval";
        if (is_rteval_module(tag.name()) && !tag.text.ends_with('/')) {
            read_rteval_module(lines, std::string(tag.name()), result);
            if (!is_whole_report) {
                break;
            }
        }
    }
    if (result.series.empty()) {
        throw bad_input("the report has no figures of cyclictest or timerlat; it is cut short, or had only loads");
    }
    add_warning(result, "rteval does not count the samples beyond its last bucket, and its maximum may leave them out");
    return result;
}

}  // namespace bc635
