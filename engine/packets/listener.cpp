#include <chrono>
#include <cmath>
#include <memory>
#include <thread>

#include "engine/capture/hardware_stamps.hpp"
#include "engine/measure/tally.hpp"
#include "engine/packets/packet_spikes.hpp"
#include "engine/packets/receiver.hpp"
#include "engine/packets/traffic.hpp"
#include "engine/packets/udp_end.hpp"
#include "engine/system/clock_steps.hpp"
#include "engine/system/machine_counters.hpp"

namespace bc635 {
namespace {

constexpr std::int64_t kListenerRoundNs = 20 * kMillisecond;
/// A hardware stamp that is less sure than this has met a step or a hard slew of its clock.
constexpr double kLargestStampDoubtNs = 200 * kMicrosecond;

std::string interface_to_listen_on(const PacketOptions& own) {
    if (own.count) {
        throw bad_input("--count is the sender's; give --send too, or end the listener with --duration");
    }
    return own.stamps == Stamps::kHardware && own.interface.empty() ? only_stamping_interface() : own.interface;
}

/// What is known of the subject's packets.
struct WaySamples {
    Tally to_kernel;
    Tally to_user;
    Series irq{.stage = "irq"};  ///< What has been drained of those two.
    Series user{.stage = "user"};
    std::uint64_t unstamped = 0;
    double stamp_error_ns = 0;
    std::vector<PacketWay> late;
    SpikeLog spikes;
};

class PacketListener {
public:
    PacketListener(const ProbeOptions& options, const PacketOptions& own)
        : options_(options),
          own_(own),
          cpu_(cpu_for_packets(options)),
          interface_(interface_to_listen_on(own)),
          receiver_(interface_),
          thread_("bc635/listen", cpu_, options.measure.priority,
                  [this](const std::atomic<bool>& stopping) { receiver_.serve(stopping); }) {}

    Result run(ProbeWatch& watch) {
        avoid_cpus({cpu_});
        const RealtimeGrants grants = begin();
        watch.begin(
            fmt::format("listening on UDP port {}{} on CPU {}, with {} stamps, {}", own_.port,
                        interface_.empty() ? "" : " of " + interface_, cpu_, stamps_name(own_.stamps),
                        options_.duration_ns > 0 ? "for " + format_duration(options_.duration_ns) : "until Ctrl-C"),
            result_.warnings);
        const auto left_ns = [this] {
            return options_.duration_ns > 0 ? started_ns_ + options_.duration_ns - now_ns(CLOCK_MONOTONIC) : kUnbounded;
        };
        while (left_ns() > 0 && !watch.wait(std::min(left_ns(), kListenerRoundNs))) {
            catch_up();
            watch.progress(
                fmt::format("{}s: {} packets", (accounted_ns_ - started_ns_) / kSecond, format_count(read_)));
            watch.offer([this] { return result_so_far(); });
        }
        catch_up();
        for (const std::int64_t end_ns = accounted_ns_; traffic_->is_in_doubt(end_ns, accounted_ns_); catch_up()) {
            std::this_thread::sleep_for(std::chrono::nanoseconds(kListenerRoundNs));
        }
        const std::int64_t stopped_ns = now_ns(CLOCK_MONOTONIC);
        thread_.stop();
        catch_up();
        accounted_ns_ = stopped_ns;
        return result_so_far();
    }

private:
    /// The port is opened last, since a packet that waited for the rest would pass for latency.
    RealtimeGrants begin() {
        if (own_.stamps == Stamps::kHardware) {
            hardware_.emplace(interface_);
        }
        if (options_.measure.spike_ns) {
            spikes_.emplace(cpu_, thread_.id());
        }
        RealtimeGrants grants =
            grant_realtime({&thread_}, options_.measure.priority, options_.measure.idle_limit_ns, {receiver_.memory()});
        if (spikes_ && spikes_->denial()) {
            grants.denials.push_back(*spikes_->denial());
        }
        if (const std::string shortfall = hardware_ ? hardware_->shortfall() : ""; !shortfall.empty()) {
            grants.denials.push_back(shortfall);
        }
        result_ = begin_probe_result("packets", options_, {cpu_}, grants);
        result_.source = "udp";
        result_.conditions.set("port", own_.port).set("interface", unless_empty(interface_));
        result_.conditions.set("stamps", stamps_name(own_.stamps));
        if (spikes_) {
            result_.conditions.set("spike_threshold_ns", options_.measure.spike_ns).set("tracing", !spikes_->denial());
        }
        thread_.start();
        // The kernel takes some milliseconds to turn its stamps on.
        std::this_thread::sleep_for(std::chrono::nanoseconds(kListenerRoundNs));
        if (hardware_) {
            hardware_->read_clock();
        }
        receiver_.listen(own_.port);
        result_.started_unix_ns = now_ns(CLOCK_REALTIME);
        accounted_ns_ = started_ns_ = now_ns(CLOCK_MONOTONIC);
        // A packet that was due a moment ago may have found the port closed, if its way was quicker than the next
        // one's.
        traffic_.emplace(own_.period_ns, started_ns_ + kMillisecond);
        return grants;
    }

    void catch_up() {
        accounted_ns_ = now_ns(CLOCK_MONOTONIC);
        const std::vector<Datagram> datagrams = receiver_.take();
        if (hardware_) {
            hardware_->read_clock();
        }
        for (const Datagram& datagram : datagrams) {
            account_for(datagram, &datagram == &datagrams.back());
        }
        read_ += datagrams.size();
        if (!samples_->late.empty()) {
            samples_->spikes.merge(spikes_->explain(std::exchange(samples_->late, {})));
        }
        if (std::vector<Event> steps = clock_steps_.update(); !steps.empty()) {
            result_.merge({.events = std::move(steps)});
        }
    }

    std::optional<HostInstant> start_of(const Datagram& datagram) const {
        if (!datagram.kernel_ns || (hardware_ && !datagram.device_ns)) {
            return std::nullopt;
        }
        if (!hardware_) {
            return HostInstant{*datagram.kernel_ns};
        }
        const auto wire =
            hardware_->clock().find(*datagram.device_ns, *datagram.kernel_ns - HardwareStamps::kLongestWayNs);
        return wire && wire->error_ns <= kLargestStampDoubtNs ? wire : std::nullopt;
    }

    void account_for(const Datagram& datagram, bool stands_for_usual) {
        const std::optional<HostInstant> start = start_of(datagram);
        const std::int64_t start_ns = start ? start->ns : datagram.kernel_ns.value_or(datagram.read_ns);
        const std::int64_t latency_ns = datagram.read_ns - start_ns;
        const Traffic::Role role = traffic_->add(
            {start_ns, datagram.read_unix_ns - latency_ns, start.has_value(), datagram.flow, datagram.numbered});
        if (role == Traffic::Role::kNewSubject) {
            samples_ = std::make_unique<WaySamples>();
        } else if (role == Traffic::Role::kLeftOut) {
            return;
        }
        if (!start) {
            ++samples_->unstamped;
            return;
        }
        samples_->to_user.add_sample(latency_ns, datagram.read_unix_ns);
        if (hardware_) {
            samples_->to_kernel.add_sample(*datagram.kernel_ns - start_ns, datagram.read_unix_ns);
            samples_->stamp_error_ns = std::max(samples_->stamp_error_ns, start->error_ns);
        }
        const PacketWay way{start_ns, *datagram.kernel_ns, datagram.busy_since_ns, datagram.read_ns,
                            datagram.read_unix_ns};
        if (spikes_ && latency_ns > *options_.measure.spike_ns) {
            samples_->late.push_back(way);
        }
        if (spikes_ && stands_for_usual) {
            spikes_->note_usual(way);
        }
    }

    Result result_so_far() {
        Result result = result_;
        result.duration_ns = accounted_ns_ - started_ns_;
        result.conditions.update(counters_.totals());
        result.spikes = samples_->spikes;
        const std::uint64_t dropped = receiver_.dropped();
        const std::optional<SequenceCounts> counts = traffic_->counts(accounted_ns_);
        samples_->irq.merge(samples_->to_kernel.drain());
        samples_->user.merge(samples_->to_user.drain());
        result.series = hardware_ ? std::vector{samples_->irq, samples_->user} : std::vector{samples_->user};
        for (Series& series : result.series) {
            series.cpu = cpu_;
            series.missed = samples_->unstamped + (counts ? counts->lost : dropped);
        }
        traffic_->describe(result, accounted_ns_);
        result.figures.set("dropped_here", dropped).set("unstamped", samples_->unstamped);
        if (hardware_) {
            result.figures.set("stamp_error_ns", samples_->user.count() > 0
                                                     ? Value(std::llround(std::ceil(samples_->stamp_error_ns)))
                                                     : Value());
        }
        add_warnings(result, dropped);
        return result;
    }

    void add_warnings(Result& result, std::uint64_t dropped) const {
        if (read_ == 0) {
            result.warnings.push_back(
                fmt::format("no packet came to UDP port {}; check the sender's address, and any firewall", own_.port));
        }
        if (dropped > 0) {
            result.warnings.push_back(
                fmt::format("{} datagrams reached this host and were dropped, since the listener was too far behind or "
                            "they were damaged",
                            format_count(dropped)));
        }
        if (samples_->unstamped > 0) {
            result.warnings.push_back(
                fmt::format("{} packets give no sample: they had no {} stamp, or a clock was stepped meanwhile",
                            format_count(samples_->unstamped), stamps_name(own_.stamps)));
        }
        if (const std::string shortfall = hardware_ ? hardware_->shortfall() : ""; !shortfall.empty()) {
            result.merge({.warnings = {shortfall}});
        }
    }

    const ProbeOptions& options_;
    const PacketOptions& own_;
    int cpu_;
    std::string interface_;
    Receiver receiver_;
    RealtimeThread thread_;
    std::optional<HardwareStamps> hardware_;
    std::optional<PacketSpikes> spikes_;
    std::optional<Traffic> traffic_;
    std::unique_ptr<WaySamples> samples_ = std::make_unique<WaySamples>();
    MachineCounters counters_{std::vector{cpu_}};
    ClockSteps clock_steps_;
    Result result_;
    std::uint64_t read_ = 0;
    std::int64_t started_ns_ = 0;
    std::int64_t accounted_ns_ = 0;
};

}  // namespace

Result listen_for_packets(const ProbeOptions& options, const PacketOptions& own, ProbeWatch& watch) {
    return PacketListener(options, own).run(watch);
}

}  // namespace bc635
