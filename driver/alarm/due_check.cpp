#include "driver/alarm/due_check.hpp"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "driver/alarm/faults.hpp"
#include "driver/alarm/spacing.hpp"
#include "driver/card/time_reader.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

constexpr std::int64_t kLargestDueError = kMillisecond;
/// The check polls without a pause this close to an edge, and sleeps elsewhere.
constexpr std::int64_t kCloseWatch = 2 * kMillisecond;
constexpr std::int64_t kLongestNap = 20 * kMillisecond;
/// How long after its time an alarm is given up.
constexpr std::int64_t kCheckPatience = 50 * kMillisecond;
/// Further alarms narrow the result: a few if they are quick, and more for as long as it stays loose.
constexpr int kQuickAlarms = 8;
constexpr std::int64_t kQuickBudget = 20 * kMillisecond;
constexpr std::int64_t kLooseWidth = 50 * kMicrosecond;
constexpr std::int64_t kLooseBudget = 1500 * kMillisecond;
/// When this many in a row have not narrowed it by a quarter, the machine is slow rather than unlucky.
constexpr int kFutileAlarms = 8;
/// Enough for a rate that is 100 ppm out to show.
constexpr std::int64_t kCreepTime = 100 * kMillisecond;
/// Pulses that are further than this from a whole period apart are off their rate.
constexpr std::int64_t kSpacingTolerance = 2 * kMicrosecond;

/// The alarm came between these two times, counted from a time for which it was programmed.
struct Window {
    std::int64_t from_ns = 0;
    std::int64_t to_ns = 0;

    std::int64_t width_ns() const noexcept { return to_ns - from_ns; }
    /// How far the window lies from zero; 0 if it holds zero.
    std::int64_t gap_ns() const noexcept { return std::max({from_ns, -to_ns, std::int64_t{0}}); }
    Window from(std::int64_t origin_ns) const noexcept { return {from_ns - origin_ns, to_ns - origin_ns}; }
};

class DueCheck {
public:
    DueCheck(Card& card, const AlarmPlan& plan, std::optional<Heartbeat> heartbeat)
        : card_(card),
          clock_(card.transport().clock()),
          reader_(card),
          kind_(plan.kind),
          source_(interrupt_source(plan.kind)),
          cycle_ns_(plan.kind == AlarmKind::kStrobe ? kSecond : plan.period_ns) {
        if (heartbeat) {
            edges_ns_.push_back(-heartbeat->n1 * kMicrosecond);
        }
        card_.enable_interrupt(source_);
    }
    DueCheck(const DueCheck&) = delete;
    DueCheck& operator=(const DueCheck&) = delete;

    ~DueCheck() {
        if (kind_ == AlarmKind::kStrobe) {
            card_.disarm_strobe();
        }
        card_.disable_interrupt(source_);
    }

    std::optional<DueTime> run() {
        std::optional<Window> window = narrowest_window();
        if (!window || off_rate_ || offset_of(*window) > 0 || creeps_from(*window)) {
            // Another program may have set the heartbeat within this second, or the card's time may have jumped.
            await_next_second(card_);
            window = narrowest_window();
        }
        if (kind_ == AlarmKind::kHeartbeat && (off_rate_ || (window && offset_of(*window) > 0)) &&
            !verify_rate(window)) {
            return std::nullopt;
        }
        return window ? std::optional(judge(*window)) : std::nullopt;
    }

    SpacingMeter measure_spacing(std::int64_t patience_ns, std::int64_t spin_ns = kLongestNap) {
        const std::int64_t began_ns = clock_.raw_ns();
        std::int64_t pulse_raw_ns = began_ns;
        SpacingMeter meter;
        card_.transport().discard(source_);
        while (!meter.has_enough() && clock_.raw_ns() - began_ns < patience_ns) {
            if (card_.transport().pending(source_)) {
                card_.transport().discard(source_);
                meter.add(reader_.require().unix_ns);
                pulse_raw_ns = clock_.raw_ns();
            } else if (clock_.raw_ns() - pulse_raw_ns > spin_ns) {
                clock_.sleep(kLooseWidth);
            }
        }
        return meter;
    }

private:
    /// Whether a heartbeat that was on time in this window has left it a little later. A loose window could not show
    /// it.
    bool creeps_from(Window window) {
        if (kind_ != AlarmKind::kHeartbeat || cycle_ns_ >= kCreepTime || window.width_ns() > kLooseWidth) {
            return false;
        }
        clock_.sleep(kCreepTime);
        const std::optional<Window> later = watch_cycle();
        return !later || offset_of(*later) > 0;
    }

    /// For a heartbeat that is off its times. Throws unless that is a fixed offset. False if it does not pulse.
    bool verify_rate(const std::optional<Window>& window) {
        std::int64_t moved_ns = 0;
        if (window && !off_rate_) {
            // A rate that is a little wrong looks like an offset, but one that moves.
            clock_.sleep(kSecond);
            const Window later = narrowest_window().value_or(*window);
            const std::int64_t half_ns = window->width_ns() / 2;
            moved_ns = around(later, window->from_ns + half_ns).gap_ns() - half_ns;
            // Pulses far from their times are not watched closely, so only their spacing can show it.
            if (!off_rate_ && moved_ns <= kSpacingTolerance && offset_of(*window) <= kLargestDueError) {
                return true;
            }
        }
        const std::int64_t patience_ns = 2500 * kMillisecond + 5 * cycle_ns_;
        const SpacingMeter meter = measure_spacing(patience_ns);
        if (meter.count() < 2) {
            return false;
        }
        if (const std::optional<std::int64_t> seen_ns = meter.spacing_other_than(cycle_ns_)) {
            throw environment_error("{}", describe_wrong_rate(cycle_ns_, *seen_ns));
        }
        if (!off_rate_ && moved_ns <= kSpacingTolerance) {
            return true;
        }
        // A busy host takes the CPU from a thread that spins, but wakes one that naps, which sees only coarse gaps.
        const std::optional<std::int64_t> coarse_ns = measure_spacing(patience_ns, 0).spacing_other_than(cycle_ns_);
        if (coarse_ns && std::min(*coarse_ns, std::abs(*coarse_ns - cycle_ns_)) > kMillisecond) {
            throw environment_error("{}", describe_wrong_rate(cycle_ns_, *coarse_ns));
        }
        const std::string proof =
            moved_ns > kSpacingTolerance
                ? fmt::format("its pulses moved by at least {} between two checks", format_duration(moved_ns))
                : "its pulses were not a period apart";
        throw environment_error("{}", describe_untimely_pulses(cycle_ns_, proof));
    }

    /// How far the alarm is from the nearest edge, at least.
    std::int64_t offset_of(Window window) const noexcept { return around(window, nearest_edge(window)).gap_ns(); }

    /// The window counted from the nearest time that is `origin_ns` into a cycle.
    Window around(Window window, std::int64_t origin_ns) const noexcept {
        const std::int64_t middle_ns = window.from_ns + window.width_ns() / 2 - origin_ns;
        return window.from(origin_ns + floor_div(middle_ns + cycle_ns_ / 2, cycle_ns_) * cycle_ns_);
    }

    std::int64_t nearest_edge(Window window) const noexcept {
        return std::ranges::min(edges_ns_, {}, [&](std::int64_t edge_ns) { return around(window, edge_ns).gap_ns(); });
    }

    /// What two windows prove together.
    Window combine(Window known, Window seen) const noexcept {
        const std::int64_t middle_ns = known.from_ns + known.width_ns() / 2;
        seen = around(seen, middle_ns).from(-middle_ns);
        const Window common{std::max(known.from_ns, seen.from_ns), std::min(known.to_ns, seen.to_ns)};
        if (common.width_ns() > 0 && known.width_ns() + seen.width_ns() < cycle_ns_) {
            return common;
        }
        return seen.width_ns() < known.width_ns() ? seen : known;
    }

    /// Whether an alarm in `seen` cannot be a whole number of periods after those so far, of which `last` is the last.
    bool contradicts(Window known, Window last, Window seen) const noexcept {
        const std::int64_t half_ns = known.width_ns() / 2;
        return seen.to_ns - last.from_ns < cycle_ns_ - kSpacingTolerance ||
               around(seen, known.from_ns + half_ns).gap_ns() > half_ns + kSpacingTolerance;
    }

    std::optional<Window> narrowest_window() {
        const std::int64_t began_ns = clock_.raw_ns();
        std::optional<Window> known;
        std::int64_t width_to_beat_ns = kSecond;
        int futile = 0;
        Window last;
        // Only a heartbeat has a rate of its own. Two alarms less than two periods apart show that none is left out.
        bool spaced = kind_ != AlarmKind::kHeartbeat;
        off_rate_ = false;
        for (int alarms = 1;; ++alarms) {
            const std::optional<Window> seen = kind_ == AlarmKind::kStrobe ? watch_strobe() : watch_cycle();
            if (seen && known && kind_ == AlarmKind::kHeartbeat) {
                off_rate_ = off_rate_ || contradicts(*known, last, *seen);
                spaced = spaced || seen->to_ns - last.from_ns < 2 * cycle_ns_;
            }
            if (!seen || off_rate_) {
                return known;
            }
            last = *seen;
            known = known ? combine(*known, *seen) : *seen;
            if (known->width_ns() < width_to_beat_ns) {
                width_to_beat_ns = known->width_ns() * 3 / 4;
                futile = 0;
            }
            const bool settled =
                ++futile > kFutileAlarms && known->width_ns() <= std::min(kLargestDueError, cycle_ns_ / 2);
            const std::int64_t spent_ns = clock_.raw_ns() - began_ns;
            const bool quick = alarms < kQuickAlarms && spent_ns < kQuickBudget;
            const bool loose = known->width_ns() > std::min(kLooseWidth, cycle_ns_ / 2) && spent_ns < kLooseBudget;
            if ((settled || (!quick && !loose)) && (spaced || (alarms > 1 && spent_ns >= kLooseBudget))) {
                return known;
            }
        }
    }

    std::optional<Window> watch_strobe() {
        for (std::int64_t lead_ns = kCloseWatch; lead_ns < kSecond; lead_ns *= 2) {
            const std::int64_t target_ns = floor_div(reader_.require().unix_ns + lead_ns, kMicrosecond) * kMicrosecond;
            card_.arm_strobe(target_ns);
            card_.transport().discard(source_);
            if (reader_.require().unix_ns < target_ns - kLargestDueError) {
                return follow(target_ns - lead_ns, target_ns, lead_ns);
            }
        }
        return std::nullopt;
    }

    std::optional<Window> watch_cycle() {
        const std::int64_t quiet_ns = reader_.require().unix_ns;
        card_.transport().discard(source_);
        return follow(quiet_ns, 0, cycle_ns_);
    }

    /// Polls for an alarm that had not come at `quiet_ns`.
    std::optional<Window> follow(std::int64_t quiet_ns, std::int64_t origin_ns, std::int64_t within_ns) {
        const std::int64_t deadline_ns = clock_.raw_ns() + within_ns + kCheckPatience;
        std::optional<std::int64_t> first_quiet_ns;
        while (true) {
            const Reading now = reader_.require();
            if (card_.transport().pending(source_)) {
                const Window window{quiet_ns, reader_.require().unix_ns + kCardTick};
                if (card_.status_sticks(source_, cycle_ns_)) {
                    throw environment_error("{}", describe_stuck_status(kind_));
                }
                return window.from(origin_ns);
            }
            first_quiet_ns = first_quiet_ns.value_or(now.unix_ns);
            if (kind_ == AlarmKind::kHeartbeat && now.unix_ns - *first_quiet_ns > cycle_ns_ + kSpacingTolerance) {
                off_rate_ = true;
                return std::nullopt;
            }
            if (now.raw_before_ns > deadline_ns) {
                return std::nullopt;
            }
            quiet_ns = now.unix_ns;
            nap(now.unix_ns - origin_ns);
        }
    }

    void nap(std::int64_t time_ns) noexcept {
        std::int64_t nap_ns = kLongestNap;
        for (const std::int64_t edge_ns : edges_ns_) {
            const std::int64_t since_ns = floor_mod(time_ns - edge_ns, cycle_ns_);
            nap_ns = since_ns < kCloseWatch ? 0 : std::min(nap_ns, cycle_ns_ - since_ns - kCloseWatch);
        }
        if (nap_ns > 0) {
            clock_.sleep(nap_ns);
        }
    }

    DueTime judge(Window seen) const {
        DueTime due{.edge_ns = nearest_edge(seen), .bus_read_ns = card_.time_bus_read()};
        const Window window = around(seen, due.edge_ns);
        if (window.gap_ns() > kLargestDueError) {
            throw environment_error(
                "by the card's own clock its {} alarm comes at least {} {}, so it cannot time latency; try another "
                "--alarm",
                alarm_name(kind_), format_duration(window.gap_ns()), window.from_ns > 0 ? "late" : "early");
        }
        // The start of the window, so that no alarm comes before it is due.
        due.error_ns = window.gap_ns() > 0 ? window.from_ns : 0;
        due.uncertainty_ns = std::max({window.to_ns - due.error_ns, due.error_ns - window.from_ns, due.bus_read_ns});
        const auto fits = [&](std::int64_t edge_ns) { return around(seen, edge_ns).gap_ns() == 0; };
        if (kind_ == AlarmKind::kHeartbeat && !std::ranges::all_of(edges_ns_, fits)) {
            due.edge = due.edge_ns == 0 ? HeartbeatEdge::kRising : HeartbeatEdge::kFalling;
        }
        return due;
    }

    Card& card_;
    HostClock& clock_;
    TimeReader reader_;
    AlarmKind kind_;
    std::uint32_t source_;
    std::int64_t cycle_ns_;
    bool off_rate_ = false;                  ///< The last watch has proved it of the heartbeat.
    std::vector<std::int64_t> edges_ns_{0};  ///< Where in a cycle the alarm may be: the rising edge, then the falling.
};

}  // namespace

std::optional<DueTime> check_due_time(Card& card, const AlarmPlan& plan, std::optional<Heartbeat> heartbeat) {
    return DueCheck(card, plan, heartbeat).run();
}

std::optional<std::int64_t> measure_heartbeat(Card& card, std::int64_t patience_ns) {
    const SpacingMeter meter = DueCheck(card, {AlarmKind::kHeartbeat}, std::nullopt).measure_spacing(patience_ns);
    return meter.count() >= 2 ? std::optional(meter.spacing_ns()) : std::nullopt;
}

void await_next_second(Card& card) {
    HostClock& clock = card.transport().clock();
    const Reading now = TimeReader(card).require();
    // The margin covers the two clocks' drift.
    const std::int64_t until_ns = now.raw_after_ns + kSecond - floor_mod(now.unix_ns, kSecond) + 3 * kMillisecond;
    while (clock.raw_ns() < until_ns) {
        clock.sleep(until_ns - clock.raw_ns());
    }
}

}  // namespace bc635
