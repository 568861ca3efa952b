#include "driver/pci/transports.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>

#include "driver/card/mailbox.hpp"
#include "driver/transport/mapped_memory.hpp"
#include "driver/uio/record_ring.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

static_assert(BC635_LAYOUT_VERSION == 1 && sizeof(bc635_record) == 32 && offsetof(bc635_shared, ring) == 80,
              "a change of the layout needs a new version");

constexpr std::size_t kRegisterBytes = 0x50;
/// One of these is served at a time, so the ring holds no other's records.
constexpr std::uint32_t kAlarmSources = interrupt_bit::kHeartbeat | interrupt_bit::kStrobe | interrupt_bit::kPps;
constexpr std::uint32_t kEventSource = 0x01;

struct UnmapShared {
    void operator()(bc635_shared* shared) const noexcept { munmap(shared, sizeof *shared); }
};
using SharedMap = std::unique_ptr<bc635_shared, UnmapShared>;

Fd open_module_device(const Path& path, const PciCard& card, const SystemRoots& roots) {
    Fd device = open_file(path, O_RDWR | O_NONBLOCK);
    if (device) {
        std::ignore = lockf(device.get(), F_TLOCK, 0);  // For card_owner.
        return device;
    }
    const int error = errno;
    if (error == EBUSY) {
        throw environment_error("another program has {} open, and the card takes one at a time; find it with: fuser {}",
                                path.string(), path.string());
    }
    if (error == EADDRINUSE) {
        throw environment_error(
            "the card's interrupt line is held by {}, which will not share it; stop that, or move "
            "the card to another slot",
            join(irq_sharers(card, roots), ", "));
    }
    throw environment_error("cannot open {}: {}; {}", path.string(), errno_text(error),
                            error == EACCES ? "run as root, or give this user access to it with a udev rule"
                                            : "bind the card again with: bc635ctl bind uio");
}

/// Every page is touched now, because one that is first touched after the card's removal raises SIGBUS.
SharedMap map_shared(const Fd& device, const Path& path) {
    std::uint32_t version = 0;
    // Another layout may be smaller than ours, so only its first word is safe to map.
    if (void* first = mmap(nullptr, sizeof version, PROT_READ, MAP_SHARED, device.get(), 0); first != MAP_FAILED) {
        version = *static_cast<const std::uint32_t*>(first);
        munmap(first, sizeof version);
        if (version != BC635_LAYOUT_VERSION) {
            throw environment_error(
                "uio_bc635 has layout {} and this program needs layout {}; install both from one "
                "release, then: modprobe -r uio_bc635 && modprobe uio_bc635",
                version, BC635_LAYOUT_VERSION);
        }
    }
    void* memory =
        mmap(nullptr, sizeof(bc635_shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, device.get(), 0);
    if (memory == MAP_FAILED) {
        throw environment_error("cannot map the records of {}: {}", path.string(), errno_text());
    }
    return SharedMap(static_cast<bc635_shared*>(memory));
}

std::unique_ptr<MappedMemory> map_module_bar(const Fd& device, int map, std::size_t lead, std::size_t size) {
    std::unique_ptr<MappedMemory> memory = MappedMemory::map(device.get(), map * sysconf(_SC_PAGESIZE), lead, size);
    if (!memory) {
        throw environment_error("cannot map the card's memory through uio_bc635: {}", errno_text());
    }
    return memory;
}

class UioTransport final : public Transport {
public:
    UioTransport(const Path& path, const PciCard& card, const SystemRoots& roots)
        : device_(open_module_device(path, card, roots)),
          shared_(map_shared(device_, path)),
          registers_(map_module_bar(device_, BC635_MAP_REGISTERS, shared_->registers_offset, kRegisterBytes)),
          dpram_(map_module_bar(device_, BC635_MAP_DPRAM, shared_->dpram_offset, shared_->dpram_size)),
          ring_(*shared_),
          info_{.name = "uio",
                .simulated = card.simulated,
                .generation = shared_->generation == 2 ? Generation::kV2 : Generation::kV1,
                .delivery = Delivery::kKernelRecord} {}

    /// The module sends no commands, and on a first card the assembly decides which edge the event input takes.
    void share_assembly() {
        try {
            if (info_.generation == Generation::kV1 && shared_->assembly == 0) {
                const Bytes number = Mailbox(*this).request(command_id::kAssembly, 2);
                shared_->assembly = big_endian(number[0], number[1]);
            }
        } catch (const Error&) {
            // The PTP clock then refuses external time stamps. Nothing else needs it.
        }
    }

    const TransportInfo& info() const noexcept override { return info_; }

    Value conditions() override {
        const int index = shared_->ptp_index;
        Value conditions = Value::Object{{"ptp_clock", index < 0 ? Value() : Value(fmt::format("/dev/ptp{}", index))},
                                         {"ptp_waits", ring_.ptp_waits()}};
        if ((load_shared(shared_->ptp_sources) & interrupt_bit::kPps) != 0) {
            conditions.set("ptp_pulse", true);
        }
        if ((load_shared(shared_->ptp_sources) & kEventSource) != 0) {
            conditions.set("ptp_events", true);
        }
        return conditions;
    }

    std::vector<std::string> warnings() override {
        std::vector<std::string> all;
        if (ring_.ptp_waits() > 0) {
            all.emplace_back(
                "some alarms waited for another program's read of the card's PTP clock, which is part of their "
                "latency; ptp_waits counts them");
        }
        if (load_shared(shared_->mask_repairs) > 0) {
            all.emplace_back(
                "something else unmasked one of the card's interrupts, which flooded the line until uio_bc635 masked "
                "it again; stop whatever else writes to the card");
        }
        if ((load_shared(shared_->stuck) & kEventSource) != 0) {
            all.emplace_back(
                "the event input's status would not clear, or its edges came too fast, so uio_bc635 masked it for a "
                "time, and the PTP clock lost time stamps; check the signal on that input");
        }
        if (const std::uint32_t stuck = load_shared(shared_->stuck) & kAlarmSources; stuck != 0) {
            all.push_back(fmt::format(
                "the card's interrupt status {:#04x} would not clear, or set faster than it could be served, so "
                "uio_bc635 masked it to save the line; try a longer period, or another --alarm",
                stuck));
        }
        return all;
    }

    std::optional<std::string> loss() override {
        return removed() ? std::optional<std::string>("the card was unplugged, or unbound from uio_bc635")
                         : std::nullopt;
    }

    // Removal leaves the BARs mapped, although their addresses may go to another device or another driver.
    std::uint32_t read(Register which) noexcept override {
        const std::uint32_t value = removed() ? kAllOnes : registers_->read<std::uint32_t>(which);
        // The program writes back what it has read, and must not keep the PTP clock's bits on after that has let go.
        if (which == Register::kMask && value != kAllOnes) {
            const std::uint32_t ptp = load_shared(shared_->ptp_sources);
            // The event input stays the clock's while the module has masked it as stuck.
            return (value & ~(ptp & kAlarmSources & ~served_)) | (ptp & kEventSource);
        }
        return which == Register::kControl && value != kAllOnes
                   ? with_event_control(value, shared_->earlier_event_control)
                   : value;
    }
    void write(Register which, std::uint32_t value) noexcept override {
        if (which == Register::kMask) {
            served_ = value & kAlarmSources;
            command(BC635_DO_SERVE | (value & kAlarmSources));
        } else if (!removed()) {
            registers_->write(which,
                              which == Register::kControl ? with_event_control(value, shared_->event_control) : value);
        }
    }
    std::uint8_t read_dpram(std::uint32_t offset) noexcept override {
        return removed() ? UINT8_MAX : dpram_->read<std::uint8_t>(offset);
    }
    void write_dpram(std::uint32_t offset, std::uint8_t value) noexcept override {
        if (!removed()) {
            dpram_->write(offset, value);
        }
    }

    void share_time_scale(std::optional<TimeScale> scale, std::uint32_t year_offset) noexcept override {
        shared_->scale = {.format = BC635_FORMAT_UNKNOWN, .year_offset = year_offset};
        if (scale) {
            shared_->scale.format = scale->format == TimeFormat::kBinary ? BC635_FORMAT_BINARY : BC635_FORMAT_DECIMAL;
            shared_->scale.lead_s = scale->lead_s;
        }
        command(BC635_DO_SCALE);
    }

    Latch latch() noexcept override {
        if (command(BC635_DO_LATCH)) {
            return to_latch(shared_->latch);
        }
        const std::int64_t raw_ns = clock().raw_ns();
        return {{kAllOnes, kAllOnes}, raw_ns, raw_ns};
    }

    Arrival take(std::uint32_t source, std::int64_t deadline_raw_ns) noexcept override {
        while (true) {
            // The event count is read before the ring, so a record that comes after the look ends the wait.
            std::int32_t events = 0;
            const bool usable = ::read(device_.get(), &events, sizeof events) > 0 || errno == EAGAIN;
            Arrival arrival = collect(source);
            const std::int64_t left_ns = deadline_raw_ns - arrival.seen_raw_ns;
            if (!arrival.records.empty() || left_ns <= 0) {
                return arrival;
            }
            pollfd watched{.fd = usable ? device_.get() : -1, .events = POLLIN};
            const timespec left = to_timespec(left_ns);
            const bool signalled = ppoll(&watched, 1, &left, nullptr) < 0;
            arrival = collect(source);
            if (!arrival.records.empty() || (watched.revents & POLLERR) != 0) {
                return arrival;
            }
            if (signalled) {
                return {Wake::kSignal};
            }
        }
    }

    bool pending(std::uint32_t source) noexcept override {
        // In this order, because the handler claims a record before it clears the status.
        return (read(Register::kIntStat) & source) != 0 || ((source & kAlarmSources) != 0 && ring_.expects_record());
    }

    void discard(std::uint32_t source) noexcept override {
        if ((source & kAlarmSources) == 0) {
            write(Register::kIntStat, source);
            return;
        }
        // Also before, or a full ring could mark a later record as following a loss.
        ring_.clear();
        command(BC635_DO_DISCARD | (source & BC635_SOURCES));
        ring_.clear();
    }

private:
    bool removed() const noexcept { return load_shared(shared_->removed) != 0; }

    /// Puts these bits in, while the PTP clock has the event input.
    std::uint32_t with_event_control(std::uint32_t control, std::uint32_t& bits) const noexcept {
        const bool taken = (load_shared(shared_->ptp_sources) & kEventSource) != 0;
        return taken ? (control & ~std::uint32_t{BC635_EVENT_CONTROL}) | load_shared(bits) : control;
    }

    /// Fails only when the card has been removed.
    bool command(std::uint32_t word) noexcept { return ::write(device_.get(), &word, sizeof word) == sizeof word; }

    Arrival collect(std::uint32_t source) noexcept {
        const std::span<const AlarmRecord> records = ring_.drain(source);
        return {records.empty() ? Wake::kDeadline : Wake::kInterrupt, records, clock().raw_ns()};
    }

    Fd device_;
    SharedMap shared_;
    std::unique_ptr<MappedMemory> registers_;
    std::unique_ptr<MappedMemory> dpram_;
    RecordRing ring_;
    TransportInfo info_;
    std::atomic<std::uint32_t> served_{0};
};

}  // namespace

std::unique_ptr<Transport> open_uio_transport(const PciCard& card, const SystemRoots& roots) {
    auto transport = std::make_unique<UioTransport>(roots.dev / card.uio, card, roots);
    transport->share_assembly();
    return transport;
}

}  // namespace bc635
