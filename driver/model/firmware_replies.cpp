// The answers to requests, and the GPS receiver's reports.
#include <bit>

#include "driver/model/firmware.hpp"

namespace bc635::model {
namespace {

constexpr std::int64_t kGpsEpochNs = 315'964'800 * kSecondNs;  // 1980-01-06
constexpr float kEquatorRadiusMetres = 6'378'137;

enum GpsReport : std::uint8_t { kGpsTime = 0x41, kGpsXyz = 0x42, kGpsHealth = 0x46, kGpsPosition = 0x4A };

std::uint32_t assembly_number(Board board) {
    switch (board) {
        case Board::kV1Assembly12043:
            return 12043;
        case Board::kV1Assembly12083:
            return 12083;
        default:
            return 0;  // no V2's number is known
    }
}

std::uint32_t float_bits(float value) {
    return std::bit_cast<std::uint32_t>(value);
}

}  // namespace

std::optional<Packet> Firmware::answer(std::uint8_t id) const {
    if (!knows(id) || options_.behaviour.unanswered_requests[id]) {
        return std::nullopt;
    }
    const Settings& s = settings_;
    Packet reply;
    reply.u8(id);
    switch (id) {
        case kTimingMode:
            return reply.u8(s.mode);
        case kRegisterFormat:
            return reply.u8(s.binary_format);
        case kYear:
            return reply.u16(time_.shown_year());
        case kPeriodicOutput:
            return reply.u8(s.heartbeat_synchronised).u16(s.heartbeat_n1).u16(s.heartbeat_n2);
        case kInputCode:
            reply.u8(s.input_code);
            return is_v2() ? reply.u8(s.input_subtype) : reply;
        case kModulation:
            return reply.u8(s.modulation);
        case kPropagationDelay:
            return reply.u32(s.propagation_delay);
        case kUtcInformation:
            return reply.u8(s.gps_time_scale).u8(options_.behaviour.gps_leap_seconds).u8(s.leap_flag).u32(s.leap_time);
        case kOutputCode:
            reply.u8(s.output_code);
            return is_v2() ? reply.u8(s.output_subtype) : reply;
        case kGeneratorOffset:
            return reply.u16(s.generator_offset.hours).u8(s.generator_offset.half_hour);
        case kLocalOffset:
            return reply.u16(s.local_offset.hours).u8(s.local_offset.half_hour);
        case kLeapSecond:
            return reply.u8(s.leap_flag).u32(s.leap_time);
        case kFirmwareVersion:
            return reply.u8(1).u8(2).u8(3).u8(14).u16(2003);  // invented: 1.2 of 14 March 2003
        case kClockSource:
            return reply.u8(s.clock_source);
        case kJamSync:
            return reply.u8(s.jam_sync);
        case kDisciplining:
            return reply.u8(s.disciplining).u32(0).u32(0);  // only the length is documented
        case kDac:
            return reply.u16(s.dac);
        case kGain:
            return reply.u16(s.gain);
        case kBattery:
            return reply.u8(options_.behaviour.battery_good ? 0x10 : 0);
        case kSlew:
            return reply.u32(s.slew).u8(0);
        case kDaylightSaving:
            return reply.u8(options_.behaviour.shift_flags_answer.value_or((s.apply_local_offset ? 0x08 : 0) |
                                                                           (s.daylight_saving ? 0x10 : 0)));
        case kPartNumber:
            return reply.text("DT-MODELLED");
        case kAssemblyNumber:
            return reply.u16(assembly_number(options_.hardware.board));
        case kFabricationNumber:
            return reply.u16(1);
        case kModelName:
            return reply.text(options_.hardware.gps ? "BC637PCI" : "BC635PCI");
        case kSerialNumber:
            return reply.u32(options_.hardware.serial_number);
        default:
            return std::nullopt;
    }
}

// The antenna stands at latitude, longitude and altitude 0. The first byte is the length, and 0 means failure.
Packet Firmware::gps_report(std::uint8_t id) const {
    Packet report;
    if (settings_.mode != kModeGps) {
        return report.u8(0);
    }
    const std::uint8_t leap_seconds = options_.behaviour.gps_leap_seconds;
    const std::int64_t gps_ns = time_.reference_ns() - kGpsEpochNs + leap_seconds * kSecondNs;
    const double seconds_of_week = static_cast<double>(floor_mod(gps_ns, kWeekNs)) / 1e9;
    const std::uint32_t time_of_week = float_bits(static_cast<float>(seconds_of_week));
    switch (id) {
        case kGpsTime:
            return report.u8(11).u8(id).u32(time_of_week).u16(floor_div(gps_ns, kWeekNs)).u32(float_bits(leap_seconds));
        case kGpsXyz:
            return report.u8(17).u8(id).u32(float_bits(kEquatorRadiusMetres)).u32(0).u32(0).u32(time_of_week);
        case kGpsHealth:
            return report.u8(3).u8(id).u8(0).u8(0);
        case kGpsPosition:
            return report.u8(21).u8(id).u32(0).u32(0).u32(0).u32(0).u32(time_of_week);
        default:
            return report.u8(0);
    }
}

}  // namespace bc635::model
