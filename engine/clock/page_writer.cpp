#include "engine/clock/page_writer.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libbc635/base/errors.hpp"
#include "libbc635/clock/page_reader.hpp"

namespace bc635 {

PageWriter::PageWriter(const Path& run_folder) : path_(run_folder / kClockPageName) {
    PageReader earlier;
    if (bc635_time time{}; earlier.open({run_folder}) == 0 && earlier.now<cpu_ticks>(time) == 0) {
        maker_ = LineMaker(time.step_count + 1);
    }
}

PageWriter::~PageWriter() {
    if (line_ && mapped_.page && lseek(file_.get(), 0, SEEK_END) >= static_cast<off_t>(kClockPageSize)) {
        model_.fresh_until_raw_ns = std::min(model_.fresh_until_raw_ns, now_ns(CLOCK_MONOTONIC_RAW));
        hand_over(*mapped_.page, model_, counter_);
    }
}

void PageWriter::publish(const ClockModel& model, CounterKind counter) {
    if (mapped_.is_at(path_) && std::memcmp(&mapped_.page->heading, &heading_, sizeof heading_) == 0) {
        hand_over(*mapped_.page, model, counter);
    } else {
        make_file(model, counter);
    }
}

void PageWriter::make_file(const ClockModel& model, CounterKind counter) {
    const Path unfinished = path_.native() + ".new";
    const auto failure = [&](int number) {
        unlink(unfinished.c_str());
        return environment_error("cannot make the clock page {}: {}", path_.native(), errno_text(number));
    };
    unlink(unfinished.c_str());
    Fd file = open_file(unfinished, O_RDWR | O_CREAT | O_EXCL);
    // Written, not just sized, so that a full disk is an error here and not a signal later.
    if (!file || fchmod(file.get(), 0444) != 0 || !write_all(file.get(), std::string(kClockPageSize, '\0'))) {
        throw failure(errno);
    }
    MappedPage fresh;
    if (const int number = fresh.map(file.get(), PROT_READ | PROT_WRITE); number != 0) {
        throw failure(number);
    }
    fresh.page->heading = heading_;
    mapped_ = {};
    hand_over(*fresh.page, model, counter);
    if (rename(unfinished.c_str(), path_.c_str()) != 0) {
        throw failure(errno);
    }
    file_ = std::move(file);
    mapped_ = std::move(fresh);
}

void PageWriter::hand_over(ClockPage& page, const ClockModel& model, CounterKind counter) {
    using namespace page_state;
    const std::uint64_t state = page.state.load() & ~kHandingOver;
    const std::uint64_t next = ((state + kSlot) & ~kPortable) | (counter == CounterKind::kPortable ? kPortable : 0);
    bool continuous = true;
    while (true) {
        CounterScale scale = calibration_.measure(counter);
        scale.continuous = continuous = continuous && scale.continuous;
        LineMaker maker = maker_;
        const ClockLine line = maker.make(model, scale, line_ ? &*line_ : nullptr);
        page.slots[slot(next)].store(line);

        // Half of the overlap is held back, for a reader whose CPU takes the count later than it looks at the state.
        const std::uint64_t end_ticks = scale.ticks + static_cast<std::uint64_t>(kHandover / scale.ns_per_tick) / 2;
        page.handover_end_ticks = end_ticks;
        page.state = state | kHandingOver;
        if (read_ticks(counter) < end_ticks) {
            page.state = next;
            page.past.add(HostMoment::read(), line.model);
            maker_ = maker;
            model_ = model;
            counter_ = counter;
            line_ = line;
            return;
        }
        // This thread was held up, and readers may have followed the old line beyond the overlap.
        page.state = state;
    }
}

}  // namespace bc635
