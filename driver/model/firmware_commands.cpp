// The commands that change something.
#include <string_view>

#include "driver/model/firmware.hpp"

namespace bc635::model {
namespace {

using namespace std::string_view_literals;

bool within(std::int64_t value, std::int64_t low, std::int64_t high) {
    return low <= value && value <= high;
}

bool one_of(std::uint8_t value, std::string_view choices) {
    return choices.find(static_cast<char>(value)) != std::string_view::npos;
}

bool is_valid_year(int year) {
    return within(year, 1970, 2050);
}

template <typename Field>
bool store_if(bool valid, Field& field, const Field& value) {
    if (valid) {
        field = value;
    }
    return valid;
}

template <typename Field>
bool store_within(Field& field, std::int64_t value, std::int64_t low, std::int64_t high) {
    return store_if(within(value, low, high), field, static_cast<Field>(value));
}

bool store_flag(bool& field, PacketReader& input) {
    return store_within(field, input.u8(), 0, 1);
}

bool store_choice(std::uint8_t& field, PacketReader& input, std::string_view choices) {
    const std::uint8_t value = input.u8();
    return store_if(one_of(value, choices), field, value);
}

bool store_zone(ZoneOffset& field, PacketReader& input) {
    const auto hours = static_cast<std::int16_t>(input.u16());
    const std::uint8_t half_hour = input.u8();
    return store_if(within(hours, -16, 16) && half_hour <= 1, field, ZoneOffset{hours, half_hour == 1});
}

}  // namespace

bool Firmware::knows(std::uint8_t id) const {
    if (id == kUtcInformation || within(id, kGpsSend, kGpsStatic)) {
        return options_.hardware.gps;
    }
    if (id == kDisciplining || id == kSlew) {
        return !is_v2();
    }
    return is_v2() || !within(id, kPinSource, kDdsTuningWord);
}

void Firmware::restart() {
    settings_ = options_.settings;
    time_.restart();
}

Outcome Firmware::execute(PacketReader input) {
    const std::uint8_t id = input.u8();
    if (!knows(id) || options_.behaviour.ignored_command == id) {
        return {};
    }
    switch (id) {
        case kRequest: {
            const std::optional<Packet> reply = answer(input.u8());
            return {reply.has_value(), reply};
        }
        case kGpsExchange:
            input.u8();  // the expected length; the report's ID follows, as in a fetch
            [[fallthrough]];
        case kGpsFetch:
            return {true, gps_report(input.u8()), true};
        case kGpsSend:
        case kCopyToRtc:
            return {true};  // the host can see no effect
        case kForceJamSync:
            return {settings_.jam_sync};
        case kSoftwareReset:
            restart();
            return {true};
        default:
            return {set_timing(id, input)};
    }
}

bool Firmware::set_timing(std::uint8_t id, PacketReader& input) {
    switch (id) {
        case kTimingMode: {
            const std::uint8_t mode = input.u8();
            if (!store_if(mode <= kModeRtc || (mode == kModeGps && options_.hardware.gps), settings_.mode, mode)) {
                return false;
            }
            time_.lose_lock();
            return true;
        }
        case kYear: {
            const int year = input.u16();
            if (!is_valid_year(year)) {
                return false;
            }
            time_.set_year(year);
            return true;
        }
        case kPeriodicOutput: {
            const std::uint8_t sync = input.u8();
            const std::uint16_t n1 = input.u16();
            const std::uint16_t n2 = input.u16();
            if (sync > 1 || n1 < 2 || n2 < 2) {
                return false;
            }
            settings_.heartbeat_synchronised = sync == 1;
            settings_.heartbeat_n1 = n1;
            settings_.heartbeat_n2 = n2;
            time_.load_dividers();
            return true;
        }
        case kLeapSecond:
            if (!store_within(settings_.leap_flag, static_cast<std::int8_t>(input.u8()), -1, 1)) {
                return false;
            }
            settings_.leap_time = input.u32();
            return true;
        case kMajorTime:
            return set_major_time(input);
        default:
            return set_option(id, input);
    }
}

bool Firmware::set_major_time(PacketReader& input) {
    if (settings_.binary_format) {
        time_.set_second(input.u32() * kSecondNs);
        return true;
    }
    const int year = input.u16();
    const int day = input.u16();
    const int hour = input.u8();
    const int minute = input.u8();
    const int second = input.u8();
    if (!is_valid_year(year) || !within(day, 1, day_of_year(start_of_year(year + 1) - 1)) || hour > 23 || minute > 59 ||
        second > 59) {
        return false;
    }
    time_.set_second(start_of_year(year) + (day - 1) * kDayNs + hour * kHourNs + minute * kMinuteNs +
                     second * kSecondNs);
    return true;
}

bool Firmware::set_time_code(bool is_input, PacketReader& input) {
    const std::uint8_t code = input.u8();
    const std::uint8_t subtype = is_v2() ? input.u8() : 0;
    const std::string_view v1_codes = is_input ? "ABIN" : "BI";
    if (!one_of(code, is_v2() ? "ABINEeGX2" : v1_codes) ||
        (subtype != 0 && !one_of(subtype, is_input ? "YT" : "T01234567"))) {
        return false;
    }
    (is_input ? settings_.input_code : settings_.output_code) = code;
    (is_input ? settings_.input_subtype : settings_.output_subtype) = subtype;
    return true;
}

bool Firmware::set_option(std::uint8_t id, PacketReader& input) {
    switch (id) {
        case kRegisterFormat:
            return store_flag(settings_.binary_format, input);
        case kInputCode:
        case kOutputCode:
            return set_time_code(id == kInputCode, input);
        case kModulation:
            return store_choice(settings_.modulation, input, "MD");
        case kPropagationDelay:
            return store_within(settings_.propagation_delay, static_cast<std::int32_t>(input.u32()), -9'999'999,
                                9'999'999);
        case kGeneratorOffset:
            return store_zone(settings_.generator_offset, input);
        case kLocalOffset:
            return store_zone(settings_.local_offset, input);
        case kClockSource:
            return store_choice(settings_.clock_source, input, "IE");
        case kJamSync:
            return store_flag(settings_.jam_sync, input);
        case kDisciplining:
            return store_flag(settings_.disciplining, input);
        case kDac:
            settings_.dac = input.u16();
            return true;
        case kGain:
            return store_within(settings_.gain, static_cast<std::int16_t>(input.u16()), -100, 100);
        case kDisconnectBattery:
            settings_.battery_disconnect = true;
            return true;
        case kSlew:
            settings_.slew = static_cast<std::int32_t>(input.u32());
            return true;
        case kGpsTimeScale:
            return store_flag(settings_.gps_time_scale, input);
        case kGpsStatic:
            return store_flag(settings_.gps_static, input);
        case kApplyLocalOffset:
            return store_flag(settings_.apply_local_offset, input);
        case kDaylightSaving:
            return store_flag(settings_.daylight_saving, input);
        case kYearIncrement:
            return store_flag(settings_.year_increment, input);
        case kPinSource:
            return store_flag(settings_.dds_selected, input);
        case kPinEnable:
            return store_flag(settings_.periodic_enabled, input);
        case kDdsDivider:
            return store_choice(settings_.dds_divider, input, "\x00\x01\x02\x03\x04\x05\x06\x07\x0F"sv);
        case kDdsDividerSource:
            return store_within(settings_.dds_divider_source, input.u8(), 0, 2);
        case kDdsSync:
            return store_within(settings_.dds_sync, input.u8(), 0, 1);
        case kDdsMultiplier:
            return store_choice(settings_.dds_multiplier, input, "\x01\x02\x03\x04\x06\x08\x0A\x10");
        case kDdsPeriod:
            return store_within(settings_.dds_period, input.u32(), 0, 0xFF'FFFF);
        case kDdsTuningWord:
            return store_within(settings_.dds_tuning_word, input.u32(), 0, 0x3FFF'FFFF);
        default:
            return false;
    }
}

}  // namespace bc635::model
