#include "engine/history/reader.hpp"

#include <algorithm>
#include <set>

#include "engine/history/slices.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

constexpr int kMostSpanRecords = 10'000;  ///< The latest, of incidents and of gaps.
constexpr std::int64_t kMostDays = 40;

/// These hundredths of each power of ten, from 1 us. They are all edges of our own buckets.
std::vector<std::int64_t> edges_at(const std::vector<std::int64_t>& hundredths) {
    std::vector<std::int64_t> edges_ns;
    for (std::int64_t decade_ns = kMicrosecond; decade_ns < 1000 * kDay; decade_ns *= 10) {
        for (const std::int64_t share : hundredths) {
            edges_ns.push_back(decade_ns / 100 * share / 100 * 100);
        }
    }
    return edges_ns;
}

std::vector<std::int64_t> day_edges() {
    std::vector<std::int64_t> hundredths;
    for (std::int64_t share = 100; share < 1000; share += share < 200 ? 2 : share < 500 ? 4 : 10) {
        hundredths.push_back(share);
    }
    return edges_at(hundredths);
}

/// A round length that holds whole slices.
std::int64_t column_length(std::int64_t least_ns) {
    for (const auto& [unit_ns, counts] :
         {std::pair(kSecond, std::array{1, 2, 5, 10, 20, 30}), std::pair(kMinute, std::array{1, 2, 5, 10, 20, 30}),
          std::pair(kHour, std::array{1, 2, 3, 6, 8, 12})}) {
        for (const int count : counts) {
            if (count * unit_ns >= least_ns) {
                return count * unit_ns;
            }
        }
    }
    return (least_ns + kDay - 1) / kDay * kDay;
}

struct Recorded {
    std::int64_t id = 0;
    std::string name;
    std::int64_t begin_ns = 0;
    std::int64_t end_ns = 0;
    std::string ended;
};

Recorded find_recorded(Database& database, const std::optional<std::string>& name) {
    std::vector<std::string> names;
    for (Rows rows = database.select("SELECT id, name, begin_ns, end_ns, ended FROM measurements "
                                     "ORDER BY is_first DESC, end_ns DESC");
         rows.next();) {
        if (!name || rows.text(1) == *name) {
            return {rows.number(0), rows.text(1), rows.number(2), rows.number(3), rows.text(4)};
        }
        names.push_back(rows.text(1).empty() ? "one without a name" : quote(rows.text(1)));
    }
    throw bad_input("it has no measurement named {}; it has {}", quote(name.value_or("")),
                    names.empty() ? "none" : join(names, ", "));
}

class SpanReader {
public:
    SpanReader(Database& database, const HistoryQuery& query, std::int64_t present_ns)
        : database_(database),
          query_(query),
          recorded_(find_recorded(database, query.measurement)),
          slices_(database, recorded_.id) {
        span_.measurement = recorded_.name;
        // A stall in progress is dated at the last record, which may be a moment newer than the request.
        span_.to_ns = query.to_ns.value_or(std::clamp(recorded_.end_ns, present_ns, present_ns + kMinute));
        span_.from_ns = query.last_ns ? std::max<std::int64_t>(span_.to_ns - *query.last_ns, 0)
                                      : query.from_ns.value_or(std::min(recorded_.begin_ns, span_.to_ns));
        if (span_.from_ns > span_.to_ns) {
            throw bad_input("the span starts at {}, after its end at {}", format_time(span_.from_ns),
                            format_time(span_.to_ns));
        }
    }

    HistorySpan read() {
        read_records();
        const std::vector<Slice> parts = slices_.within(span_.from_ns, span_.to_ns, query_.last_ns.has_value());
        span_.result = sum_of(parts, {});
        if (query_.last_ns) {
            span_.result.conditions.set("window_ns", query_.last_ns);
        }
        read_events();
        state_coverage(parts);
        state_changes(parts);
        if (query_.columns > 0) {
            read_columns(parts);
        }
        if (query_.days) {
            read_days();
        }
        return std::move(span_);
    }

private:
    Result sum_of(const std::vector<Slice>& parts, const std::vector<std::int64_t>& edges_ns) {
        ResultSum sum;
        for (const Slice& part : parts) {
            slices_.add_to(sum, part, edges_ns.empty());
        }
        Result result = sum.take(edges_ns);
        result.duration_ns = result.duration_ns.value_or(0);
        if (!parts.empty()) {
            result.started_unix_ns = std::ranges::min(parts, {}, &Slice::begin_ns).begin_ns;
        }
        return result;
    }

    void read_records() {
        const auto overlapping = [&](std::string_view columns) {
            return database_.select(
                fmt::format("SELECT start_ns, end_ns, measurement, {} WHERE start_ns < ?2 AND (end_ns IS NULL OR "
                            "end_ns > ?1 OR start_ns >= ?1) AND (?3 IS NULL OR measurement IN (?3, '')) "
                            "ORDER BY start_ns DESC LIMIT ?4",
                            columns),
                {span_.from_ns, span_.to_ns, query_.measurement, kMostSpanRecords});
        };
        for (Rows rows = overlapping("kind, max_ns, details FROM incidents"); rows.next();) {
            span_.incidents.push_back({rows.text(2), rows.text(3), rows.number(0), rows.nullable(1), rows.nullable(4),
                                       parse_json(rows.bytes(5))});
        }
        std::erase_if(span_.incidents,
                      [&](const Incident& one) { return !one.end_ns && span_.from_ns > recorded_.end_ns + kEdgeNs; });
        std::ranges::reverse(span_.incidents);
        for (Rows rows = overlapping("reason, capture FROM gaps"); rows.next();) {
            span_.gaps.push_back({rows.text(2), rows.number(0), rows.nullable(1), rows.text(3), rows.text(4)});
        }
        if (span_.from_ns < recorded_.begin_ns) {
            span_.gaps.push_back(
                {recorded_.name, span_.from_ns, std::min(recorded_.begin_ns, span_.to_ns), "not_recorded"});
        }
        if (span_.to_ns > recorded_.end_ns && (!recorded_.ended.empty() || span_.to_ns > recorded_.end_ns + kEdgeNs)) {
            span_.gaps.push_back({recorded_.name, recorded_.end_ns, std::nullopt,
                                  recorded_.ended.empty() ? "not_recorded" : recorded_.ended});
        }
        std::ranges::stable_sort(span_.gaps, {}, &Gap::start_ns);
        const std::int64_t step_ns = (span_.to_ns - std::max(span_.from_ns, recorded_.begin_ns)) / 1000;
        for (std::int64_t next_ns = span_.from_ns;;) {
            Rows rows = database_.select("SELECT * FROM readings WHERE unix_ns >= ? AND unix_ns < ? ORDER BY unix_ns",
                                         {next_ns, span_.to_ns});
            if (!rows.next()) {
                break;
            }
            span_.readings.push_back({rows.number(0), parse_json(rows.bytes(1))});
            next_ns = rows.number(0) + std::max<std::int64_t>(step_ns, 1);
        }
    }

    void read_events() {
        Rows rows = database_.select(
            "SELECT unix_ns, kind, amount_ns FROM events WHERE measurement = ? AND "
            "unix_ns >= ? AND unix_ns < ? ORDER BY unix_ns DESC LIMIT 256",
            {recorded_.name, span_.from_ns, span_.to_ns});
        while (rows.next()) {
            span_.result.events.push_back({rows.number(0), rows.text(1), rows.nullable(2)});
        }
        std::ranges::reverse(span_.result.events);
    }

    void state_coverage(const std::vector<Slice>& parts) {
        constexpr std::size_t kMostListed = 100;
        Result& result = span_.result;
        Value::Array gaps;
        std::set<std::string> reasons;
        for (const Gap& gap : span_.gaps) {
            if (gap.measurement == recorded_.name && gap.capture.empty()) {
                const Value all = to_value(gap);
                gaps.emplace_back(Value::Object{{"start", all["start"]}, {"end", all["end"]}, {"reason", gap.reason}});
                reasons.insert(gap.reason);
            }
        }
        const std::int64_t begin_ns = result.started_unix_ns.value_or(span_.to_ns);
        const std::int64_t end_ns = parts.empty() ? begin_ns : std::ranges::max(parts, {}, &Slice::end_ns).end_ns;
        const std::int64_t asked_ns = span_.to_ns - span_.from_ns;
        const auto rounded = [](std::int64_t ns) { return format_duration(ns / kMillisecond * kMillisecond); };
        const std::string coverage = fmt::format("this covers {}, and {} was asked for",
                                                 rounded(result.duration_ns.value_or(0)), rounded(asked_ns));
        const std::int64_t slack_ns = std::max(kEdgeNs, asked_ns / 100);
        std::string lack;
        if (!gaps.empty()) {
            lack = fmt::format("{}: it has {} {} ({})", coverage, gaps.size(), gaps.size() == 1 ? "gap" : "gaps",
                               join({reasons.begin(), reasons.end()}, ", "));
        } else if (end_ns - begin_ns - result.duration_ns.value_or(0) > slack_ns) {
            lack = coverage + ": slices are missing, so the file may be damaged";
        } else if (parts.empty() || begin_ns - span_.from_ns > slack_ns || span_.to_ns - end_ns > slack_ns) {
            const std::vector<Slice> around = slices_.within(span_.from_ns, span_.to_ns + kHour, true);
            const std::size_t level = around.empty() ? 0 : slices_.finest_level(around.front());
            lack = fmt::format("{}: that time is kept in slices of {}, so ask for whole ones", coverage,
                               format_duration(kSliceLevels.at(level).length_ns));
        }
        // A stall's sample lies in the slice in which it ended, which may be outside the span.
        for (const Incident& one : span_.incidents) {
            const auto holds_it = [&](const Series& series) { return series.max_ns >= one.max_ns; };
            if (lack.empty() && one.kind == "stall" && one.measurement == recorded_.name && one.max_ns &&
                std::ranges::none_of(result.series, holds_it)) {
                lack = fmt::format(
                    "a stall incident since {} overlaps this span, and its worst sample, {}, is not in it; "
                    "widen the span",
                    format_time(one.start_ns), rounded(*one.max_ns));
            }
        }
        if (!lack.empty()) {
            result.complete = false;
            result.warnings.insert(result.warnings.begin(), lack);
        }
        gaps.erase(gaps.begin(), gaps.end() - std::min<std::ptrdiff_t>(std::ssize(gaps), kMostListed));
        const auto time_of = [&](std::int64_t ns) { return parts.empty() ? Value() : Value(format_precise_time(ns)); };
        result.figures.set("from", time_of(begin_ns)).set("to", time_of(end_ns)).set("gaps", std::move(gaps));
    }

    void state_changes(const std::vector<Slice>& parts) {
        std::set<std::string> names;
        std::optional<std::int64_t> first_ns;
        for (std::size_t i = 1; i < parts.size(); ++i) {
            if (parts[i].setting != parts[i - 1].setting) {
                const Result before = slices_.setting(parts[i - 1].setting);
                std::ranges::copy(changed_settings(before, slices_.setting(parts[i].setting)),
                                  std::inserter(names, names.end()));
                first_ns = first_ns.value_or(parts[i].begin_ns);
            }
        }
        if (first_ns) {
            span_.result.warnings.insert(
                span_.result.warnings.begin(),
                fmt::format("{} changed within this span, first at {}; the conditions shown are the latest",
                            join({names.begin(), names.end()}, ", "), format_time(*first_ns)));
        }
    }

    void read_columns(const std::vector<Slice>& parts) {
        const std::vector<std::int64_t> edges_ns = edges_at(
            {100, 110, 120, 140, 160, 180, 200, 220, 240, 280, 320, 360, 400, 440, 500, 560, 630, 710, 800, 900});
        const std::size_t level = parts.empty() ? 0 : slices_.finest_level(parts.front());
        const std::int64_t length_ns = span_.column_ns =
            column_length(std::max((span_.to_ns - span_.from_ns) / query_.columns, kSliceLevels.at(level).length_ns));
        for (std::int64_t start_ns = span_.from_ns - floor_mod(span_.from_ns, length_ns); start_ns < span_.to_ns;
             start_ns += length_ns) {
            Result sum =
                sum_of(slices_.within(std::max(start_ns, span_.from_ns), std::min(start_ns + length_ns, span_.to_ns)),
                       edges_ns);
            span_.columns.push_back({.label = sum.label,
                                     .source = sum.source,
                                     .simulated = sum.simulated,
                                     .started_unix_ns = start_ns,
                                     .duration_ns = sum.duration_ns,
                                     .series = std::move(sum.series)});
        }
    }

    /// A day is whole if nine tenths of it were measured.
    void read_days() {
        const std::vector<std::int64_t> edges_ns = day_edges();
        const std::int64_t from_ns = std::max(span_.from_ns, recorded_.begin_ns - floor_mod(recorded_.begin_ns, kHour));
        const std::int64_t days = (std::min(span_.to_ns, recorded_.end_ns) + kMinute - from_ns) / kDay;
        for (std::int64_t index = 0; index < std::min(days, kMostDays); ++index) {
            const std::int64_t start_ns = from_ns + index * days / std::min(days, kMostDays) * kDay;
            Result day = sum_of(slices_.within(start_ns, std::min(start_ns + kDay, span_.to_ns)), edges_ns);
            if (day.duration_ns >= kDay / 10 * 9) {
                day.spikes = {};
                span_.days.push_back(std::move(day));
            }
        }
    }

    /// An end of a span moves to the nearest edge of a slice, which is up to half a second away, and a little late.
    static constexpr std::int64_t kEdgeNs = 600 * kMillisecond;

    Database& database_;
    const HistoryQuery& query_;
    Recorded recorded_;
    Slices slices_;
    HistorySpan span_;
};

}  // namespace

HistorySpan read_span(const Path& file, const HistoryQuery& query, std::int64_t present_ns) {
    try {
        Database database(file, Database::Use::kRead);
        database.run("BEGIN");
        return SpanReader(database, query, present_ns).read();
    } catch (const DamagedHistory& damage) {
        throw environment_error("the history {} is damaged ({}); ask for another span, or move the file away",
                                quote(file.native()), damage.what());
    } catch (const Error& error) {
        throw in_context("the history " + quote(file.native()), error);
    }
}

std::string file_id(const Path& file) {
    const std::optional<FileIdentity> found = identify_file(file);
    return found ? fmt::format("{}:{}", found->first, found->second) : "";
}

}  // namespace bc635
