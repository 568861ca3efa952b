#pragma once

#include "engine/history/database.hpp"
#include "engine/history/feed.hpp"

namespace bc635 {

class Slices;

/// The one writer of a history, for one life of the daemon.
class HistoryWriter {
public:
    struct Orders {
        std::int64_t present_ns = 0;
        std::uint64_t cap_bytes = 0;
        std::string first_measurement;
        bool is_last = false;  ///< The daemon stops cleanly.
    };
    struct Outcome {
        std::optional<Incident> crash;  ///< How the last life ended, if not cleanly.
        bool has_earlier_life = false;
        std::optional<std::int64_t> deleted_until_ns;  ///< To stay under the cap.
        std::uint64_t bytes = 0;
    };

    explicit HistoryWriter(Path file) : file_(std::move(file)) {}

    /// Writes all or nothing, and syncs it. Throws Error. A damaged file is then moved aside, for a new one next time.
    Outcome write(const HistoryBatch& batch, const Orders& orders);

private:
    Outcome transact(Database& database, const HistoryBatch& batch, const Orders& orders);
    void take_over(Database& database, std::int64_t present_ns, Outcome& outcome) const;
    std::string move_aside(std::int64_t present_ns);
    Path stop_mark() const { return file_.native() + "-stopped"; }

    Path file_;
    std::optional<Database> database_;
    bool has_taken_over_ = false;
};

}  // namespace bc635
