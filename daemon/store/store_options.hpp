#pragma once

#include <cstdint>
#include <vector>

#include "engine/options/setting.hpp"
#include "libbc635/base/size.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::daemon {

struct StoreOptions {
    std::int64_t checkpoint_ns = kMinute;
    std::int64_t settle_ns = 10 * kSecond;  ///< How long other IRQ sharers must last to start a new run.
    std::uint64_t history_cap = 2 * kGibibyte;

    bool operator==(const StoreOptions&) const = default;
};

std::vector<Setting> store_settings(StoreOptions& options);

}  // namespace bc635::daemon
