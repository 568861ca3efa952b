#include "tests/guest/card/device.hpp"

#include <utility>

#include "driver/model/calendar.hpp"

namespace bc635::guest {
namespace {

constexpr std::uint32_t kTimeRequest = 0x00, kTime0 = 0x30;

}  // namespace

std::int64_t host_time_ns() {
    timespec now{};
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * model::kSecondNs + now.tv_nsec;
}

timespec to_timespec(std::int64_t ns) {
    return {.tv_sec = ns / model::kSecondNs, .tv_nsec = ns % model::kSecondNs};
}

std::uint32_t Device::read_config(std::uint32_t offset, std::uint32_t width) {
    ++tallies_.config_accesses;
    return config_.read(offset, width, card_.interrupt_line());
}

void Device::write_config(std::uint32_t offset, std::uint32_t width, std::uint32_t value) {
    ++tallies_.config_accesses;
    config_.write(offset, width, value);
}

std::uint64_t Device::read_memory(std::uint64_t address, std::uint32_t width) {
    wire_.connect();
    const auto place = config_.decode(address);
    if (!place) {
        return ~0ULL;
    }
    if (place->region == Region::kRegisters) {
        const std::uint32_t value = card_.read_register(place->offset);
        note_register_access(place->offset);
        return value;
    }
    std::uint64_t value = 0;
    for (std::uint32_t i = 0; i < width; ++i) {
        value |= std::uint64_t{card_.read_dpram(place->offset + i)} << (8 * i);
    }
    return value;
}

void Device::write_memory(std::uint64_t address, std::uint32_t width, std::uint64_t value) {
    wire_.connect();
    const auto place = config_.decode(address);
    if (!place) {
        return;
    }
    if (place->region == Region::kRegisters) {
        card_.write_register(place->offset, static_cast<std::uint32_t>(value));
        note_register_access(place->offset);
        return;
    }
    for (std::uint32_t i = 0; i < width; ++i) {
        card_.write_dpram(place->offset + i, static_cast<std::uint8_t>(value >> (8 * i)));
    }
}

void Device::reset() {
    ++tallies_.resets;
    card_.hardware_reset();
    // Not settled: the QEMU thread that would answer is the one that waits for the reset.
    line_ = false;
    wire_.set(false);
}

void Device::drive_wire() {
    line_ = card_.interrupt_line();
    wire_.set(line_ && !config_.interrupt_disabled());
    wire_.settle();
}

std::optional<std::int64_t> Device::next_rise_ns() {
    return line_ ? std::nullopt : card_.next_interrupt_ns();
}

void Device::note_register_access(std::uint32_t offset) {
    if (offset == kTimeRequest) {
        latched_while_quiet_ = !line_;
    } else if (offset == kTime0 && std::exchange(latched_while_quiet_, false) && interrupt_inside_reads_) {
        wait_for_interrupt();
    }
}

void Device::wait_for_interrupt() {
    const auto due_ns = card_.next_interrupt_ns();
    if (due_ns && *due_ns <= host_time_ns() + model::kSecondNs) {
        const timespec due = to_timespec(*due_ns);
        clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &due, nullptr);
        tallies_.interrupted_reads += card_.interrupt_line() ? 1 : 0;
    }
}

}  // namespace bc635::guest
