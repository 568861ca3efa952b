// What a modelled card is, how it is set up, and how it misbehaves.
#pragma once

#include <bitset>
#include <cstdint>
#include <optional>

namespace bc635::model {

enum class Board : std::uint8_t { kV1Assembly12043, kV1Assembly12083, kV2 };
enum class Edge : std::uint8_t { kRising, kFalling };

/// Fixed for the life of a model.
struct Hardware {
    Board board = Board::kV1Assembly12083;
    bool gps = false;  ///< a bc637, not a bc635
    std::uint32_t serial_number = 635001;
};

/// A whole-hour offset with an optional extra half hour, as commands 0x1C and 0x1D carry it.
struct ZoneOffset {
    std::int16_t hours = 0;
    bool half_hour = false;

    bool operator==(const ZoneOffset&) const = default;
};

/// What the firmware's commands set. The numbers are the command IDs. Command 0x12 sets the card's UTC, before any
/// shift, and is without effect while mode 0 or 6 is tracking its reference.
struct Settings {
    std::uint8_t mode = 0;                ///< 0x10: 0 time code, 1 free running, 2 1PPS, 3 RTC, 6 GPS
    bool binary_format = true;            ///< 0x11
    bool heartbeat_synchronised = false;  ///< 0x14
    std::uint16_t heartbeat_n1 = 1000;
    std::uint16_t heartbeat_n2 = 1000;
    std::uint8_t input_code = 'B';  ///< 0x15
    std::uint8_t input_subtype = 0;
    std::uint8_t modulation = 'M';       ///< 0x16
    std::int32_t propagation_delay = 0;  ///< 0x17, in units of 100 ns; stored, but does not move the clock
    std::uint8_t output_code = 'B';      ///< 0x1B
    std::uint8_t output_subtype = 0;
    ZoneOffset generator_offset;      ///< 0x1C
    ZoneOffset local_offset;          ///< 0x1D
    std::int8_t leap_flag = 0;        ///< 0x1E; returns to 0 once the leap has happened
    std::uint32_t leap_time = 0;      ///< UNIX seconds
    std::uint8_t clock_source = 'I';  ///< 0x20
    bool jam_sync = true;             ///< 0x21
    bool disciplining = true;         ///< 0x23, V1 only
    std::uint16_t dac = 0x8000;       ///< 0x24
    std::int16_t gain = 0;            ///< 0x25
    bool battery_disconnect = false;  ///< 0x28
    std::int32_t slew = 0;            ///< 0x29, V1 only, in units of 10 us; stored, but does not move the clock
    bool gps_time_scale = false;      ///< 0x33, bc637 only: the registers lead UTC by the leap seconds
    bool gps_static = true;           ///< 0x34, bc637 only
    bool apply_local_offset = false;  ///< 0x40
    bool daylight_saving = false;     ///< 0x41: the registers lead by an hour
    bool year_increment = true;       ///< 0x42; stored, but the year always advances
    // V2 only. The heartbeat interrupts only while its pin is enabled and not given to the DDS.
    bool dds_selected = false;            ///< 0x43
    bool periodic_enabled = true;         ///< 0x44
    std::uint8_t dds_divider = 0;         ///< 0x45
    std::uint8_t dds_divider_source = 0;  ///< 0x46
    std::uint8_t dds_sync = 0;            ///< 0x47
    std::uint8_t dds_multiplier = 1;      ///< 0x48
    std::uint32_t dds_period = 0;         ///< 0x49
    std::uint32_t dds_tuning_word = 0;    ///< 0x4A

    bool operator==(const Settings&) const = default;
};

/// Faults, and the points on which real cards are undocumented. All may change while the model runs.
/// Delays are limited to a year.
struct Behaviour {
    // The clock.
    double drift_ppm = 0;              ///< positive runs fast; limited to +/-100,000
    std::uint8_t status = 0;           ///< time bits 26:24: 0 is locked, 1 flywheeling, 7 no reference at all
    std::int64_t relock_ns = 0;        ///< how long the card flywheels after any command 0x10 or a reset
    bool free_run_flywheels = true;    ///< mode 1 sets the flywheel bit
    bool week_rollover_fault = false;  ///< in mode 6 the registers are 1024 weeks behind
    std::uint8_t gps_leap_seconds = 18;
    bool half_hour_follows_sign = true;   ///< -3 hours and a half is -3:30, not -2:30
    bool leap_names_last_second = false;  ///< command 0x1E names 23:59:59, not the midnight after it

    // The periodic output. The dividers read back as they were sent, whatever comes of them.
    bool dividers_load_at_second = false;  ///< after command 0x14 the old ones run on until the card's next second
    bool dividers_add_one = false;         ///< each divides by n + 1
    double heartbeat_rate_factor = 1;      ///< 0.5 pulses at half the rate; limited to 0.001 to 1000

    // Alarms and the interrupt line.
    Edge heartbeat_edge = Edge::kRising;  ///< the edge that sets INTSTAT bit 1
    std::int64_t alarm_delay_ns = 0;      ///< heartbeat, strobe and 1PPS reach INTSTAT this late (negative: early)
    bool interrupts_stopped = false;      ///< the line stays low; INTSTAT works on
    std::uint8_t dead_sources = 0;        ///< these bits of INTSTAT never set
    std::uint8_t stuck_sources = 0;       ///< these bits of INTSTAT, once set, do not clear
    bool status_sets_while_masked = true;
    bool line_needs_fresh_edge = false;         ///< unmasking a source that is already pending does not raise the line
    bool strobe_reads_back = false;             ///< otherwise MINSTRB and MAJSTRB read 0
    bool false_strobe_on_write = false;         ///< writing either while STREN is set fires the strobe
    bool strobe_status_while_disabled = false;  ///< a match sets INTSTAT bit 2 even with STREN clear
    bool event_sense_inverted = false;          ///< normally EVSENSE 0 is rising, except on assembly 12043

    // The bus.
    bool all_ones = false;   ///< the card is gone: reads give all ones, writes are lost, the line is low
    bool junk_bits = false;  ///< the undefined bits of INTSTAT, ACK and the minor time words read as ones

    // Commands.
    bool dpram_pointers = true;             ///< the area pointers at 0x7F8 are filled in; otherwise they read 0
    std::int64_t acknowledge_delay_ns = 0;  ///< from submission until the command is taken and ACK bit 0 sets
    std::int64_t response_delay_ns = 0;     ///< from then until the response replaces the stale one
    bool never_acknowledge = false;         ///< every command is counted, then dropped
    std::optional<std::uint8_t> unacknowledged_command;  ///< the same, for one command ID
    bool reset_acknowledged = true;                      ///< command 0x1A sets ACK bit 0
    bool battery_good = true;
    std::optional<std::uint8_t> ignored_command;     ///< acknowledged, and without effect
    std::bitset<256> unanswered_requests;            ///< by the ID asked for: no response comes
    bool unanswered_acknowledged = true;             ///< such a request still sets ACK bit 0
    std::optional<std::uint8_t> shift_flags_answer;  ///< the answer to request 0x41, whatever is set
    bool dpram_writes_linger = false;  ///< a write reaches the RAM only with the host's next access to the RAM
};

struct Options {
    Hardware hardware;
    Settings settings;  ///< at power-on, and after a hardware or software reset
    Behaviour behaviour;
    std::int64_t offset_ns = 0;         ///< how far the card starts ahead of the reference
    std::optional<std::uint16_t> year;  ///< the year that the card believes at first, if not the reference's
};

}  // namespace bc635::model
