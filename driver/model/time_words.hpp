// The layout of the time, event and strobe registers.
#pragma once

#include <cstdint>
#include <optional>

#include "driver/model/recurrence.hpp"

namespace bc635::model {

struct TimeWords {
    std::uint32_t minor_word = 0;
    std::uint32_t major_word = 0;
};

TimeWords to_time_words(std::int64_t shown_ns, std::uint8_t status, bool binary);

std::uint32_t undefined_minor_bits(bool binary);

/// The shown times that equal the strobe registers; nothing if a field is out of range.
std::optional<Recurrence> strobe_matches(TimeWords strobe, bool minor_only, bool binary);

}  // namespace bc635::model
