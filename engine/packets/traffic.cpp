#include "engine/packets/traffic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

constexpr std::size_t kMostNumberedStreams = 4096;
constexpr std::size_t kMostPlainFlows = 64;

void warn_of_losses(Result& result, const SequenceCounts& counts) {
    if (counts.lost > 0) {
        result.warnings.push_back(fmt::format(
            "{} of {} packets were lost{}", format_count(counts.lost), format_count(counts.sent),
            counts.lost_at_end == 0 ? ""
                                    : fmt::format("; or, if the sender was killed, the last {} were never sent",
                                                  format_count(counts.lost_at_end))));
    }
    if (counts.before_start + counts.after_end > 0) {
        result.warnings.push_back(
            fmt::format("of {} packets, {} were due before this began and {} as or after it ended",
                        format_count(counts.sent), format_count(counts.before_start), format_count(counts.after_end)));
    }
}

void warn_of_unevenness(Result& result, const Evenness& even) {
    if (even.out_of_order > 0) {
        result.warnings.push_back(fmt::format("{} packets are stamped before the one ahead of them, and end no gap",
                                              format_count(even.out_of_order)));
    }
    const std::uint64_t packets = even.lateness.count() + even.unplaced;
    const auto warn_of = [&](std::uint64_t count, std::string_view what) {
        if (count > 0) {
            result.warnings.push_back(
                fmt::format("{} {}{}", format_count(count), what,
                            count <= packets / 10 || !even.gaps.mean_ns
                                ? ""
                                : fmt::format("; the mean gap is {}, so is --period right?",
                                              format_duration(std::llround(*even.gaps.mean_ns)))));
        }
    };
    warn_of(even.empty_cycles, "of the cycles had no packet");
    warn_of(even.unplaced, "of the packets fit no cycle");
    if (const double drift = even.drift().value_or(0); drift != 0) {
        result.warnings.push_back(fmt::format(
            "by this clock the stream's period is {} ppm {} than --period, which makes up most of the series lateness",
            format_decimal(std::abs(drift) * 1e6, 2), drift > 0 ? "longer" : "shorter"));
    }
}

void follow_packet(Cadence& cadence, const SeenPacket& packet, std::optional<std::int64_t> number) {
    if (packet.is_stamped) {
        cadence.add({packet.ns, packet.unix_ns, number, packet.era});
    } else {
        cadence.interrupt();
    }
}

}  // namespace

Traffic::Role Traffic::add(const SeenPacket& packet) {
    if (packet.numbered) {
        return add_numbered(packet);
    }
    ++plain_;
    if (!streams_.empty()) {
        return Role::kLeftOut;
    }
    add_plain(packet);
    return Role::kSubject;
}

Traffic::Role Traffic::add_numbered(const SeenPacket& packet) {
    const NumberedPacket& numbered = *packet.numbered;
    const bool is_first = streams_.empty();
    auto found = streams_.find(numbered.stream);
    if (found == streams_.end()) {
        if (numbered.is_farewell() || streams_.size() == kMostNumberedStreams) {
            beyond_limit_ += numbered.is_farewell() ? 0 : 1;
            return Role::kLeftOut;
        }
        flows_.clear();
        for (auto& [id, earlier] : streams_) {
            if (earlier.sequence.has_ended()) {
                earlier.cadence.close_grid();
            }
        }
        found = streams_.emplace(numbered.stream, Stream{Sequence(numbered, packet.ns, since_ns_), Cadence(period_ns_)})
                    .first;
    }
    Stream& stream = found->second;
    const Sequence::Seen seen = stream.sequence.add(numbered, packet.ns);
    if (seen == Sequence::Seen::kNew) {
        follow_packet(stream.cadence, packet, numbered.number);
        most_sender_late_ns_ = std::max(most_sender_late_ns_, numbered.late_ns);
        return is_first ? Role::kNewSubject : Role::kSubject;
    }
    if (seen == Sequence::Seen::kRepeated && packet.is_stamped) {
        stream.cadence.add_copy({packet.ns, packet.unix_ns, std::nullopt, packet.era});
    }
    plain_ += seen == Sequence::Seen::kStray ? 1 : 0;
    return Role::kLeftOut;
}

/// Only one sender's packets have a period.
void Traffic::add_plain(const SeenPacket& packet) {
    const std::uint64_t key = period_ns_ ? packet.flow : 0;
    if (flows_.size() == kMostPlainFlows && !flows_.contains(key)) {
        flows_.erase(std::ranges::min_element(flows_, {}, [](const auto& one) { return one.second.packets; }));
    }
    Flow& flow = flows_.try_emplace(key, Flow{Cadence(period_ns_)}).first->second;
    ++flow.packets;
    follow_packet(flow.cadence, packet, std::nullopt);
}

std::optional<SequenceCounts> Traffic::counts(std::int64_t now_ns) const {
    SequenceCounts all;
    for (const auto& [id, stream] : streams_) {
        all.add(stream.sequence.counts(now_ns));
    }
    return streams_.empty() ? std::nullopt : std::optional(all);
}

bool Traffic::is_in_doubt(std::int64_t end_ns, std::int64_t now_ns) const {
    return std::ranges::any_of(streams_,
                               [&](const auto& one) { return one.second.sequence.is_in_doubt(end_ns, now_ns); });
}

Evenness Traffic::evenness(Result& result) const {
    Evenness all;
    for (const auto& [id, stream] : streams_) {
        all.merge(stream.cadence.evenness());
        if (const std::int64_t own_ns = stream.sequence.period_ns(); period_ns_.value_or(own_ns) != own_ns) {
            result.merge({.warnings = {fmt::format("--period is {}, but the sender's is {}",
                                                   format_duration(*period_ns_), format_duration(own_ns))}});
        }
    }
    if (flows_.empty()) {
        return all;
    }
    const Flow& busiest =
        std::ranges::max_element(flows_, {}, [](const auto& one) { return one.second.packets; })->second;
    if (busiest.packets < plain_) {
        result.warnings.push_back(fmt::format(
            "the gaps and the jitter are those of the busiest sender's address and port, with {} of {} packets",
            format_count(busiest.packets), format_count(plain_)));
    }
    return busiest.cadence.evenness();
}

Series Traffic::describe(Result& result, std::int64_t now_ns) const {
    const std::optional<SequenceCounts> all = counts(now_ns);
    if (all) {
        result.figures.update(Value::Object{{"sent", all->sent},
                                            {"received", all->received},
                                            {"lost", all->lost},
                                            {"before_start", all->before_start},
                                            {"after_end", all->after_end},
                                            {"duplicates", all->duplicates},
                                            {"reordered", all->reordered},
                                            {"foreign", plain_ + beyond_limit_},
                                            {"senders", streams_.size()},
                                            {"sender_max_late_ns", most_sender_late_ns_}});
        warn_of_losses(result, *all);
        if (plain_ > 0) {
            result.warnings.push_back(
                fmt::format("{} packets are not the sender's numbered ones, and are left out", format_count(plain_)));
        }
    } else {
        result.figures.set("received", plain_).set("lost", nullptr);
    }
    if (beyond_limit_ > 0) {
        result.warnings.push_back(
            fmt::format("{} packets count as foreign, since they are from beyond the limit of {} senders",
                        format_count(beyond_limit_), kMostNumberedStreams));
    }
    Evenness even = evenness(result);
    const std::uint64_t absent = all ? all->lost : even.empty_cycles;
    even.jitter.missed += absent;
    even.lateness.missed += absent;
    result.figures.update(Value::Object{{"min_gap_ns", even.gaps.min_ns},
                                        {"mean_gap_ns", even.gaps.mean_ns},
                                        {"max_gap_ns", even.gaps.max_ns},
                                        {"out_of_order", even.out_of_order}});
    if (period_ns_) {
        result.conditions.set("period_ns", *period_ns_);
        result.figures.set("drift_ppm", even.drift() ? Value(*even.drift() * 1e6) : Value());
        if (streams_.empty()) {
            result.figures.set("empty_cycles", even.empty_cycles);
        }
        result.series.insert(result.series.end(), {even.jitter, even.lateness});
    }
    warn_of_unevenness(result, even);
    return even.gaps;
}

}  // namespace bc635
