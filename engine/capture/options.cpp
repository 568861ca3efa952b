#include "engine/capture/options.hpp"

#include <net/if.h>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {

std::string parse_interface(std::string_view text) {
    if (text.empty() || text.size() >= IFNAMSIZ) {
        throw bad_input("{} is not an interface's name, which has 1 to {} bytes; 'ip link' lists them", quote(text),
                        IFNAMSIZ - 1);
    }
    return std::string(text);
}

Setting stamps_setting(Stamps& stamps) {
    return {"stamps", "kernel|hardware", "Whose stamp a packet gets: the kernel's, by default, or the network card's",
            [&stamps](std::string_view text) {
                stamps = parse_enum<Stamps>(text, {"kernel", "hardware"});
            }};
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
        stamps_setting(options.stamps),
    };
}

}  // namespace bc635
