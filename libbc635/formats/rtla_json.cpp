#include <algorithm>
#include <numeric>

#include "libbc635/base/time.hpp"
#include "libbc635/formats/json_threads.hpp"
#include "libbc635/formats/numbers.hpp"
#include "libbc635/formats/rtla.hpp"

/// LAVA turns each column of rtla's table into a thread. For timerlat, it deals them out to `irq` and `thread` in turn.
namespace bc635 {
namespace {

std::optional<double> rtla_json_mean(const JsonThread& thread) {
    const Value& mean = (*thread.fields)["avg"];
    return mean.is_number() ? std::optional(mean.as_number()) : std::nullopt;
}

/// With user threads each CPU has three columns, so that a thread is dealt out before the next CPU's handler.
bool were_dealt_in_pairs(const std::vector<JsonThread>& handlers, const std::vector<JsonThread>& threads) {
    return std::ranges::equal(handlers, threads, std::less_equal{}, rtla_json_mean, rtla_json_mean);
}

std::int64_t common_width_ns(const std::vector<JsonThread>& threads, bool maxima_are_edges) {
    std::int64_t width_ns = 0;
    for (const JsonThread& thread : threads) {
        for (const Bucket& row : thread.rows.buckets()) {
            width_ns = std::gcd(width_ns, row.low_ns);
        }
        width_ns = std::gcd(width_ns, maxima_are_edges ? thread.series.max_ns.value_or(0) : 0);
    }
    return width_ns;
}

}  // namespace

bool is_rtla_json(const Value& file) {
    const Value& first = file["thread"].members().front().second;
    return first["cycles"].is_null() && first["freq"].is_null() &&
           (!first["over"].is_null() || !first["count"].is_null());
}

Result read_rtla_json(const Value& file, JsonThreads& threads) {
    const bool is_timerlat = file["irq"].is_object();
    Result result = read_json_header(file, is_timerlat ? "rtla timerlat" : "rtla osnoise");
    const std::int64_t unit_ns = file["resolution_in_ns"] == Value(1) ? 1 : kMicrosecond;
    std::vector<JsonThread> all = is_timerlat ? threads.read(file, "irq", unit_ns, unit_ns) : std::vector<JsonThread>{};
    std::vector<JsonThread> later = threads.read(file, "thread", unit_ns, unit_ns);
    const std::size_t handlers = all.size();
    const bool knows_stages = !is_timerlat || were_dealt_in_pairs(all, later);
    if (!knows_stages) {
        add_warning(result, "its irq and thread do not pair up, as when rtla had user threads, so no stage is known");
    }
    std::ranges::move(later, std::back_inserter(all));
    const RtlaScale scale{unit_ns, common_width_ns(all, !is_timerlat), rows_end_of(all)};
    for (std::size_t i = 0; i < all.size(); ++i) {
        JsonThread thread = std::move(all[i]);
        thread.series.stage = !knows_stages ? "unknown" : !is_timerlat ? "gap" : i < handlers ? "irq" : "thread";
        if (const auto mean = rtla_json_mean(thread)) {
            thread.series.mean_ns = scaled_ns(*mean, unit_ns);
        }
        const Value& fields = *thread.fields;
        add_rtla_column(result, std::move(thread.series), thread.rows, scale,
                        fields["over"].is_null() ? 0 : member_count(fields["over"], "over"),
                        member_count(fields["count"], "count"));
    }
    return result;
}

}  // namespace bc635
