#include "engine/capture/capture.hpp"

#include <chrono>

#include "engine/system/background_thread.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

constexpr std::int64_t kCaptureTickNs = 100 * kMillisecond;
constexpr std::size_t kMostGapsShown = 8;
/// An idle capture must not wear out a memory card.
constexpr std::int64_t kIdleMarkIntervalNs = 30 * kSecond;
constexpr std::size_t kCaptureStackBytes = 512 * kKibibyte;

std::string interface_fault(const TapOptions& options, LinkState state) {
    if (state == LinkState::kUp) {
        return "";
    }
    const char* const what = state == LinkState::kNoCarrier ? "has no carrier"
                             : state == LinkState::kDown    ? "is down"
                                                            : "is gone";
    return fmt::format("the interface {} {}; waiting for it", quote(options.interface), what);
}

}  // namespace

Capture::Capture(CapturePlan plan, ClockFeed& feed, Capture* earlier)
    : plan_(std::move(plan)),
      feed_(feed),
      converter_(feed),
      writer_(std::move(plan_.destination), stopping_),
      arrivals_(plan_.keeps_arrivals) {
    progress_.latest = progress_.started = instant();
    count_interface_drops();
    if (earlier != nullptr) {
        earlier->relieved_ = true;
    }
    if (plan_.tap) {
        plan_.tap->start(earlier != nullptr ? earlier->progress().tap_group : std::nullopt);
    }
}

void Capture::start(std::vector<CaptureGap> gaps, std::optional<CaptureGap> open_gap) {
    progress_.gaps = std::move(gaps);
    progress_.open_gap = std::move(open_gap);
    if (!plan_.tap && !progress_.open_gap) {
        progress_.open_gap = {.start_ns = progress_.started.host_ns, .reason = "interface"};
    }
    progress_.accounted_until_ns = progress_.open_gap ? progress_.open_gap->start_ns : progress_.started.host_ns;
    if (plan_.mark) {
        plan_.mark(progress_.accounted_until_ns);
    }
    if (plan_.tap) {
        plan_.tap->stand_alone();
        begin_section();
        watch_stamping();
    } else {
        set_link_fault(interface_fault(plan_.options, LinkState::kDown));
    }
    publish();

    start_background_thread(
        "bc635-capture", [this] { thread_ = std::thread(&Capture::run, this); }, kCaptureStackBytes);
}

void Capture::stop() noexcept {
    request_stop();
    if (thread_.joinable()) {
        thread_.join();
    }
}

CaptureProgress Capture::progress() const {
    const std::lock_guard lock(mutex_);
    return published_;
}

Result Capture::arrivals() const {
    const std::lock_guard lock(mutex_);
    return arrivals_result(plan_.options, published_, published_arrivals_);
}

[[gnu::flatten]] bool Capture::take(const CapturedPacket& packet) {
    if (plan_.options.stamps == Stamps::kHardware) [[unlikely]] {
        return take_in_hardware_mode({packet.host_ns, packet.bytes, packet.wire_length, packet.by_hardware});
    }
    return keep(packet, converter_.time_of(packet.host_ns));
}

/// Apart, and with a copy, so that the way of the kernel's stamps keeps its packet in registers.
[[gnu::noinline]] bool Capture::take_in_hardware_mode(CapturedPacket packet) {
    writer_.set_stamps(packet.by_hardware ? Stamps::kHardware : Stamps::kKernel);
    if (!packet.by_hardware) {
        ++progress_.without_hardware_stamp;
        return keep(packet, converter_.time_of(packet.host_ns));
    }
    const Tap& tap = *plan_.tap;
    const std::optional<HostInstant> found = tap.when_stamped(packet.host_ns);
    // The kernel hands over one stamp only, so of one that makes no sense there is just the time of reading.
    const HostInstant when = found ? *found : HostInstant{now_ns(CLOCK_MONOTONIC), 0};
    StampConverter::Placed placed = converter_.place(found ? packet.host_ns : 0, when.ns, when.error_ns);
    if (!found) {
        mark_stale(placed.time, 0);
        add_error(placed.time, static_cast<double>(when.ns - tap.oldest_packet_ns()));
    }
    return keep({placed.real_ns, packet.bytes, packet.wire_length}, placed.time);
}

bool Capture::keep(const CapturedPacket& packet, const bc635_time& time) {
    arrivals_.add(time.unix_ns, time.step_count);
    progress_.stale_stamps += time.status == BC635_STATUS_STALE ? 1 : 0;
    writer_.add(packet, time);
    return ++taken_ < plan_.most_packets;
}

void Capture::lose(std::uint64_t packets) {
    writer_.add_drops(packets);
    arrivals_.interrupt();
}

void Capture::run() {
    try {
        while (!should_end()) {
            if (plan_.tap) {
                plan_.tap->read(*this, kCaptureTickNs);
            } else {
                std::this_thread::sleep_for(std::chrono::nanoseconds(kCaptureTickNs));
            }
            if (now_ns(CLOCK_MONOTONIC) - progress_.latest.monotonic_ns >= kCaptureTickNs) {
                tick();
            }
        }
        if (plan_.tap) {
            plan_.tap->drain(*this);
        }
        count_interface_drops();
        writer_.close(instant());
        account();
        publish(true);
    } catch (const std::exception& error) {
        plan_.report(fmt::format("the capture has failed: {}", error.what()));
        writer_.close(progress_.latest);
        const std::lock_guard lock(mutex_);
        published_.totals = writer_.totals();
        published_.write_fault = error.what();
        published_.open_gap = {.start_ns = progress_.accounted_until_ns, .reason = "failure"};
        published_.tap_group.reset();
        published_.finished = true;
    }
    plan_.tap.reset();
}

void Capture::tick() {
    converter_.refresh();
    watch_link();
    if (now_ns(CLOCK_MONOTONIC) >= next_drops_ns_) {
        count_interface_drops();
        watch_stamping();
    }
    writer_.flush(instant());
    account();
    publish();
    const std::int64_t interval_ns = taken_ == marked_packets_ ? kIdleMarkIntervalNs : kSecond;
    // Once it is relieved, the lack of packets here says nothing of the interface.
    if (plan_.mark && !relieved_ && (marked_ns_ == 0 || progress_.latest.monotonic_ns - marked_ns_ >= interval_ns)) {
        plan_.mark(progress_.accounted_until_ns);
        marked_ns_ = progress_.latest.monotonic_ns;
        marked_packets_ = taken_;
    }
}

void Capture::account() {
    if (plan_.tap && writer_.has_recorded_all()) {
        progress_.accounted_until_ns = plan_.tap->accounted_until_ns();
    }
}

void Capture::count_interface_drops() {
    // Unlike sysfs, this is always of the thread's own network namespace.
    const std::optional<std::string> table = read_attribute("/proc/thread-self/net/dev");
    writer_.add_interface_drops(interface_drops_.more(table.value_or(""), plan_.options.interface));
    next_drops_ns_ = now_ns(CLOCK_MONOTONIC) + kSecond;
}

void Capture::watch_stamping() {
    if (plan_.tap && plan_.tap->hardware() != nullptr && progress_.link_fault.empty()) {
        const std::string fault = plan_.tap->hardware()->shortfall();
        if (std::exchange(progress_.stamping_fault, fault) != fault) {
            plan_.report(fault.empty() ? "the network card stamps every received packet again" : fault);
        }
    }
}

bool Capture::should_end() const {
    return stopping_ || taken_ >= plan_.most_packets || writer_.reader_left() ||
           (plan_.ends_if_writing_fails && !writer_.last_error().empty());
}

void Capture::begin_section() {
    std::optional<CaptureGap> gap = std::exchange(progress_.open_gap, {});
    if (gap) {
        gap->end_ns = plan_.tap->taking_since_ns();
        // The host's clock may have been set back.
        gap->start_ns = std::min(gap->start_ns, *gap->end_ns);
        if (progress_.gaps.size() == kMostGapsShown) {
            progress_.gaps.erase(progress_.gaps.begin());
        }
        progress_.gaps.push_back(*gap);
        plan_.report_gap(*gap);
    }
    writer_.describe(plan_.tap->link(), instant(), gap);
    set_link_fault(interface_fault(plan_.options, plan_.tap->state()));
}

void Capture::watch_link() {
    if (!plan_.tap) {
        reopen_tap();
        return;
    }
    const LinkState state = plan_.tap->state();
    const bool was_down = plan_.tap->was_down();
    if (progress_.link_fault.empty() && (was_down || state != LinkState::kUp)) {
        ++progress_.outages;
        set_link_fault(interface_fault(plan_.options, state == LinkState::kUp ? LinkState::kDown : state));
    }
    if (state == LinkState::kGone) {
        // Another interface may have had its name since the last look.
        progress_.open_gap = {.start_ns = progress_.accounted_until_ns, .reason = "interface"};
        plan_.tap->drain(*this);
        plan_.tap.reset();
    }
    if (!progress_.link_fault.empty()) {
        arrivals_.interrupt();
    }
    set_link_fault(interface_fault(plan_.options, state));
}

void Capture::reopen_tap() {
    try {
        if (interface_exists(plan_.options.interface)) {
            plan_.tap = std::make_unique<Tap>(plan_.options);
            plan_.tap->start();
            begin_section();
        }
    } catch (const InterfaceDown&) {
        set_link_fault(interface_fault(plan_.options, LinkState::kDown));
    } catch (const Error& error) {
        plan_.tap.reset();
        set_link_fault(error.what());
    }
}

void Capture::set_link_fault(std::string fault) {
    if (fault != progress_.link_fault) {
        plan_.report(fault.empty() ? fmt::format("the interface {} is up", quote(plan_.options.interface)) : fault);
        progress_.link_fault = std::move(fault);
    }
}

void Capture::publish(bool finished) {
    if (plan_.ends_if_writing_fails) {
        progress_.write_fault = writer_.last_error();
    } else if (writer_.error() != progress_.write_fault) {
        progress_.write_fault = writer_.error();
        plan_.report(writer_.error().empty() ? "writing again" : writer_.error() + "; counting packets as dropped");
    }
    progress_.totals = writer_.totals();
    progress_.out_of_order = arrivals_.out_of_order();
    progress_.file = writer_.file_name();
    progress_.reader_left = writer_.reader_left();
    progress_.finished = finished;
    progress_.tap_group = plan_.tap ? plan_.tap->group() : std::nullopt;
    const bool was_stale = std::exchange(progress_.latest, instant()).card.status == BC635_STATUS_STALE;
    if (was_stale != (progress_.latest.card.status == BC635_STATUS_STALE)) {
        plan_.report(was_stale ? "the clock is fresh again"
                               : "the clock is stale, since its daemon or its card has stopped; stamps run on from its "
                                 "last reading, with a growing bound");
    }
    const Series more = arrivals_.drain();

    const std::lock_guard lock(mutex_);
    published_ = progress_;
    if (more.count() > 0) {
        published_arrivals_.merge(more);
    }
}

/// Not by the converter, which takes each stamp as a sign of how far the packets have come.
CaptureInstant Capture::instant() {
    const ClockModel model = feed_.model();
    const HostMoment moment = HostMoment::read();
    return {model.at(moment.raw_ns), moment.real_ns, moment.monotonic_ns};
}

}  // namespace bc635
