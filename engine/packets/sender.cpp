#include <netdb.h>

#include <memory>
#include <random>

#include "engine/measure/recorder.hpp"
#include "engine/measure/timer_stream.hpp"
#include "engine/packets/numbered_packet.hpp"
#include "engine/packets/udp_end.hpp"

namespace bc635 {
namespace {

std::int64_t packets_to_send(const ProbeOptions& options, const PacketOptions& own) {
    if (options.measure.spike_ns || own.stamps != Stamps::kKernel) {
        throw bad_input("--spike and --stamps are the listener's; leave them out with --send");
    }
    if (!own.period_ns || (!own.count && options.duration_ns == 0)) {
        throw bad_input("--send needs --period, and --count or --duration");
    }
    const std::int64_t count = std::min(own.count.value_or(kUnbounded),
                                        options.duration_ns > 0 ? options.duration_ns / *own.period_ns : kUnbounded);
    if (count == 0) {
        throw bad_input("--duration is shorter than --period, so no packet would be due");
    }
    if (count > NumberedPacket::kLongestStreamNs / *own.period_ns) {
        throw bad_input("{} packets would take longer than the limit of {}", format_count(count),
                        format_duration(NumberedPacket::kLongestStreamNs));
    }
    return count;
}

/// It is not connected, since then each "port unreachable" that came back would cost the next packet.
class PacketOutlet {
public:
    explicit PacketOutlet(const PacketOptions& own) {
        const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_DGRAM};
        addrinfo* list = nullptr;
        if (const int fault = getaddrinfo(own.send_to->c_str(), std::to_string(own.port).c_str(), &wanted, &list)) {
            throw bad_input("--send: {} is no address or known host: {}", quote(*own.send_to), gai_strerror(fault));
        }
        addresses_.reset(list);
        int refusal = 0;
        for (to_ = list; to_ != nullptr; to_ = to_->ai_next) {
            // Connecting sends nothing, and shows whether there is a route.
            const Fd trial = open_socket(own);
            if (trial && connect(trial.get(), to_->ai_addr, to_->ai_addrlen) == 0) {
                socket_ = open_socket(own);
                return;
            }
            refusal = errno;
        }
        throw environment_error("cannot send to {}: {}", quote(*own.send_to), errno_text(refusal));
    }

    /// Returns 0 or an error number.
    int send(const NumberedPacket& packet) const noexcept {
        const NumberedPacket::Bytes bytes = packet.encode();
        return sendto(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT, to_->ai_addr, to_->ai_addrlen) < 0
                   ? errno
                   : 0;
    }

private:
    Fd open_socket(const PacketOptions& own) const {
        Fd opened(socket(to_->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
        if (opened) {
            confine_socket(opened, own.interface);
        }
        return opened;
    }

    std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses_{nullptr, freeaddrinfo};
    const addrinfo* to_ = nullptr;
    Fd socket_;
};

class PacedSender {
public:
    PacedSender(const ProbeOptions& options, const PacketOptions& own)
        : options_(options),
          own_(own),
          packet_{.total = packets_to_send(options, own), .period_ns = *own.period_ns},
          outlet_(own),
          cpu_(cpu_for_packets(options)),
          recorder_(1, packet_.period_ns),
          thread_("bc635/send", cpu_, options.measure.priority,
                  [this](const std::atomic<bool>& stopping) { send_all(stopping); }) {
        std::random_device entropy;
        packet_.stream = std::uniform_int_distribution<std::int64_t>()(entropy);
    }

    Result run(ProbeWatch& watch) {
        avoid_cpus({cpu_});
        const RealtimeGrants grants =
            grant_realtime({&thread_}, options_.measure.priority, options_.measure.idle_limit_ns, recorder_.memory());
        result_ = begin_probe_result("packets", options_, {cpu_}, grants);
        result_.source = "udp";
        result_.conditions.set("period_ns", packet_.period_ns).set("send_to", own_.send_to).set("port", own_.port);
        result_.series.push_back({.name = "send", .stage = "user", .cpu = cpu_});
        watch.begin(
            fmt::format("sending {} packets to {} port {}, one every {}, from CPU {}", format_count(packet_.total),
                        *own_.send_to, own_.port, format_duration(packet_.period_ns), cpu_),
            result_.warnings);
        started_ns_ = now_ns(CLOCK_MONOTONIC);
        thread_.start();
        while (!thread_.finished() && !watch.wait(20 * kMillisecond)) {
            watch.progress(fmt::format("{} of {} packets", format_count(tried_), format_count(packet_.total)));
            watch.offer([this] { return result_so_far(); });
        }
        thread_.stop();
        result_.complete = tried_ == packet_.total;
        for (int copy = 0; copy < 3 && !result_.complete; ++copy) {
            outlet_.send({packet_.stream, tried_, tried_, packet_.period_ns});
        }
        if (unsent_ > 0 && unsent_ == tried_) {
            throw environment_error("cannot send to {}: {}", quote(*own_.send_to), errno_text(refusal_));
        }
        return result_so_far();
    }

private:
    /// After a stall it catches up, so that a packet's number tells when it was due.
    void send_all(const std::atomic<bool>& stopping) noexcept {
        const std::int64_t first_due_ns = now_ns(CLOCK_MONOTONIC) + kMillisecond;
        for (NumberedPacket packet = packet_; packet.number < packet.total && !stopping;) {
            const std::int64_t due_ns = first_due_ns + packet.number * packet.period_ns;
            if (!SystemClocks().sleep_until(due_ns)) {
                continue;
            }
            packet.late_ns = now_ns(CLOCK_MONOTONIC) - due_ns;
            if (const int refusal = outlet_.send(packet); refusal != 0) {
                refusal_ = refusal;
                ++unsent_;
            }
            recorder_.sample(0, packet.late_ns, 0, {CLOCK_MONOTONIC, due_ns + packet.late_ns});
            tried_ = ++packet.number;
        }
    }

    Result result_so_far() {
        result_.series.front().merge(recorder_.collect().stages.front());
        Result result = result_;
        result.duration_ns = now_ns(CLOCK_MONOTONIC) - started_ns_;
        result.figures = Value::Object{{"sent", tried_.load()}, {"refused", unsent_.load()}};
        if (unsent_ > 0) {
            result.warnings.push_back(fmt::format("the kernel refused {} of the packets, which will count as lost: {}",
                                                  format_count(unsent_), errno_text(refusal_)));
        }
        return result;
    }

    const ProbeOptions& options_;
    const PacketOptions& own_;
    NumberedPacket packet_;
    PacketOutlet outlet_;
    int cpu_;
    Recorder recorder_;
    Result result_;
    std::int64_t started_ns_ = 0;
    std::atomic<std::int64_t> tried_{0};
    std::atomic<std::int64_t> unsent_{0};
    std::atomic<int> refusal_{0};
    RealtimeThread thread_;
};

}  // namespace

Result send_packets(const ProbeOptions& options, const PacketOptions& own, ProbeWatch& watch) {
    return PacedSender(options, own).run(watch);
}

}  // namespace bc635
