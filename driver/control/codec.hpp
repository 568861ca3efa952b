// The kinds of value in the table of settings. Nothing here touches a card.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "driver/alarm/plan.hpp"
#include "driver/control/settings.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::codec {

using Choices = std::vector<std::pair<std::string, std::uint8_t>>;
using Text = std::string_view;

inline constexpr int kFirstYear = 1970;
inline constexpr int kLastYear = 2050;

inline std::int64_t field(const Bytes& bytes, std::size_t start, std::size_t size, bool is_signed = false) {
    std::int64_t value = is_signed && bytes.at(start) >= 0x80 ? -1 : 0;
    for (std::size_t i = start; i < start + size; ++i) {
        value = value * 256 + bytes.at(i);
    }
    return value;
}

inline double float_field(const Bytes& bytes, std::size_t start) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(field(bytes, start, 4)));
}

/// Each pair is a value and its size.
inline Bytes pack(std::initializer_list<std::pair<std::int64_t, int>> fields) {
    Bytes bytes;
    for (const auto& [value, size] : fields) {
        std::ranges::copy(to_big_endian(value, size), std::back_inserter(bytes));
    }
    return bytes;
}

inline std::vector<std::string> names_of(const Choices& choices) {
    return mapped(choices, &Choices::value_type::first);
}

inline std::uint8_t byte_for(Text text, const Choices& choices) {
    const auto found = std::ranges::find_if(choices, [&](const auto& one) { return is_word(text, one.first); });
    if (found == choices.end()) {
        const std::vector<std::string> names = names_of(choices);
        throw bad_input("{} is not one of {}; did you mean '{}'?", quote(text), join(names, ", "),
                        nearest(text, names));
    }
    return found->second;
}

inline std::string name_for(std::uint8_t byte, const Choices& choices) {
    const auto found = std::ranges::find(choices, byte, &Choices::value_type::second);
    return found != choices.end() ? found->first : fmt::format("unknown ({:#04x})", byte);
}

inline std::int64_t parse_steps(Text text, std::int64_t unit_ns, std::int64_t most_units) {
    const std::int64_t ns = parse_duration(text);
    if (ns % unit_ns != 0 || std::abs(ns / unit_ns) > most_units) {
        throw bad_input("{} is not a multiple of {} within {} either way", quote(text), format_duration(unit_ns),
                        format_duration(most_units * unit_ns));
    }
    return ns / unit_ns;
}

inline std::int64_t parse_whole_second(Text text) {
    const std::int64_t unix_ns = parse_time(text);
    if (unix_ns % kSecond != 0 || utc_calendar(unix_ns).tm_year + 1900 > kLastYear) {
        throw bad_input("{} is not a whole second in the years {} to {}", quote(text), kFirstYear, kLastYear);
    }
    return unix_ns / kSecond;
}

inline Bytes encode_heartbeat(Text text) {
    const bool synchronised = text.ends_with("+sync");
    const std::vector<Text> dividers = split(text.substr(0, text.size() - (synchronised ? 5 : 0)), 'x');
    if (dividers.size() == 2) {
        return pack(
            {{synchronised, 1}, {parse_integer(dividers[0], 2, 65535), 2}, {parse_integer(dividers[1], 2, 65535), 2}});
    }
    const std::optional<Heartbeat> found = heartbeat_for(parse_duration(text));
    if (!found) {
        throw bad_input(
            "{} is not a period from 16us up that divides a second; give the dividers, as in 61x16 for 976us",
            quote(text));
    }
    return pack({{1, 1}, {found->n1, 2}, {found->n2, 2}});
}

inline Bytes encode_leap_second(Text text) {
    if (is_word(text, "none")) {
        return pack({{0, 1}, {0, 4}});
    }
    const std::vector<Text> parts = split(text, '@');
    if (parts.size() != 2 || (parts[0] != "insert" && parts[0] != "delete")) {
        throw bad_input("{} is not a leap second; write none, or like insert@2017-01-01T00:00:00Z", quote(text));
    }
    const std::int64_t second = parse_whole_second(parts[1]);
    if ((second + 1) % (kDay / kSecond) > 1) {
        throw bad_input("a leap second ends a UTC day; name 23:59:59Z or the 00:00:00Z after it");
    }
    return pack({{parts[0] == "insert" ? 1 : -1, 1}, {second, 4}});
}

inline Bytes encode_gps_packet(Text text) {
    constexpr std::size_t kLongestPacket = 126;
    Bytes bytes{static_cast<std::uint8_t>(text.size() / 2)};
    if (text.empty() || text.size() % 2 != 0 || text.size() > 2 * kLongestPacket ||
        text.find_first_not_of("0123456789abcdefABCDEF") != Text::npos) {
        throw bad_input("{} is not 1 to {} bytes in hexadecimal, such as 2c04", quote(text), kLongestPacket);
    }
    for (std::size_t i = 0; i < text.size(); i += 2) {
        bytes.push_back(static_cast<std::uint8_t>(to_integer(text.substr(i, 2), 16).value_or(0)));
    }
    return bytes;
}

inline Codec choice(const Choices& choices) {
    return {join(names_of(choices), ", "), [=](Text text) { return Bytes{byte_for(text, choices)}; },
            [=](const Bytes& bytes) { return name_for(bytes.at(0), choices); }};
}

inline Codec on_off() {
    Codec flag = choice({{"on", 1}, {"off", 0}});
    flag.encode = [encode = flag.encode](Text text) {
        return encode(is_word(text, "true") ? "on" : is_word(text, "false") ? "off" : text);
    };
    return flag;
}

/// Signed if `min` is negative.
inline Codec integer(int size, std::int64_t min, std::int64_t max) {
    return {fmt::format("{} to {}", min, max),
            [=](Text text) { return to_big_endian(parse_integer(text, min, max), size); },
            [=](const Bytes& bytes) { return std::to_string(field(bytes, 0, size, min < 0)); }};
}

/// A signed count of `unit_ns`, in four bytes.
inline Codec duration(std::int64_t unit_ns, std::int64_t most_units) {
    return {fmt::format("steps of {}, within {} either way", format_duration(unit_ns),
                        format_duration(unit_ns * most_units)),
            [=](Text text) { return to_big_endian(parse_steps(text, unit_ns, most_units), 4); },
            [=](const Bytes& bytes) {
                return format_decimal(static_cast<double>(field(bytes, 0, 4, true) * unit_ns) / 1e3, 1) + "us";
            }};
}

/// A code and its subtype, as in "irig-b+year".
inline Codec time_code(const Choices& subtypes) {
    const Choices codes{{"irig-a", 'A'},       {"irig-b", 'B'}, {"ieee-1344", 'I'}, {"nasa-36", 'N'}, {"irig-e", 'E'},
                        {"irig-e-100hz", 'e'}, {"irig-g", 'G'}, {"xr3", 'X'},       {"2137", '2'}};
    return {fmt::format("{}; then perhaps +{}", join(names_of(codes), ", "), join(names_of(subtypes), ", +")),
            [=](Text text) {
                const std::size_t plus = text.find('+');
                return Bytes{byte_for(text.substr(0, plus), codes),
                             plus == Text::npos ? std::uint8_t{0} : byte_for(text.substr(plus + 1), subtypes)};
            },
            [=](const Bytes& bytes) {
                return name_for(bytes.at(0), codes) + (bytes.at(1) != 0 ? "+" + name_for(bytes[1], subtypes) : "");
            }};
}

inline Codec year() {
    Codec years = integer(2, kFirstYear, kLastYear);
    years.values += ", or host";
    years.encode = [encode = years.encode](Text text) { return text == "host" ? Bytes{} : encode(text); };
    return years;
}

/// Only checks the text: the bytes depend on the moment at which they are sent.
inline Codec time() {
    return {"host, or like 2024-10-15T13:45:30Z",
            [](Text text) { return text == "host" ? Bytes{} : to_big_endian(parse_whole_second(text), 4); }};
}

inline Codec zone_offset() {
    return {"-16h to 16h, in half hours",
            [](Text text) {
                const std::int64_t halves = parse_steps(text, 30 * kMinute, 32);
                if (halves == -1) {
                    throw bad_input("the card cannot hold -0.5h, since only its whole hours have a sign");
                }
                return pack({{halves / 2, 2}, {halves % 2 != 0, 1}});
            },
            [](const Bytes& bytes) {
                return fmt::format("{}{}h", field(bytes, 0, 2, true), bytes.at(2) != 0 ? ".5" : "");
            }};
}

inline Codec heartbeat() {
    return {"a period such as 1ms, or dividers as N1xN2 or N1xN2+sync", encode_heartbeat, [](const Bytes& bytes) {
                return fmt::format("{}x{}{}", field(bytes, 1, 2), field(bytes, 3, 2), bytes[0] != 0 ? "+sync" : "");
            }};
}

inline Codec leap_second() {
    return {"none, insert@TIME or delete@TIME", encode_leap_second, [](const Bytes& bytes) {
                const std::int64_t flag = field(bytes, 0, 1, true);
                return flag == 0 ? "none"
                                 : (flag > 0 ? "insert@" : "delete@") + format_time(field(bytes, 1, 4) * kSecond);
            }};
}

inline Codec dds_frequency() {
    constexpr double kStepsPerHertz = 32;
    return {"hertz, below 33554432, rounded to 1/32",
            [=](Text text) {
                text.remove_suffix(text.ends_with("Hz") ? 2 : 0);
                return to_big_endian(std::llround(parse_number(text, 0, 0x3FFF'FFFF / kStepsPerHertz) * kStepsPerHertz),
                                     4);
            },
            [=](const Bytes& bytes) {
                return format_decimal(static_cast<double>(field(bytes, 0, 4)) / kStepsPerHertz, 5) + "Hz";
            }};
}

inline Codec gps_packet() {
    return {"a TSIP packet's ID and data, in hexadecimal", encode_gps_packet, hex_bytes};
}

/// For an action that takes no value.
inline Codec nothing() {
    return {"", [](Text text) {
                if (!text.empty()) {
                    throw bad_input("this action takes no value; give its name alone");
                }
                return Bytes{};
            }};
}

inline Codec ascii() {
    return {.decode = [](const Bytes& bytes) {
        return printable(trim(std::string(bytes.begin(), std::ranges::find(bytes, 0))));
    }};
}

inline Codec number() {
    return {.decode = [](const Bytes& bytes) { return std::to_string(field(bytes, 0, bytes.size())); }};
}

inline Codec firmware_version() {
    return {.decode = [](const Bytes& bytes) {
        return fmt::format("{}.{} of {}-{:02}-{:02}", bytes.at(0), bytes.at(1), field(bytes, 4, 2), bytes.at(2),
                           bytes.at(3));
    }};
}

inline Codec gps_position() {
    return {.decode = [](const Bytes& bytes) {
        const double north = float_field(bytes, 0) * 180 / std::numbers::pi;
        const double east = float_field(bytes, 4) * 180 / std::numbers::pi;
        return fmt::format("{:.5f} {}, {:.5f} {}, {:.0f} m", std::abs(north), north < 0 ? 'S' : 'N', std::abs(east),
                           east < 0 ? 'W' : 'E', float_field(bytes, 8));
    }};
}

inline Codec gps_health() {
    return {.decode = [](const Bytes& bytes) {
        const Choices states{{"fixing position", 0},      {"no GPS time yet", 1},
                             {"poor geometry", 3},        {"no usable satellite", 8},
                             {"1 usable satellite", 9},   {"2 usable satellites", 10},
                             {"3 usable satellites", 11}, {"the chosen satellite is unusable", 12}};
        return name_for(bytes.at(0), states) + (bytes.at(1) != 0 ? fmt::format(", error bits {:#04x}", bytes[1]) : "");
    }};
}

inline Codec gps_time() {
    return {.decode = [](const Bytes& bytes) {
        return fmt::format("week {}, second {:.0f}, {:.0f}s ahead of UTC", field(bytes, 4, 2), float_field(bytes, 0),
                           float_field(bytes, 6));
    }};
}

}  // namespace bc635::codec
