#pragma once

#include <atomic>
#include <forward_list>
#include <vector>

#include "libbc635/clock/page.hpp"

namespace bc635 {

/// Reads a clock page, from any number of threads. The functions return 0 or -errno.
class PageReader {
public:
    /// Takes the first folder with a fresh page, or else the first with any. May throw std::bad_alloc.
    int open(const std::vector<Path>& run_folders);

    /// For a fresh page outside a handover this is all there is to a read, so it is written for the fewest
    /// instructions.
    template <std::uint64_t (*ReadCpuTicks)()>
    [[gnu::always_inline]] int now(bc635_time& time) noexcept {
        const View& view = *view_.load(std::memory_order_acquire);
        const std::uint64_t state = view.mapped.page->state.load(std::memory_order_acquire);
        if ((state & (page_state::kHandingOver | page_state::kPortable)) != 0) [[unlikely]] {
            return now_portably(view, state, time);
        }
        return now_at(view, state, ReadCpuTicks(), time);
    }

    int model(ClockModel& model) noexcept;
    int convert(std::int64_t stamp_ns, bc635_time& time) noexcept;

private:
    /// A page stays mapped until the reader goes, since another thread may still be on it.
    struct View {
        MappedPage mapped;
        std::uint32_t added_steps = 0;  ///< So that the count goes on from the last daemon's.
    };

    [[gnu::always_inline]] int now_at(const View& view, std::uint64_t state, std::uint64_t ticks,
                                      bc635_time& time) noexcept {
        const ClockPage& page = *view.mapped.page;
        const LineCore core = page.slots[page_state::slot(state)].core();
        const std::uint64_t passed = ticks - core.start_ticks;
        if (passed >= core.plain_ticks || page.state.load(std::memory_order_acquire) != state) [[unlikely]] {
            return now_carefully(time);
        }
        core.fill(passed, time);
        time.step_count += view.added_steps;
        return 0;
    }

    [[gnu::noinline]] int now_portably(const View& view, std::uint64_t state, bc635_time& time) noexcept;
    [[gnu::noinline]] int now_carefully(bc635_time& time) noexcept;
    int read(bc635_time& time, ClockModel& model) noexcept;
    static int read_view(const View& view, bc635_time& time, ClockModel& model) noexcept;
    int open_view(const Path& path, View& view) const noexcept;
    bool find_new_page(std::uint32_t step_count) noexcept;

    std::atomic<const View*> view_{nullptr};
    std::vector<Path> paths_;
    PageHeading heading_;
    std::atomic<bool> searching_{false};  ///< Whoever sets it may use the members below; the others pass by.
    std::int64_t next_search_ns_ = 0;
    std::forward_list<View> views_;
};

/// Why the page cannot be read, and what to do about it.
std::string page_fault_text(int error_number);

}  // namespace bc635

struct bc635_clock {
    bc635::PageReader reader;
};
