#pragma once

#include <bc635/result.hpp>

#include <string>
#include <vector>

/// What the store needs to know about a result.
namespace bc635::daemon {

/// Whether any alarm has been accounted for.
bool has_alarms(const Result& run);

/// `count`, `missed` and `max_ns` over all CPUs. They are those of the last stage, so that an alarm counts once.
Value totals(const Result& run);
/// The totals, with what tells one run from another in a list.
Value summary(const Result& run);

/// The differences, in words, that forbid adding `later` to `run`; apart from the IRQ's sharers.
std::vector<std::string> changed_conditions(const Result& run, const Result& later);
/// The same for the sharers, whose order does not matter; empty if they are the same.
std::string changed_sharers(const Result& run, const Result& later);

}  // namespace bc635::daemon
