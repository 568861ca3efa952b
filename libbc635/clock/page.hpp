// The layout of <run-dir>/clock, in the machine's own byte order.
//
// The page has two slots. The writer fills the one that is not in use, says until when the old line may still be used,
// raises the handover flag and then switches. So a reader never waits, wherever the writer stops.
//
// A reader maps as much as it knows, so what is added at the end needs no new version.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "libbc635/arch/processor.hpp"
#include "libbc635/clock/line.hpp"
#include "libbc635/clock/past.hpp"

namespace bc635 {

inline constexpr const char* kClockPageName = "clock";
inline constexpr std::size_t kClockPageSize = 13 * 4096;
/// The first release's page ends before `past`.
inline constexpr std::size_t kSmallestClockPage = 4096;

/// The magic and the version stay where they are in every version.
struct PageHeading {
    std::array<char, 8> magic{'b', 'c', '6', '3', '5', 'c', 'l', 'k'};
    std::uint32_t version = kProcessor.page_version;
    std::array<char, 36> boot_id{};  ///< Counts from another boot mean nothing.

    static PageHeading of_this_boot();
};

/// The bits of `ClockPage::state`. Every switch adds kSlot, so the bits above it count the updates.
namespace page_state {
inline constexpr std::uint64_t kHandingOver = 1;
inline constexpr std::uint64_t kPortable = 2;
inline constexpr std::uint64_t kSlot = 4;

constexpr CounterKind counter(std::uint64_t state) noexcept {
    return (state & kPortable) != 0 ? CounterKind::kPortable : CounterKind::kCpu;
}
constexpr std::size_t slot(std::uint64_t state) noexcept {
    return state / kSlot % 2;
}
}  // namespace page_state

class alignas(64) PageSlot : public SharedWords<ClockLine> {
public:
    ClockLine line() const noexcept { return load(); }
    LineCore core() const noexcept { return {word(0), word(1), word(2), word(3), word(4), word(5), word(6), word(7)}; }
};

struct ClockPage {
    PageHeading heading;
    std::atomic<std::uint64_t> state;
    std::atomic<std::uint64_t> handover_end_ticks;
    std::array<PageSlot, 2> slots;
    ClockPast past;
};

static_assert(std::atomic<std::uint64_t>::is_always_lock_free);
static_assert(sizeof(LineCore) == 64 && sizeof(ClockLine) == 152 && offsetof(ClockPage, past) == 448 &&
                  sizeof(ClockStretch) == 200 && sizeof(ClockPast) == 51'208,
              "a change of layout needs a new version");
static_assert(sizeof(ClockPage) <= kClockPageSize);

struct UnmapPage {
    void operator()(ClockPage* page) const noexcept;
};

/// A page in memory, and the file that it came from.
struct MappedPage {
    std::unique_ptr<ClockPage, UnmapPage> page;
    FileIdentity identity;
    bool has_past = false;

    /// Returns 0 or an error number.
    int map(int fd, int protection) noexcept;
    /// Whether the path still leads to this file, and the file is whole.
    bool is_at(const Path& path) const noexcept;
};

}  // namespace bc635
