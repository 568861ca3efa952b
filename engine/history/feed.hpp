#pragma once

#include <deque>
#include <map>

#include "libbc635/result/history_span.hpp"

namespace bc635 {

/// A second of one measurement, or less.
struct NewSlice {
    std::string measurement;
    std::int64_t begin_ns = 0;
    std::int64_t end_ns = 0;
    std::string gap_before;  ///< Its reason, if there is one.
    std::string packed;
};

/// What one transaction writes.
struct HistoryBatch {
    std::deque<NewSlice> slices;
    std::vector<NewSlice> stalls;  ///< In progress. Later slices hold them in full, and replace them.
    std::deque<std::pair<std::string, Event>> events;
    std::deque<Incident> incidents;
    std::deque<Gap> gaps;
    std::deque<TimeReading> readings;
};

/// Cuts the measurements' parts into slices, and holds all that is not yet written, in bounded room. It does no I/O.
class HistoryFeed {
public:
    static constexpr std::size_t kMostBytes = 4U << 20;
    static constexpr std::size_t kMostRecords = 1000;  ///< Of each kind.

    void add(const std::string& measurement, const Result& part, const Result& overdue);
    void add(const Incident& incident);
    void add(const Gap& gap) { waiting_.gaps.push_back(gap); }
    void add(const TimeReading& reading) { waiting_.readings.push_back(reading); }

    HistoryBatch take();
    /// For one that could not be written. The oldest slices give way to a gap if there are too many.
    void put_back(HistoryBatch batch);

private:
    struct Track {
        std::optional<Result> open;
        NewSlice slice;
        std::int64_t second = 0;
        std::string gap_after;
        std::optional<NewSlice> stall;
    };

    void seal(Track& track);
    void trim();

    std::map<std::string, Track> tracks_;
    HistoryBatch waiting_;
};

}  // namespace bc635
