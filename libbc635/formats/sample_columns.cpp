#include "libbc635/formats/sample_columns.hpp"

#include <algorithm>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/formats/samples.hpp"

namespace bc635 {
namespace {

using HeadingRole = SampleHeading::Role;

/// In lower case. "wakeupLatency_us" has three.
std::vector<std::string> heading_words(std::string_view heading) {
    std::string spaced;
    for (std::size_t i = 0; i < heading.size(); ++i) {
        const char c = heading[i];
        const bool starts_word = i > 0 && c >= 'A' && c <= 'Z' && heading[i - 1] >= 'a' && heading[i - 1] <= 'z';
        spaced.append(starts_word ? " " : "").append(1, is_letter(c) || is_digit(c) || (c & 0x80) != 0 ? c : ' ');
    }
    return mapped(words(spaced), lower_case);
}

HeadingRole role_of_words(const std::vector<std::string>& parts, bool has_unit) {
    const auto has_any = [&](std::string_view known) {
        return std::ranges::any_of(parts, [&](const std::string& part) {
            const std::string stem = part.substr(0, part.find_last_not_of("0123456789") + 1);
            return has_text(known, " " + stem + " ");
        });
    };
    if (has_any(" min max minimum maximum avg average mean median std stddev stdev sdev p percentile worst total sum "
                "bucket bin limit threshold pct perc pctl quantile q peak best highest lowest ") ||
        std::ranges::any_of(parts, [](const std::string& part) { return is_digit(part[0]) && part.ends_with("th"); })) {
        return HeadingRole::kDigest;
    }
    if (has_any(" counts frequency freq occurrences occurences hits samples cnt qty quantity weight ") ||
        (has_any(" count ") && !has_unit)) {
        return HeadingRole::kCount;
    }
    if (has_any(" latency latencies lat lateness jitter delay ")) {
        return HeadingRole::kLatency;
    }
    if (has_any(" value duration ")) {
        return HeadingRole::kValue;
    }
    if (parts.empty() || has_any(" index idx i n no nr num number sample iteration iter cycle loop step seq sequence "
                                 "id row time timestamp ts t date elapsed cpu core thread ")) {
        return HeadingRole::kIndex;
    }
    return has_unit ? HeadingRole::kValue : HeadingRole::kOther;
}

/// "n" or "num_events", but not "seq_num".
bool names_a_number(const SampleHeading& heading) {
    const std::vector<std::string> parts = heading_words(heading.name);
    return !parts.empty() && std::ranges::all_of(parts, [](const std::string& part) {
        return has_text(" n nr num number of events times amount total ", " " + part + " ");
    });
}

std::string list_headings(const std::vector<SampleHeading>& headings) {
    constexpr std::size_t kMostListed = 20;
    std::vector<std::string> listed;
    for (std::size_t i = 0; i < std::min(headings.size(), kMostListed); ++i) {
        listed.push_back(fmt::format("{} {}", i + 1, quote(headings[i].text)));
    }
    return join(listed, ", ") + (headings.size() > kMostListed ? ", ..." : "");
}

std::vector<std::size_t> places_where(const std::vector<SampleHeading>& headings, const auto& holds) {
    std::vector<std::size_t> places;
    for (std::size_t i = 0; i < headings.size(); ++i) {
        if (holds(headings[i])) {
            places.push_back(i);
        }
    }
    return places;
}

std::size_t named_column(const std::vector<SampleHeading>& headings, std::string_view choice) {
    if (const std::int64_t number = to_integer(choice).value_or(0); number >= 1 && number <= std::ssize(headings)) {
        return number - 1;
    }
    const std::string wanted = lower_case(choice);
    auto places = places_where(headings, [&](const SampleHeading& one) { return lower_case(one.text) == wanted; });
    if (places.empty()) {
        const std::string name = SampleHeading(wanted).name;
        places = places_where(headings, [&](const SampleHeading& one) { return one.name == name && !name.empty(); });
    }
    if (places.size() != 1) {
        throw bad_input("--column {} names {} column; there are {}", quote(choice),
                        places.empty() ? "no" : "more than one", list_headings(headings));
    }
    return places.front();
}

}  // namespace

SampleHeading::SampleHeading(std::string heading) : text(std::move(heading)), unit_ns(unit_of_heading(text)) {
    std::vector<std::string> parts = heading_words(text);
    if (unit_ns && !parts.empty()) {
        const bool has_two_words = parts.size() > 1 && unit_named(parts.end()[-2] + parts.back()) == unit_ns;
        parts.resize(parts.size() - (has_two_words ? 2 : 1));
        parts.resize(parts.size() - (!parts.empty() && parts.back() == "in" ? 1 : 0));
    }
    name = join(parts, "_");
    role = has_text(text, "%") ? Role::kDigest : role_of_words(parts, unit_ns.has_value());
    for (std::size_t i = 0; i < parts.size() && !unit_ns && !inner_unit_ns; ++i) {
        const auto of_two_words = i + 1 < parts.size() ? unit_named(parts[i] + parts[i + 1]) : std::nullopt;
        inner_unit_ns = of_two_words ? of_two_words : parts[i].size() > 1 ? unit_named(parts[i]) : std::nullopt;
    }
}

bool SampleHeading::may_head_counts() const {
    return !unit_ns && (role == Role::kOther || role == Role::kCount || names_a_number(*this) ||
                        (role == Role::kIndex && !name.empty() && is_digit(name.back())));
}

std::vector<SampleHeading> sample_headings(std::string_view line, char separator) {
    Cells cells;
    split_cells(trim(line.substr(line.starts_with("# ") ? 1 : 0)), separator, cells);
    std::vector<std::string> texts;
    for (const std::string_view cell : cells) {
        const bool is_unit = unit_named(cell) || ((cell.starts_with('(') || cell.starts_with('[')) && separator == ' ');
        if (starts_sample(cell) || (is_unit && (separator != ' ' || texts.empty()))) {
            return {};
        }
        if (is_unit) {
            texts.back().append(" ").append(cell);
        } else {
            texts.push_back(cell_text(cell));
        }
    }
    while (!texts.empty() && texts.back().empty()) {
        texts.pop_back();
    }
    return texts.size() < 2 ? std::vector<SampleHeading>{} : std::vector<SampleHeading>(texts.begin(), texts.end());
}

std::vector<std::size_t> choose_sample_columns(const std::vector<SampleHeading>& headings, char separator,
                                               std::string_view choice) {
    if (!choice.empty()) {
        return {named_column(headings, choice)};
    }
    const auto with_role = [&](HeadingRole role) {
        return places_where(headings, [role](const SampleHeading& one) { return one.role == role; });
    };
    std::vector<std::size_t> places = with_role(HeadingRole::kLatency);
    if (places.empty() && with_role(HeadingRole::kValue).size() == 1 &&
        with_role(HeadingRole::kIndex).size() + 1 == headings.size()) {
        places = with_role(HeadingRole::kValue);
    }
    // Between spaces, the words of any title look like headings.
    const bool may_be_title = separator == ' ' && headings.front().role != HeadingRole::kIndex &&
                              !std::ranges::all_of(headings, [](const auto& one) { return one.unit_ns.has_value(); });
    if (places.empty() || may_be_title) {
        throw bad_input("its headings do not tell which column has the samples; choose with --column NAME or N: {}",
                        list_headings(headings));
    }
    std::vector<std::size_t> counts = with_role(HeadingRole::kCount);
    // To the left of the latency, such a column numbers the rows.
    for (std::size_t i = places.front() + 1; i < headings.size(); ++i) {
        if (names_a_number(headings[i]) && !headings[i].unit_ns) {
            counts.push_back(i);
        }
    }
    if (!counts.empty() && (counts.back() > 0 || headings.front().name != "count")) {
        throw bad_input(
            "the column {} may count samples; give a histogram the columns low, high and count, or else choose the "
            "column of samples with --column NAME or N",
            quote(headings[counts.back()].text));
    }
    return places;
}

}  // namespace bc635
