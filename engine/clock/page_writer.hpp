#pragma once

#include <optional>

#include "libbc635/clock/page.hpp"

namespace bc635 {

/// Keeps the clock page of a run folder. It never writes to a file that it has not made: it puts a new one in its
/// place, and readers move over when theirs goes stale.
class PageWriter {
public:
    /// The step count goes on from that of a page that is already there.
    explicit PageWriter(const Path& run_folder);
    /// Leaves the page stale.
    ~PageWriter();

    /// Call it several times a second. It makes the file, again if that is gone or damaged. Throws Error.
    void publish(const ClockModel& model, CounterKind counter);

    /// What readers get now. Only after `publish`.
    bc635_time now() const noexcept { return line_->at(read_ticks(counter_)); }

private:
    void make_file(const ClockModel& model, CounterKind counter);
    void hand_over(ClockPage& page, const ClockModel& model, CounterKind counter);

    Path path_;
    Fd file_;
    MappedPage mapped_;
    PageHeading heading_ = PageHeading::of_this_boot();
    CounterCalibration calibration_;
    LineMaker maker_;
    ClockModel model_;
    CounterKind counter_ = CounterKind::kPortable;
    std::optional<ClockLine> line_;
};

}  // namespace bc635
