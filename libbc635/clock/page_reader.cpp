#include "libbc635/clock/page_reader.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <cerrno>

namespace bc635 {
namespace {

constexpr std::int64_t kSearchInterval = 100 * kMillisecond;
/// A read is repeated only if the writer got on meanwhile, which it does thrice an update.
constexpr int kMostReadAttempts = 1000;

}  // namespace

int PageReader::open(const std::vector<Path>& run_folders) {
    heading_ = PageHeading::of_this_boot();
    int failure = -ENOENT;
    for (const Path& folder : run_folders) {
        std::error_code unknown;
        paths_.push_back(std::filesystem::absolute(folder, unknown) / kClockPageName);
        View view;
        if (const int outcome = open_view(paths_.back(), view); outcome != 0) {
            failure = failure == -ENOENT ? outcome : failure;
            continue;
        }
        bc635_time time{};
        ClockModel ignored;
        const bool fresh = read_view(view, time, ignored) == 0 && time.status != BC635_STATUS_STALE;
        if (fresh || views_.empty()) {
            views_.push_front(std::move(view));
            view_ = &views_.front();
        }
        if (fresh) {
            // From here on, another folder's daemon would be another clock.
            paths_ = {paths_.back()};
            break;
        }
    }
    return views_.empty() ? failure : 0;
}

int PageReader::open_view(const Path& path, View& view) const noexcept {
    const Fd file = open_file(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (const int number = file ? view.mapped.map(file.get(), PROT_READ) : errno; number != 0) {
        return -number;
    }
    const PageHeading& found = view.mapped.page->heading;
    if (found.magic != heading_.magic) {
        return -EBADMSG;
    }
    if (found.version != heading_.version) {
        return -EPROTO;
    }
    // Either side may have no /proc.
    const bool boots_known = found.boot_id[0] != 0 && heading_.boot_id[0] != 0;
    return boots_known && found.boot_id != heading_.boot_id ? -ESTALE : 0;
}

int PageReader::now_portably(const View& view, std::uint64_t state, bc635_time& time) noexcept {
    return (state & page_state::kHandingOver) != 0 ? now_carefully(time) : now_at(view, state, portable_ticks(), time);
}

int PageReader::now_carefully(bc635_time& time) noexcept {
    ClockModel ignored;
    return read(time, ignored);
}

int PageReader::model(ClockModel& model) noexcept {
    bc635_time ignored{};
    return read(ignored, model);
}

int PageReader::convert(std::int64_t stamp_ns, bc635_time& time) noexcept {
    // This moves on to a new daemon's page.
    if (bc635_time ignored{}; const int outcome = now_carefully(ignored)) {
        return outcome;
    }
    const View& view = *view_.load();
    const int outcome = view.mapped.has_past ? view.mapped.page->past.convert(stamp_ns, time) : -EPROTO;
    if (outcome == 0) {
        time.step_count += view.added_steps;
    }
    return outcome;
}

int PageReader::read(bc635_time& time, ClockModel& model) noexcept {
    const int outcome = read_view(*view_.load(), time, model);
    const bool fresh = outcome == 0 && time.status != BC635_STATUS_STALE;
    return fresh || !find_new_page(time.step_count) ? outcome : read_view(*view_.load(), time, model);
}

int PageReader::read_view(const View& view, bc635_time& time, ClockModel& model) noexcept {
    const ClockPage& page = *view.mapped.page;
    for (int attempt = 0; attempt < kMostReadAttempts; ++attempt) {
        const std::uint64_t state = page.state.load();
        const std::uint64_t ticks = read_ticks(page_state::counter(state));
        const ClockLine line = page.slots[page_state::slot(state)].line();
        const bool writer_stopped = (state & page_state::kHandingOver) != 0 && ticks >= page.handover_end_ticks.load();
        if (page.state.load() != state) {
            continue;
        }
        if (line.model.leap.sign < -1 || line.model.leap.sign > 1) {
            return -EBADMSG;
        }
        time = line.at(ticks);
        time.step_count += view.added_steps;
        if (writer_stopped) {
            mark_stale(time, 0);
        }
        model = line.model;
        model.step_count += view.added_steps;
        return 0;
    }
    return -EAGAIN;
}

bool PageReader::find_new_page(std::uint32_t step_count) noexcept {
    if (searching_.exchange(true)) {
        return false;
    }
    const int callers_errno = errno;
    const View* const before = view_.load();
    if (const std::int64_t now = now_ns(CLOCK_MONOTONIC); now >= next_search_ns_) {
        next_search_ns_ = now + kSearchInterval;
        for (const Path& path : paths_) {
            View view;
            bc635_time time{};
            ClockModel ignored;
            if (before->mapped.is_at(path) || open_view(path, view) != 0 || read_view(view, time, ignored) != 0 ||
                time.status == BC635_STATUS_STALE) {
                continue;
            }
            view.added_steps = step_count + 1 - time.step_count;
            try {
                views_.push_front(std::move(view));
                view_ = &views_.front();
            } catch (const std::bad_alloc&) {
                // The next search tries again.
            }
            break;
        }
    }
    errno = callers_errno;
    searching_ = false;
    return view_.load() != before;
}

}  // namespace bc635
