#include "daemon/capture/capture_options.hpp"

#include <algorithm>

#include "daemon/service/names.hpp"
#include "engine/capture/filter.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::daemon {
namespace {

constexpr std::size_t kMostCaptures = 64;
/// Holds a header and the largest packet.
constexpr std::uint64_t kSmallestFile = 512 * kKibibyte;
constexpr std::uint64_t kLargestCap = 1024 * kKibibyte * kGibibyte;

std::vector<Setting> keys_of_capture(CaptureSpec& spec) {
    using Text = std::string_view;
    std::vector<Setting> keys{
        {.name = "name", .apply = [&](Text text) { spec.name = text; }},
        {.name = "filter", .apply = [&](Text text) { spec.tap.filter = text; }},
        {.name = "rotate_size",
         .apply = [&](Text text) { spec.rotate_bytes = parse_size(text, kSmallestFile, kLargestCap); }},
        {.name = "rotate_age",
         .apply = [&](Text text) { spec.rotate_age_ns = parse_duration(text, kSecond, 3650 * kDay); }},
        {.name = "disk_cap",
         .apply = [&](Text text) { spec.disk_cap_bytes = parse_size(text, 2 * kSmallestFile, kLargestCap); }},
    };
    append(keys, tap_settings(spec.tap));
    return keys;
}

CaptureSpec completed(CaptureSpec spec) {
    if (spec.tap.interface.empty()) {
        throw bad_input("a capture needs an 'interface'");
    }
    spec.name = spec.name.empty() ? spec.tap.interface : spec.name;
    if (!is_plain_name(spec.name, kLongestName)) {
        throw bad_input("{} cannot name files; set 'name' to {}", quote(spec.name), plain_name_rule(kLongestName));
    }
    check_filter(spec.tap.filter);
    if (spec.rotate_bytes == 0) {
        spec.rotate_bytes = std::clamp(spec.disk_cap_bytes / 8, kSmallestFile, 128 * kMebibyte);
    }
    if (spec.rotate_bytes > spec.disk_cap_bytes / 2) {
        throw bad_input("a disk_cap of {} must hold two files of rotate_size {}; raise the one or lower the other",
                        format_size(spec.disk_cap_bytes), format_size(spec.rotate_bytes));
    }
    return spec;
}

void add_capture(std::vector<CaptureSpec>& captures, CaptureSpec spec) {
    if (std::ranges::find(captures, spec.name, &CaptureSpec::name) != captures.end()) {
        throw bad_input("two captures are named {}; give one another 'name'", quote(spec.name));
    }
    if (captures.size() == kMostCaptures) {
        throw bad_input("there are more than the limit of {} captures", kMostCaptures);
    }
    captures.push_back(std::move(spec));
}

}  // namespace

CaptureSpec parse_capture(std::string_view text) {
    CaptureSpec spec;
    const std::vector<Setting> keys = keys_of_capture(spec);
    const auto apply = [&](std::string_view key, std::string_view value) {
        const Setting& setting = find_key(keys, key);
        with_context(key, [&] { setting.apply(trim(value)); });
    };
    for (const std::string_view piece : split(text, ',')) {
        if (const std::size_t equals = piece.find('='); equals != std::string_view::npos) {
            apply(trim(piece.substr(0, equals)), piece.substr(equals + 1));
        } else if (spec.tap.interface.empty()) {
            apply("interface", piece);
        } else {
            throw bad_input("{} is not KEY=VALUE; each interface is a capture of its own", quote(piece));
        }
    }
    return completed(std::move(spec));
}

TableSetting capture_tables(CaptureOptions& options) {
    return {"capture", [&options](const TableSetting::Fill& fill) {
                CaptureSpec spec;
                fill(keys_of_capture(spec));
                add_capture(options.captures, completed(std::move(spec)));
            }};
}

std::vector<Setting> capture_settings(CaptureOptions& options) {
    return {
        {"capture", "KEY=VALUE,...", "Capture packets with card time, as in 'eth0,filter=udp port 319,disk_cap=4G'",
         [&](std::string_view text) { add_capture(options.captures, parse_capture(text)); }, Setting::Kind::kValues},
        {"capture-dir", "DIR", "Where captures are written; 'captures' in the state folder by default",
         [&](std::string_view text) { options.folder = text; }},
    };
}

}  // namespace bc635::daemon
