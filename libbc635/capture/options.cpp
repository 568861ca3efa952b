#include "libbc635/capture/options.hpp"

#include <net/if.h>

#include <cctype>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

constexpr std::string_view kSizeUnits = "KMGT";

std::string parse_interface(std::string_view text) {
    if (text.empty() || text.size() >= IFNAMSIZ) {
        throw bad_input("{} is not an interface's name, which has 1 to {} bytes; 'ip link' lists them", quote(text),
                        IFNAMSIZ - 1);
    }
    return std::string(text);
}

}  // namespace

std::uint64_t parse_size(std::string_view text, std::uint64_t min, std::uint64_t max) {
    const std::size_t unit =
        text.empty() ? std::string_view::npos
                     : kSizeUnits.find(static_cast<char>(std::toupper(static_cast<unsigned char>(text.back()))));
    const std::size_t shift = unit == std::string_view::npos ? 0 : 10 * (unit + 1);
    const auto number = to_integer(text.substr(0, text.size() - (shift == 0 ? 0 : 1)));
    if (!number || static_cast<std::uint64_t>(*number) > max >> shift ||
        static_cast<std::uint64_t>(*number) << shift < min) {
        throw bad_input("{} is not a size from {} to {}; write a whole number with K, M or G, such as 64M", quote(text),
                        format_size(min), format_size(max));
    }
    return static_cast<std::uint64_t>(*number) << shift;
}

std::string format_size(std::uint64_t bytes) {
    std::size_t unit = 0;
    for (; unit < kSizeUnits.size() && bytes != 0 && bytes % kKibibyte == 0; ++unit) {
        bytes /= kKibibyte;
    }
    return fmt::format("{}{}", bytes, unit == 0 ? "" : kSizeUnits.substr(unit - 1, 1));
}

std::vector<Setting> tap_settings(TapOptions& options) {
    using Text = std::string_view;
    return {
        {"interface", "IFACE", "The network interface, or 'any' for all of them",
         [&](Text text) { options.interface = parse_interface(text); }, Setting::Kind::kValue, true, 'i'},
        {"snaplen", "BYTES", "How much of each packet to keep; 0, the default, keeps up to 262144",
         [&](Text text) {
             const auto length = static_cast<std::uint32_t>(parse_integer(text, 0, kLargestSnapLength));
             options.snap_length = length == 0 ? kLargestSnapLength : length;
         },
         Setting::Kind::kValue, false, 's'},
        {"buffer", "SIZE", "The kernel's buffer for packets that wait to be written, 16M by default",
         [&](Text text) { options.buffer_bytes = parse_size(text, kMebibyte, kGibibyte); }},
        switch_setting("promiscuous", "Also take packets for other hosts, as on a mirror port", options.promiscuous),
    };
}

}  // namespace bc635
