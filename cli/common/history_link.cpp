#include "cli/common/history_link.hpp"

#include <bc635/client.hpp>

#include <unistd.h>

#include "cli/common/live_flags.hpp"
#include "engine/history/reader.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::cli {
namespace {

/// One instant for the whole command, so that history:..-1h and history:-1h.. meet.
std::optional<std::int64_t> span_end(std::string_view text) {
    static const std::int64_t kStartedNs = now_ns(CLOCK_REALTIME);
    return text.empty() ? std::nullopt : std::optional(parse_moment(text, kStartedNs));
}

HistoryQuery completed(const Context& context, HistoryQuery query) {
    if (!query.measurement && !context.measurement.empty()) {
        query.measurement = context.measurement;
    }
    if (query.last_ns && (query.from_ns || query.to_ns)) {
        throw bad_input("give --last, or --from and --to, and not both");
    }
    return query;
}

std::optional<Client> daemon_if_any(const Context& context, std::string& absence) {
    try {
        return Client(context.folders.run);
    } catch (const Error& error) {
        absence = error.what();
        return std::nullopt;
    }
}

HistorySpan read_state_folder(const Context& context, const HistoryQuery& query, const std::string& absence) {
    std::vector<std::string> searched;
    for (const Path& folder : state_folders_to_try(context.folders.state)) {
        const Path file = folder / kHistoryFile;
        if (access(file.c_str(), R_OK) == 0) {
            return read_span(file, query, now_ns(CLOCK_REALTIME));
        }
        const std::string why = errno_text();
        searched.push_back(fmt::format("{} ({})", quote(file.native()), why));
    }
    throw environment_error("{}\nand there is no history to read in {}", absence, join(searched, " or "));
}

}  // namespace

std::vector<Setting> span_settings(HistoryQuery& query) {
    return {
        {"from", "TIME", "The history since then: RFC 3339, a local '2026-01-31 09:00', or -2h",
         [&query](std::string_view text) { query.from_ns = span_end(text); }},
        {"to", "TIME", "The history until then", [&query](std::string_view text) { query.to_ns = span_end(text); }}};
}

std::optional<HistoryQuery> history_argument(const std::string& argument) {
    constexpr std::string_view kPrefix = "history:";
    if (!argument.starts_with(kPrefix)) {
        return std::nullopt;
    }
    const std::size_t dots = argument.rfind("..");
    if (dots == std::string::npos) {
        throw bad_input("{} is not history:FROM..TO or history:NAME:FROM..TO, such as history:-2h..", quote(argument));
    }
    std::string from = argument.substr(kPrefix.size(), dots - kPrefix.size());
    HistoryQuery query;
    // The first colon of a time follows "2026-01-31T09".
    const std::size_t colon = from.find(':');
    if (colon != std::string::npos && !(colon == 13 && from[4] == '-' && from[7] == '-' && is_digit(from[0]))) {
        query.measurement = from.substr(0, colon);
        from.erase(0, colon + 1);
    }
    query.from_ns = span_end(from);
    query.to_ns = span_end(argument.substr(dots + 2));
    return query;
}

HistorySpan read_history(const Context& context, HistoryQuery query) {
    query = completed(context, query);
    std::string absence;
    auto client = daemon_if_any(context, absence);
    if (!client) {
        return read_state_folder(context, query, absence);
    }
    // Reading the file here is several times faster than JSON, and spares the daemon the work.
    const Value file = client->request(to_request(query).set("locate", true))["file"];
    if (const Value& path = file["path"]; path.is_string() && access(path.as_string().c_str(), R_OK) == 0 &&
                                          file["id"] == Value(file_id(path.as_string()))) {
        return read_span(path.as_string(), query, now_ns(CLOCK_REALTIME));
    }
    return span_from_value(client->request(to_request(query))["history"]);
}

Result live_or_past(const Context& context, const HistoryQuery& asked) {
    const HistoryQuery query = completed(context, asked);
    if (query.from_ns || query.to_ns) {
        return read_history(context, query).result;
    }
    std::string absence;
    if (auto client = daemon_if_any(context, absence)) {
        client->select(query.measurement.value_or(""));
        return live_or_recent(*client, query.last_ns);
    }
    return query.last_ns ? read_state_folder(context, query, absence).result : throw environment_error("{}", absence);
}

}  // namespace bc635::cli
