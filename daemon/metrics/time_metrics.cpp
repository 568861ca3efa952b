#include "daemon/metrics/metrics_page.hpp"

#include "daemon/chrony/chrony_sample.hpp"

namespace bc635::daemon {

void write_time_quality(MetricsPage& page, const Value& status) {
    const Value& clock = status["clock"];
    const std::string_view measurement = text_or_nothing(status["clock_measurement"]);
    const std::string labels = with_simulated(measurement.empty() ? "" : label("measurement", measurement),
                                              clock["source"] == Value("simulated"));
    if (clock["host_offset_ns"].is_integer()) {
        page.gauge("clock_host_offset_seconds", "How far the card is ahead of the host's clock.");
        page.sample(labels, in_seconds(clock["host_offset_ns"].as_integer()));
        page.gauge("clock_scale_mismatch", "1 while that offset matches TAI, GPS time or a time zone.");
        page.flag(labels, !clock["offset_matches"].is_null());
    }
    const Value& chrony = status["chrony"];
    if (!chrony.is_object()) {
        return;
    }
    page.counter("chrony_samples_total", "Samples for chrony: sent, failed, or withheld for the reason given.");
    for (const char* outcome : {"sent", "failed"}) {
        page.sample(label(labels, "outcome", outcome), integer_or_zero(chrony[outcome]));
    }
    for (const char* reason : kWithholdingKeys) {
        page.sample(label(labels, "outcome", reason), integer_or_zero(chrony["withheld"][reason]));
    }
    if (chrony["last_offset_ns"].is_integer()) {
        page.gauge("chrony_sent_offset_seconds", "The offset in the last sample that chrony was sent.");
        page.sample(labels, in_seconds(chrony["last_offset_ns"].as_integer()));
    }
}

}  // namespace bc635::daemon
