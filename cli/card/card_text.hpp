// The card's reports, for people.
#pragma once

#include <bc635/value.hpp>

#include <string>

namespace bc635::cli {

/// "BC635PCI through sim (simulated)".
std::string card_title(const Value& report);

std::string card_info_text(const Value& info);
std::string card_time_text(const Value& time);
std::string card_settings_text(const Value& report);
std::string card_changes_text(const Value& report);
std::string card_event_text(const Value& event);
std::string card_selftest_text(const Value& report);

}  // namespace bc635::cli
