#pragma once

#include <functional>
#include <string>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/plain_name.hpp"

namespace bc635::daemon {

/// Of a configured measurement or a capture.
inline constexpr std::size_t kLongestName = 64;

/// A message about a measurement, which says which one if it has a name.
inline std::string about(std::string_view measurement, std::string_view message) {
    return measurement.empty() ? std::string(message) : fmt::format("measurement {}: {}", measurement, message);
}

/// The same for an Error that the action throws.
inline void on_behalf_of(const std::string& measurement, const std::function<void()>& action) {
    measurement.empty() ? action() : with_context("measurement " + measurement, action);
}

}  // namespace bc635::daemon
