#include "driver/control/settings.hpp"

#include <algorithm>

#include "driver/control/codec.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

std::vector<CardSetting> make_card_settings() {
    using namespace codec;
    using enum CardSetting::Kind;
    using enum CardSetting::Needs;
    using enum CardSetting::Disturbs;
    const Codec modes = choice({{"time-code", 0}, {"free-running", 1}, {"pps", 2}, {"rtc", 3}, {"gps", 6}});
    const Codec output_codes = time_code({{"truetime", 'T'},
                                          {"0", '0'},
                                          {"1", '1'},
                                          {"2", '2'},
                                          {"3", '3'},
                                          {"4", '4'},
                                          {"5", '5'},
                                          {"6", '6'},
                                          {"7", '7'}});
    const Codec dds_dividers = choice({{"1", 0},
                                       {"10", 1},
                                       {"100", 2},
                                       {"1000", 3},
                                       {"10000", 4},
                                       {"100000", 5},
                                       {"1000000", 6},
                                       {"10000000", 7},
                                       {"period", 0x0F}});
    const Codec dds_multipliers =
        choice({{"1", 1}, {"2", 2}, {"3", 3}, {"4", 4}, {"6", 6}, {"8", 8}, {"10", 10}, {"16", 16}});
    return {
        {"mode", "The reference that the card follows", 0x10, 1, modes, kClock},
        {"input-code", "The time code that it reads", 0x15, 2, time_code({{"year", 'Y'}, {"truetime", 'T'}})},
        {"modulation", "How that code is carried", 0x16, 1, choice({{"am", 'M'}, {"dcls", 'D'}})},
        {"propagation-delay", "The reference's delay", 0x17, 4, duration(100, 9'999'999)},
        {"time", "The time, to the second", 0x12, 0, codec::time(), kClock, kAnyCard, kTime},
        {"year", "The year, which plain IRIG B lacks", 0x13, 2, year(), kClock},
        {"year-increment", "Whether the year turns by itself", 0x42, 0, on_off()},
        {"leap-second", "The next leap second", 0x1E, 5, leap_second()},
        {"register-format", "How the registers hold time", 0x11, 1, choice({{"binary", 1}, {"decimal", 0}}),
         kTimeScale},
        {"local-offset", "The registers' lead over UTC", 0x1D, 3, zone_offset(), kTimeScale},
        {"apply-local-offset", "Whether that lead applies", 0x40, 1, on_off(), kTimeScale, kAnyCard, kStored, 0x41,
         0x08},
        {"daylight-saving", "IEEE 1344 daylight saving", 0x41, 1, on_off(), kTimeScale, kAnyCard, kStored, 0x41, 0x10},

        {"output-code", "The time code that it generates", 0x1B, 2, output_codes},
        {"output-offset", "That code's lead", 0x1C, 3, zone_offset()},
        {"clock-output", "The frequency output", 0, 1, choice({{"10MHz", 0x00}, {"5MHz", 0x40}, {"1MHz", 0x80}}),
         kNothing, kAnyCard, kClockOutput},
        {"heartbeat", "The periodic output, of N1 x N2 us", 0x14, 5, heartbeat(), kHeartbeat},
        {"periodic-source", "What drives the periodic pin", 0x43, 0, choice({{"heartbeat", 0}, {"dds", 1}}), kHeartbeat,
         kV2},
        {"periodic-output", "Whether that pin is driven", 0x44, 0, on_off(), kHeartbeat, kV2},
        {"dds-frequency", "The synthesiser's frequency", 0x4A, 0, dds_frequency(), kNothing, kV2},
        {"dds-multiplier", "Its multiplier", 0x48, 0, dds_multipliers, kNothing, kV2},
        {"dds-divider-source", "Its divider's input", 0x46, 0, choice({{"dds", 0}, {"multiplier", 1}, {"100MHz", 2}}),
         kNothing, kV2},
        {"dds-divider", "What that divides by", 0x45, 0, dds_dividers, kNothing, kV2},
        {"dds-period", "The divider's period value", 0x49, 0, integer(4, 0, 0xFF'FFFF), kNothing, kV2},
        {"dds-sync", "When it aligns with the 1PPS", 0x47, 0, choice({{"once", 0}, {"every-second", 1}}), kNothing,
         kV2},

        {"oscillator", "The source of the 10 MHz", 0x20, 1, choice({{"internal", 'I'}, {"external", 'E'}}), kClock},
        {"jam-sync", "Whether large errors are stepped out", 0x21, 1, on_off()},
        {"disciplining", "Whether the oscillator is steered", 0x23, 0, on_off(), kNothing, kV1},
        {"gain", "The steering's gain", 0x25, 2, integer(2, -100, 100)},
        {"dac", "The oscillator's control value", 0x24, 2, integer(2, 0, 65535)},

        {"gps-time-scale", "The registers' time scale", 0x33, 1, choice({{"utc", 0}, {"gps", 1}}), kTimeScale, kGps,
         kStored, 0x18, 0xFF},
        {"gps-static", "Whether the position is held once locked", 0x34, 0, on_off(), kNothing, kGps},
        {"gps-position", "The antenna's position", 0x4A, 12, gps_position(), kNothing, kGps, kGpsReport},
        {"gps-health", "The receiver's state", 0x46, 2, gps_health(), kNothing, kGps, kGpsReport},
        {"gps-time", "The receiver's own time", 0x41, 10, gps_time(), kNothing, kGps, kGpsReport},

        {"model", "The model", 0xF6, 8, ascii()},
        {"serial-number", "The serial number", 0xFE, 4, number()},
        {"firmware", "The firmware's version", 0x1F, 6, firmware_version()},
        {"firmware-part", "Its part number", 0x4F, 11, ascii()},
        {"assembly", "The assembly number", 0xF4, 2, number()},
        {"fabrication", "The board's fabrication number", 0xF5, 2, number()},
        {"battery", "The RTC's battery", 0x26, 1, {.decode = choice({{"good", 0x10}, {"failed", 0}}).decode}},

        {"force-jam-sync", "Step to the reference at the next second", 0x22, 0, nothing(), kClock, kAnyCard, kAction},
        {"slew", "Move the clock gradually", 0x29, 0, duration(10 * kMicrosecond, 360'000'000), kClock, kV1, kAction},
        {"copy-to-rtc", "Set the RTC from the card's time", 0x27, 0, nothing(), kNothing, kAnyCard, kAction},
        {"disconnect-battery", "Spare the battery from the next power-off", 0x28, 0, nothing(), kNothing, kAnyCard,
         kAction},
        {"gps-send", "Send a packet to the receiver", 0x30, 0, gps_packet(), kNothing, kGps, kAction},
        {"reset", "Restart the firmware", 0x1A, 0, nothing(), kClock, kAnyCard, kAction},
    };
}

}  // namespace

Bytes to_big_endian(std::int64_t value, int size) {
    Bytes bytes;
    for (int shift = 8 * (size - 1); shift >= 0; shift -= 8) {
        bytes.push_back(static_cast<std::uint8_t>(value >> shift));
    }
    return bytes;
}

std::string hex_bytes(const Bytes& bytes) {
    return join(mapped(bytes, [](std::uint8_t byte) { return fmt::format("{:02X}", byte); }), " ");
}

const std::vector<CardSetting>& card_settings() {
    static const std::vector<CardSetting> settings = make_card_settings();
    return settings;
}

const CardSetting& find_card_setting(std::string_view name) {
    std::string dashed(name);
    std::ranges::replace(dashed, '_', '-');
    std::vector<std::string> names;
    for (const CardSetting& setting : card_settings()) {
        if (setting.name == dashed) {
            return setting;
        }
        names.push_back(setting.name);
    }
    throw bad_input("unknown card setting {}; did you mean '{}'?", quote(name), nearest(dashed, names));
}

Assignment parse_assignment(std::string_view text) {
    const std::size_t equals = text.find('=');
    const CardSetting& setting = find_card_setting(text.substr(0, equals));
    const std::string value(equals == std::string_view::npos ? "" : text.substr(equals + 1));
    if (!setting.writable()) {
        throw bad_input("{} can only be read", setting.name);
    }
    if (value.empty() && setting.takes_value()) {
        throw bad_input("{} needs a value: {}", setting.name, setting.codec.values);
    }
    return {&setting, value, with_context(setting.name, [&] { return setting.codec.encode(value); })};
}

Assignment parse_standing_assignment(std::string_view text) {
    const CardSetting& setting = find_card_setting(text.substr(0, text.find('=')));
    if (setting.kind == CardSetting::Kind::kAction) {
        throw bad_input("{0} is an action, not a setting; use 'bc635ctl card set {0}'", setting.name);
    }
    Assignment assignment = parse_assignment(text);
    if (setting.kind == CardSetting::Kind::kTime && assignment.text != "host") {
        throw bad_input("time: a fixed time would be wrong at the next start; write 'host'");
    }
    return assignment;
}

std::vector<std::string> pair_assignments(const std::vector<std::string>& words) {
    std::vector<std::string> assignments;
    for (std::size_t i = 0; i < words.size(); ++i) {
        std::string text = words[i];
        if (text.find('=') == std::string::npos && find_card_setting(text).takes_value() && i + 1 < words.size()) {
            text += "=" + words[++i];
        }
        parse_assignment(text);
        assignments.push_back(std::move(text));
    }
    return assignments;
}

}  // namespace bc635
