#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/options/setting.hpp"
#include "libbc635/base/size.hpp"

namespace bc635 {

inline constexpr std::uint32_t kLargestSnapLength = 262'144;
inline constexpr const char* kEveryInterface = "any";

/// Who stamps a packet.
enum class Stamps : std::uint8_t { kKernel, kHardware };

constexpr const char* stamps_name(Stamps stamps) noexcept {
    return stamps == Stamps::kHardware ? "hardware" : "kernel";
}

/// Which packets to take from the kernel, for both `bc635d` and `bc635ctl capture`.
struct TapOptions {
    std::string interface;
    std::string filter;  ///< As for tcpdump; empty for every packet.
    std::uint32_t snap_length = kLargestSnapLength;
    std::uint64_t buffer_bytes = 16 * kMebibyte;
    bool promiscuous = false;
    Stamps stamps = Stamps::kKernel;

    bool operator==(const TapOptions&) const = default;
};

/// Throws Error.
std::string parse_interface(std::string_view text);
Setting stamps_setting(Stamps& stamps);

/// All but the filter. They write to `options`, which must outlive them.
std::vector<Setting> tap_settings(TapOptions& options);

}  // namespace bc635
