#include "engine/history/query.hpp"

#include <algorithm>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/client/protocol.hpp"

namespace bc635 {
namespace {

Value time_value(std::optional<std::int64_t> unix_ns) {
    return unix_ns ? Value(format_precise_time(*unix_ns)) : Value();
}

std::optional<std::int64_t> time_in(const Value& value) {
    return value.is_null() ? std::nullopt : std::optional(parse_time(value.as_string()));
}

std::string name_in(const Value& value) {
    return value.is_null() ? "" : value.as_string();
}

/// "2026-01-31", with "09:00" or "09:00:30" after it if wanted.
std::int64_t parse_local_time(std::string_view text) {
    constexpr std::string_view kMidnight = "0000-00-00T00:00:00";
    std::tm parts = utc_calendar(parse_time(fmt::format("{}{}Z", text, kMidnight.substr(text.size()))));
    parts.tm_isdst = -1;
    return mktime(&parts) * kSecond;
}

}  // namespace

std::int64_t parse_moment(std::string_view text, std::int64_t present_ns) {
    try {
        const bool is_local = text.size() == 10 || text.size() == 16 || text.size() == 19;
        const std::int64_t unix_ns = text.starts_with('-') ? present_ns + parse_duration(text)
                                     : is_local            ? parse_local_time(text)
                                                           : parse_time(text);
        return std::max<std::int64_t>(unix_ns, 0);
    } catch (const Error&) {
        throw bad_input(
            "{} is not a time such as 2026-01-31T09:00:00Z, the local '2026-01-31 09:00', or -2h for two "
            "hours ago",
            quote(text));
    }
}

Value to_request(const HistoryQuery& query) {
    Value request = Value::Object{{"cmd", "history"}};
    const Value last = query.last_ns ? Value(fmt::format("{}ns", *query.last_ns)) : Value();
    for (const auto& [key, value] : Value::Object{{"measurement", query.measurement},
                                                  {"from", time_value(query.from_ns)},
                                                  {"to", time_value(query.to_ns)},
                                                  {"last", last},
                                                  {"columns", query.columns},
                                                  {"days", query.days}}) {
        if (!value.is_null()) {
            request.set(key, value);
        }
    }
    return request;
}

HistoryQuery query_from_request(const Value& request, std::int64_t present_ns) {
    HistoryQuery query;
    const auto read = [&](const char* key, auto& member, const auto& convert) {
        if (!request[key].is_null()) {
            member = with_context(fmt::format(R"("{}")", key), [&] { return std::invoke(convert, request[key]); });
        }
    };
    const auto moment = [&](const Value& value) { return parse_moment(value.as_string(), present_ns); };
    read("measurement", query.measurement, &Value::as_string);
    read("from", query.from_ns, moment);
    read("to", query.to_ns, moment);
    read("last", query.last_ns,
         [](const Value& value) { return parse_duration(value.as_string(), kShortestWindowNs, kLongestWindowNs); });
    read("columns", query.columns,
         [](const Value& value) { return static_cast<int>(parse_integer(to_json(value), 0, kMostColumns)); });
    read("days", query.days, &Value::as_bool);
    if (query.last_ns && (query.from_ns || query.to_ns)) {
        throw bad_input(R"(give "last", or "from" and "to", and not both)");
    }
    return query;
}

Value to_value(const Incident& incident) {
    return Value::Object{{"measurement", unless_empty(incident.measurement)},
                         {"kind", incident.kind},
                         {"start", time_value(incident.start_ns)},
                         {"end", time_value(incident.end_ns)},
                         {"max_ns", incident.max_ns},
                         {"details", incident.details}};
}

Value to_value(const Gap& gap) {
    Value value = Value::Object{{"measurement", unless_empty(gap.measurement)},
                                {"start", time_value(gap.start_ns)},
                                {"end", time_value(gap.end_ns)},
                                {"reason", gap.reason}};
    return gap.capture.empty() ? value : value.set("capture", gap.capture);
}

Value to_value(const TimeReading& reading) {
    return Value(Value::Object{{"time", time_value(reading.unix_ns)}}).update(reading.figures);
}

Value to_value(const HistorySpan& span) {
    Value value = Value::Object{{"measurement", unless_empty(span.measurement)},
                                {"from", time_value(span.from_ns)},
                                {"to", time_value(span.to_ns)},
                                {"column_ns", span.column_ns}};
    value.set("result", to_value(span.result))
        .set("incidents", array_of(span.incidents))
        .set("gaps", array_of(span.gaps))
        .set("readings", array_of(span.readings))
        .set("columns", array_of(span.columns))
        .set("days", array_of(span.days));
    return value;
}

HistorySpan span_from_value(const Value& value) {
    HistorySpan span{name_in(value["measurement"]), parse_time(value["from"].as_string()),
                     parse_time(value["to"].as_string()), result_from_value(value["result"])};
    for (const Value& one : value["incidents"].items()) {
        const Value& max_ns = one["max_ns"];
        span.incidents.push_back({name_in(one["measurement"]), one["kind"].as_string(),
                                  parse_time(one["start"].as_string()), time_in(one["end"]),
                                  max_ns.is_null() ? std::nullopt : std::optional(max_ns.as_integer()),
                                  one["details"]});
    }
    for (const Value& one : value["gaps"].items()) {
        span.gaps.push_back({name_in(one["measurement"]), parse_time(one["start"].as_string()), time_in(one["end"]),
                             one["reason"].as_string(), name_in(one["capture"])});
    }
    for (const Value& one : value["readings"].items()) {
        Value::Object figures = one.members();
        std::erase_if(figures, [](const auto& member) { return member.first == "time"; });
        span.readings.push_back({parse_time(one["time"].as_string()), std::move(figures)});
    }
    span.column_ns = value["column_ns"].as_integer();
    span.columns = mapped(value["columns"].items(), result_from_value);
    span.days = mapped(value["days"].items(), result_from_value);
    return span;
}

}  // namespace bc635
